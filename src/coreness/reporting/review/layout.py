"""The map of a set: a point for each sample, near the points of its nearest neighbours.

It follows UMAP (McInnes, Healy and Melville, 2018) with equal weights on the neighbour graph that
the audit has made already: neighbours pull on each other, and random others push.
"""

import numpy as np

from coreness.curation.review import Review
from coreness.foundation.arrays import Array, Arrays, as_float32
from coreness.numerics.compiling import compiled
from coreness.numerics.projection import principal_plane
from coreness.signals.stored import derived

EXTENT = 4095
"""Both coordinates are whole numbers from 0 to this."""

_PULLS, _PUSHES = 6, 3
_VISITS, _FEWEST_ROUNDS, _MOST_ROUNDS = 2_500_000, 10, 200
_SAMPLE = 2000
_START_SPREAD = 4.0
_REST = 0.2
"""Neighbours that are closer than this push, so that a tight cluster doesn't shrink to one dot."""


def map_points(review: Review) -> Array:
    """By position."""

    def compute() -> Arrays:
        return {"points": laid_out(review.features, review.neighbours)}

    return derived(review.cache, review.key | {"of": "map"}, compute)["points"]


def laid_out(features: Array, neighbours: Array) -> Array:
    rng, size = np.random.default_rng(0), len(features)
    points = _START_SPREAD * _projected(features, rng) + rng.normal(0, 0.01, (size, 2))
    points = points.astype(np.float32)
    near = np.ascontiguousarray(neighbours[:, :_PULLS], np.int32)
    rounds = int(np.clip(_VISITS // size, _FEWEST_ROUNDS, _MOST_ROUNDS))
    for step in np.linspace(1, 0, rounds, endpoint=False):
        _move(points, near, rng.integers(size, size=size + 1, dtype=np.int32), np.float32(step))
    low, high = points.min(axis=0), points.max(axis=0)
    unit = (points - (low + high) / 2) / ((high - low).max() or 1) + 0.5
    return (EXTENT * unit).round().astype(np.int16)


def _projected(features: Array, rng: np.random.Generator) -> Array:
    """On a sample's first two principal components, each with a spread of 1."""
    sample = as_float32(features[np.sort(rng.permutation(len(features))[:_SAMPLE])])
    centre = sample.mean(axis=0)
    axes = (sample - centre).T.astype(np.float64) @ principal_plane(sample)
    blocks = range(0, len(features), _SAMPLE)  # a large set must not be copied whole
    plane = np.concatenate([(features[i : i + _SAMPLE] - centre) @ axes for i in blocks])
    return plane / np.maximum(plane.std(axis=0), 1e-30)


@compiled(fastmath=True)
def _move(points: Array, near: Array, others: Array, step: np.float32) -> None:
    turn = 0
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        for j in near[i]:
            if j < 0:
                continue
            dx, dy = points[j, 0] - x, points[j, 1] - y
            square = dx * dx + dy * dy
            pull = step * (1 - _REST / np.sqrt(square + 1e-6)) / (2 + square)
            x, y = x + pull * dx, y + pull * dy
            points[j, 0] -= pull * dx
            points[j, 1] -= pull * dy
            for _ in range(_PUSHES):
                turn = turn + 1 if turn + 1 < len(others) else 0
                dx, dy = x - points[others[turn], 0], y - points[others[turn], 1]
                square = dx * dx + dy * dy
                push = step / ((0.05 + square) * (1 + square))
                x, y = x + push * dx, y + push * dy
        points[i, 0], points[i, 1] = x, y
