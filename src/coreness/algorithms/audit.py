"""Near-duplicates and doubtful labels, from each sample's nearest neighbours."""

import numpy as np

from coreness.algorithms.arrays import Array, Arrays, as_float32
from coreness.algorithms.neighbours import nearest_neighbours
from coreness.algorithms.partition import compact_parts

EXACT_LIMIT = 100_000
"""More samples than this are compared only within regions of `_REGION`."""

_REGION = 25_000
_NEIGHBOURS = 10
_CLOSE, _CLOSE_IN_PIXELS = 0.5, 0.2
_VOTES = 0.8
_CHANCE = 1e-3
_BLOCK_VALUES = 1 << 16


def cosine_neighbours(features: Array) -> Arrays:
    """Each row's nearest others as "found", and the "distances" to them on the unit sphere."""
    size = len(features)
    everyone = np.random.default_rng(0).permutation(size)
    found = np.empty((size, min(_NEIGHBOURS, size - 1)), np.int64)
    distances = np.empty(found.shape, np.float32)
    centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    for part in compact_parts(features, everyone, size if size <= EXACT_LIMIT else _REGION):
        rows = as_float32(features[part]) - centre
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
        nearest = nearest_neighbours(rows, _NEIGHBOURS)[0]
        found[part], distances[part] = part[nearest], _distances(rows, nearest)
    return {"found": found, "distances": distances}


def duplicate_groups(found: Array, distances: Array, sketches: Array | None) -> Array:
    """An id per sample, which it shares with its near-duplicates.

    A pair counts if it is far closer than neighbours usually are, both around it and in the set:
    in features, or in the pixels of their `sketches`. Features of a small image move a lot when it
    is compressed, and pixels when it is cropped or mirrored.
    """
    from scipy.sparse import coo_array, csgraph

    size = len(found)
    if not found.size:
        return np.arange(size)
    close = _far_closer(found, distances, min(_CLOSE, _by_chance(distances)), 1e-6)
    if sketches is not None:
        close |= _far_closer(
            found, _distances(sketches.reshape(size, -1), found), _CLOSE_IN_PIXELS, 0
        )
    heads, places = np.nonzero(close)
    links = coo_array((np.ones(len(heads)), (heads, found[heads, places])), (size, size))
    return csgraph.connected_components(links, directed=False)[1]


def _distances(rows: Array, found: Array) -> Array:
    """From differences, so that a copy lies at exactly 0."""
    distances = np.empty(found.shape, np.float32)
    step = max(1, _BLOCK_VALUES // rows.shape[1])
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        change = as_float32(rows[found[block]]) - rows[block, None]
        distances[block] = np.sqrt(np.einsum("ijk,ijk->ij", change, change))
    return distances


def _by_chance(distances: Array) -> float:
    """How much closer than usual unrelated samples come, which in few dimensions is very close.

    The neighbours within a distance grow as its power of the dimension, so the ratio of two
    neighbours' distances tells that dimension.
    """
    middle = (distances.shape[1] - 1) // 2  # half as many neighbours lie within this one
    ratios = distances[:, middle] / np.maximum(distances[:, -1], 1e-30)
    return float(np.median(ratios) ** -np.log2(_CHANCE))


def _far_closer(found: Array, distances: Array, ratio: float, least: float) -> Array:
    reach = np.median(distances, axis=1)
    usual = np.median(reach)
    limit = np.maximum(ratio * np.clip(reach, usual / 2, usual), least)
    return distances < np.minimum(limit[:, None], limit[found])


def doubtful_labels(found: Array, labels: Array, margins: Array) -> tuple[Array, Array, Array]:
    """The doubted samples, surest first; the label that each should have; and its share of votes.

    A label is doubted if a classifier that never saw the sample disagrees with it, and most of the
    neighbours agree on another. `labels` covers every row of `found`, and `margins` those to judge.
    """
    suspects = np.flatnonzero(margins < 0)
    most = max(2, int(np.median(np.bincount(labels))) - 1)  # a small class has few votes to give
    voters = labels[found[suspects, :most]]
    votes = (voters[:, :, None] == voters[:, None, :]).mean(axis=2)
    best = np.arange(len(suspects)), votes.argmax(axis=1)
    rivals, shares = voters[best], votes[best]
    doubted = np.flatnonzero((rivals != labels[suspects]) & (shares >= _VOTES))
    doubted = doubted[np.argsort(margins[suspects[doubted]], kind="stable")]
    return suspects[doubted], rivals[doubted], shares[doubted]
