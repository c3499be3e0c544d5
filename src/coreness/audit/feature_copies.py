"""The search for copies in features alone: samples far closer to each other than to the rest."""

import numpy as np

from coreness.audit.grouping import centred_groups
from coreness.foundation.arrays import Array, Arrays, as_float32, group_members
from coreness.numerics.compiling import compiled
from coreness.signals.neighbour_graph import cosine_neighbours

_PAIR_RATIO = 0.55
"""Copies are closer to each other than this share of their distance to the rest."""
_ALWAYS = 0.2
"""Samples that are closer than this share of the usual distance need no gap around them."""
_STRAYS = 2
"""This many samples may lie in the gap around a group."""
_ORDINARY = 0.15
"""The least share of single samples that shows what a set's usual distance is."""
_LEAST_CLASS, _WHOLE = 4, 0.7
_CHANCE = 1e-3
_FAILURES = 500
"""The search for large groups ends after this many seeds that have no gap around them."""
_SEEDS, _BLOCK = 32, 8192


class FeatureCopies:
    def __init__(self, features: Array, graph: Arrays, labels: Array | None = None) -> None:
        self._labels = labels
        self._rows, self._neighbours = as_float32(features), graph["found"]
        self.originals = np.arange(len(features))
        """For each sample, the first with the same row."""
        if self._neighbours.size:  # the graph lists that one first
            nearest = self._neighbours[:, :1]
            same = self._distances(self.originals, nearest)[:, 0] == 0
            self.originals[same] = np.minimum(self.originals, nearest[:, 0])[same]

    def centres(self) -> Array:
        """For each sample, the centre of its group of copies."""
        centres = self._by_distance()
        for members in self._whole_classes(centres):
            rows = self._rows[members]
            centres[members] = members[FeatureCopies(rows, cosine_neighbours(rows)).centres()]
        return centres

    def _whole_classes(self, centres: Array) -> list[Array]:
        """The groups that are most of a class. A network that was trained on it packs it so."""
        if self._labels is None:
            return []
        class_sizes, found = np.bincount(self._labels + 1), []
        big = np.flatnonzero(np.bincount(centres)[centres] >= _LEAST_CLASS)
        for places in group_members(np.unique(centres[big], return_inverse=True)[1]):
            counts = np.bincount(self._labels[big[places]] + 1, minlength=len(class_sizes))
            if ((counts >= _LEAST_CLASS) & (counts >= _WHOLE * class_sizes))[1:].any():
                found.append(big[places])
        return found

    def _by_distance(self) -> Array:
        size, width = self._neighbours.shape
        if not width:
            return self.originals
        distances = self._distances(np.arange(size), self._neighbours)
        ordered = np.sort(distances, axis=1)
        counts, outside = _gaps(ordered, _ratio(np.arange(1, width + 1)))
        ratios, pairs = _ratio(counts), []
        large = self._large_groups(ordered[:, width // 2])
        single = counts == 0
        for _, members, _, _ in large:
            single[members] = False
        # Where nearly all samples lie in tight clusters, those may well be the classes, and the
        # fewer they are, the likelier that is.
        caution = np.clip((single.sum() + len(large)) / 12, 0.3, 1)
        ordinary = single.sum() >= max(50, _ORDINARY * size)
        for seed, members, radius, beyond in large:
            ratio = _PAIR_RATIO if ordinary else caution * _ratio(len(members))
            if radius < ratio * beyond:
                counts[members], outside[members], ratios[members] = len(members) - 1, beyond, ratio
                pairs.append(np.stack([np.full(len(members), seed), members], axis=1))
        # A group counts once in what is usual, and a tiny set says little about that.
        usual = np.quantile(outside, 0.5, weights=1 / (counts + 1), method="inverted_cdf")
        most = min(_PAIR_RATIO, width / 30, _by_chance(ordered[counts == 0], self._rows.shape[1]))
        limits = np.minimum(ratios, most) * outside
        limits = np.clip(limits, min(_ALWAYS, most) * usual, most * usual)
        row, place = np.nonzero(distances < limits[:, None])
        pairs.append(np.stack([row, self._neighbours[row, place]], axis=1))

        links = self.originals[np.concatenate(pairs)]
        lengths = self._distances(links[:, 0], links[:, 1:])[:, 0]
        links = links[(lengths > 0) & (lengths < limits[links].min(axis=1))]

        def copies_of(centre: int, samples: Array) -> Array:
            return self._distances(np.array([centre]), samples[None])[0] < 1.5 * limits[centre]

        return centred_groups(size, links, copies_of)[self.originals]

    def similarity(self, samples: Array, keepers: Array, centres: Array) -> Array:
        """The cosine if both rows are of one length, and otherwise less."""
        squares = np.einsum("ij,ij->i", self._rows, self._rows)
        distances = self._distances(samples, keepers[:, None])[:, 0]
        return 1 - distances**2 / (squares[samples] + squares[keepers])

    def _large_groups(self, reach: Array) -> list[tuple[int, Array, float, float]]:
        """Of each cluster with a gap around it: a seed, the members, and both sides of the gap.

        A cluster may fill its members' neighbours. So from each sample in a crowded place, the
        densest first, this measures the whole set.
        """
        rows, fewest = self._rows, self._neighbours.shape[1] // 2
        distinct = np.flatnonzero(self.originals == np.arange(len(rows)))
        mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        starts = range(0, len(rows), _BLOCK)
        radii = np.concatenate(
            [np.linalg.norm(rows[s : s + _BLOCK] - mean, axis=1) for s in starts]
        )
        # The set's extent mustn't shrink when most of it is one group.
        extent = np.sort(radii[distinct])[-1 - min(len(distinct) // 100, 100)]
        waiting = reach < _PAIR_RATIO * extent
        queue, found, failures = np.argsort(reach, kind="stable"), [], 0
        while failures < _FAILURES and len(queue := queue[waiting[queue]]):
            seeds = self._apart(queue)
            points = rows[seeds] - mean
            products = np.hstack([points @ (rows[s : s + _BLOCK] - mean).T for s in starts])
            for seed, product in zip(seeds, products, strict=True):
                if not waiting[seed]:
                    continue
                distances = np.sqrt(np.maximum(radii**2 + radii[seed] ** 2 - 2 * product, 0))
                counts, outside = _gaps(np.sort(distances[distinct])[None], np.array([_PAIR_RATIO]))
                members = np.flatnonzero(distances < _PAIR_RATIO * outside[0])
                if counts[0] and len(members) > fewest:
                    found.append((seed, members, distances[members].max(), outside[0]))
                    waiting[members] = False
                else:
                    failures += 1
                # Any group this near has the seed too close to it to have a gap.
                waiting &= distances * _PAIR_RATIO > reach
                waiting[seed] = False
        return found

    def _apart(self, queue: Array) -> list[int]:
        """The first few that share no neighbour, and so are likely to be of different groups."""
        seeds: list[int] = []
        seen: set[int] = set()
        for seed in queue[: 100 * _SEEDS].tolist():
            near = {seed, *self._neighbours[seed].tolist()}
            if seen.isdisjoint(near):
                seeds.append(seed)
            if len(seeds) == _SEEDS:
                break
            seen |= near
        return seeds

    def _distances(self, heads: Array, others: Array) -> Array:
        distances = np.empty(others.shape, np.float32)
        _measure(
            self._rows, heads.astype(np.int64), np.ascontiguousarray(others, np.int64), distances
        )
        return distances


@compiled(fastmath=True)
def _measure(rows: Array, heads: Array, others: Array, distances: Array) -> None:
    for i in range(len(heads)):
        for j in range(others.shape[1]):
            head, other, total = heads[i], others[i, j], np.float32(0)
            for k in range(rows.shape[1]):
                total += (rows[head, k] - rows[other, k]) ** 2
            distances[i, j] = np.sqrt(total)


def _ratio(counts: Array | int) -> Array:
    """How much closer than the rest so many copies must be. A large group could be a class."""
    return _PAIR_RATIO * np.maximum(np.divide(counts, 6), 1) ** -0.19


def _gaps(ordered: Array, ratios: Array) -> tuple[Array, Array]:
    """Of rows of ascending distances, the count before the last gap, and the distance past it."""
    inside, beyond = ordered[:, : -_STRAYS - 1], ordered[:, _STRAYS + 1 :]
    sizes = np.arange(1, inside.shape[1] + 1, dtype=np.int32)
    counts = (sizes * (inside < ratios[: len(sizes)].astype(np.float32) * beyond)).max(
        axis=1, initial=0
    )
    places = np.minimum(counts + _STRAYS, ordered.shape[1] - 1)
    return counts, ordered[np.arange(len(ordered)), places]


def _by_chance(ordered: Array, width: int) -> float:
    """How much closer than usual unrelated samples come, which in few dimensions is very close.

    The neighbours within a distance grow as its power of the dimension, so the ratio of two
    neighbours' distances tells that dimension.
    """
    if not len(ordered := ordered[ordered[:, -1] > 0]):
        return _CHANCE ** (1 / width)
    middle = (ordered.shape[1] - 1) // 2  # half as many neighbours lie within this one
    return float(np.median(ordered[:, middle] / ordered[:, -1]) ** -np.log2(_CHANCE))
