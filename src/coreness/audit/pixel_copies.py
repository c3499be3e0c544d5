"""The search for copies among images: candidates from two sources, confirmed in the pixels."""

from functools import partial
from tempfile import TemporaryFile

import numpy as np

from coreness.audit.grouping import centred_groups
from coreness.audit.pixel_match import MOST_MISFIT, Matches, close_misfit, match
from coreness.audit.sketches import JUDGED_AT, SIDE, grey_square, sketches_of
from coreness.foundation.arrays import Array, Arrays
from coreness.foundation.progress import progress
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.sources.image_files import ImageFiles, in_threads
from coreness.storage.cache import Cache

_BY_SPECTRUM = 4
_CROWDING = 8
"""A group of this size may hide other candidates from its members."""
_ROUNDS = 4
_RIVAL_SHARE, _STRICTEST = 0.2, 0.4
_CLOSE_SIDE, _LEAST_CLOSE_SIDE = 96, 64
_CLOSE_MISFIT, _CLOSE_MISFIT_IF_IN_DOUBT = 0.33, 0.12
_FEW = 10_000
"""Past this many images, their neighbours are found through an index."""
_BLOCK, _CHUNK = 32, 2048


class PixelCopies:
    def __init__(
        self, features: Array, graph: Arrays, images: ImageFiles, marks: Array, cache: Cache
    ) -> None:
        _, first, file = np.unique(images.digests, return_index=True, return_inverse=True)
        self.originals = first[file]
        """For each sample, the first with the same file. Only those are searched."""
        self._features, self._neighbours = features, graph["found"]
        self._sketches = sketches_of(images, cache)
        self._large = np.minimum(marks["width"], marks["height"]) >= _LEAST_CLOSE_SIDE
        self._close_views = _CloseViews(images, cache)
        self._rivals = np.ones(len(features))
        """Each image's misfit to look-alikes that are not its copies."""
        self._confirmed_with = np.full(len(features), -1)

    def centres(self) -> Array:
        """Each group's centre searches again in its stead, until no more links are found."""
        size, centres = len(self.originals), self.originals
        links = np.empty((0, 2), np.int64)
        spectra = _spectra(self._sketches["grey"])
        for turn in range(_ROUNDS):
            sizes, standing = np.bincount(centres, minlength=size), np.unique(centres)
            heads = standing[sizes[standing] > 2] if turn else standing
            by_features = centres[self._neighbours[heads]]
            crowded = sizes[heads] >= _CROWDING
            nearest = _nearest(self._features, heads[crowded], standing, by_features.shape[1])
            by_features[crowded] = nearest
            others = np.hstack([by_features, _nearest(spectra, heads, standing, _BY_SPECTRUM)])
            found = self._links(heads, _without_repeats(heads, others))
            if turn and not len(found):
                break
            large = self._large[found].all(axis=1)
            self._close_views.add(found[large])
            self._confirmed_with[found[~large]] = found[~large, ::-1]  # these have no closer look
            links, before = np.concatenate([links, found]), len(standing)
            centres = centred_groups(size, links, self._copies_of)[self.originals]
            if len(np.unique(centres)) >= before:
                break
        return centres

    def similarity(self, samples: Array, keepers: Array, centres: Array) -> Array:
        """Two crops of the centre may share too little to align, and are then compared by it."""
        misfit = self._misfit(keepers, samples)
        if (far := misfit > MOST_MISFIT).any():
            legs = [self._misfit(centres[far], ends[far]) for ends in (samples, keepers)]
            misfit[far] = np.minimum(misfit[far], np.sqrt(legs).sum(axis=0) ** 2)
        return 1 - misfit

    def _misfit(self, first: Array, second: Array) -> Array:
        sides = (first, second), (second, first)
        return np.minimum(*(self._match(a, b[:, None]).misfit[:, 0] for a, b in sides))

    def _links(self, heads: Array, others: Array) -> Array:
        pairs, misfits, allowances = [np.empty((0, 2), np.int64)], [np.empty(0)], [np.empty(0)]
        with progress("comparing", len(heads), "image") as bar:
            for start in range(0, len(heads), _CHUNK):
                own, rest = heads[start : start + _CHUNK], others[start : start + _CHUNK]
                misfit, allowed = self._match(own, rest)[:2]
                self._rivals[own] = np.sort(np.where(misfit > allowed, misfit, 1), axis=1)[:, 2]
                row, place = near = np.nonzero(misfit < _loosest(allowed))
                pairs.append(np.stack([own[row], rest[row, place]], axis=1))
                misfits.append(misfit[near])
                allowances.append(allowed[near])
                bar.update(len(own))
        links = np.concatenate(pairs)
        # Where most images have look-alikes, as digits do, those without were merely lucky.
        np.minimum(self._rivals, np.median(self._rivals), out=self._rivals)
        limits = self._limits(links[:, 0], links[:, 1], np.concatenate(allowances))
        return links[np.concatenate(misfits) < limits]

    def _limits(self, first: Array, second: Array, allowed: Array) -> Array:
        """Stricter among many look-alikes, and looser for a plain image that has none."""
        usual = _RIVAL_SHARE * np.minimum(self._rivals[first], self._rivals[second])
        return np.clip(usual, _STRICTEST * allowed, _loosest(allowed))

    def _copies_of(self, centre: int, samples: Array) -> Array:
        """Aligning from the other side sometimes succeeds where the first try failed."""
        new = samples[self._confirmed_with[samples] != centre]
        for side in (1, -1):
            if len(new):
                first, second = (np.full(len(new), centre), new)[::side]
                confirmed, aligned = self._confirm(first, second)
                self._confirmed_with[new[confirmed]], new = centre, new[~aligned]
        return self._confirmed_with[samples] == centre

    def _confirm(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Which pairs are copies, and which are as far as their sketches show."""
        misfit, allowed, turns, warps = (v[:, 0] for v in self._match(first, second[:, None]))
        alike = misfit < np.maximum(allowed, self._limits(first, second, allowed))
        confirmed = alike.copy()
        limits = np.where(misfit < allowed, _CLOSE_MISFIT, _CLOSE_MISFIT_IF_IN_DOUBT)
        views = self._close_views
        large = np.flatnonzero(alike & views.has(first) & views.has(second))
        for start in range(0, len(large), _BLOCK):
            some = large[start : start + _BLOCK]
            a, b = views[first[some]], views[second[some]]
            confirmed[some] = close_misfit(a, b, turns[some], warps[some]) < limits[some]
        return confirmed, alike

    def _match(self, heads: Array, others: Array) -> Matches:
        def block(start: int) -> Matches:
            some = slice(start, start + _BLOCK)
            return match(self._sketches, heads[some], others[some])

        if len(heads) <= _BLOCK:
            return block(0)
        blocks = in_threads(block, range(0, len(heads), _BLOCK))
        return Matches(*map(np.concatenate, zip(*blocks, strict=True)))


class _CloseViews:
    """Larger sketches of the images that may be copies, in a temporary file.

    They are drawn in the order of the source, as some archives can only be read forwards.
    """

    def __init__(self, images: ImageFiles, cache: Cache) -> None:
        self._images, self._folder = images, cache.root
        self._parts: list[Array] = []
        self._places = np.full((len(images.rows), 2), -1)

    def has(self, positions: Array) -> Array:
        return self._places[positions, 0] >= 0

    def add(self, positions: Array) -> None:
        new = np.unique(positions[~self.has(positions)])
        if not len(new):
            return
        new = new[np.argsort(self._images.rows[new])]
        draw = partial(grey_square, side=_CLOSE_SIDE)
        with TemporaryFile(dir=self._folder) as file:
            for start in range(0, len(new), _CHUNK):
                file.write(
                    np.stack(self._images.map(draw, new[start : start + _CHUNK], JUDGED_AT)).data
                )
            file.flush()
            part = np.memmap(file, np.uint8, "r", shape=(len(new), _CLOSE_SIDE, _CLOSE_SIDE))
        self._places[new, 0], self._places[new, 1] = len(self._parts), np.arange(len(new))
        self._parts.append(part)

    def __getitem__(self, positions: Array) -> Array:
        return np.stack([self._parts[part][place] for part, place in self._places[positions]])


def _loosest(allowed: Array) -> Array:
    return np.maximum(allowed, np.minimum(4 * allowed, 0.08))


def _spectra(greys: Array) -> Array:
    """The strengths of each sketch's slowest waves, which no mirroring or quarter turn changes.

    A network's features do change, so a turned copy may be no neighbour in them.
    """
    waves = np.arange(8)
    basis = np.cos(np.pi / SIDE * np.outer(waves, np.arange(SIDE) + 0.5)).astype(np.float32)
    weights = (waves + waves[:, None]).astype(np.float32)
    upper = np.triu_indices(len(waves), 1)
    spectra = np.empty((len(greys), len(waves) ** 2 - 1), np.float32)
    for start in range(0, len(greys), _CHUNK):
        sizes = np.abs(basis @ greys[start : start + _CHUNK].astype(np.float32) @ basis.T) * weights
        sizes /= np.linalg.norm(sizes, axis=(1, 2), keepdims=True) + 1
        one, other = sizes[:, upper[0], upper[1]], sizes[:, upper[1], upper[0]]
        parts = np.maximum(one, other), np.minimum(one, other), sizes[:, waves[1:], waves[1:]]
        spectra[start : start + _CHUNK] = np.hstack(parts)
    return spectra


def _nearest(rows: Array, heads: Array, among: Array, count: int) -> Array:
    """The `count` nearest of `among` to each of `heads`, which are among them, or -1."""
    found = np.full((len(heads), count), -1)
    if not len(heads) or len(among) < 2:
        return found
    if len(heads) > _FEW:
        nearest = cosine_neighbours(rows[among], count)["found"][among.searchsorted(heads)]
    else:
        nearest = _nearest_to_few(rows, heads, among, min(count, len(among) - 1))
    found[:, : nearest.shape[1]] = among[nearest]
    return found


def _nearest_to_few(rows: Array, heads: Array, among: Array, count: int) -> Array:
    import faiss

    queries = np.ascontiguousarray(rows[heads], np.float32)
    best = faiss.ResultHeap(len(heads), count + 1)
    for start in range(0, len(among), 8 * _CHUNK):
        part = np.ascontiguousarray(rows[among[start : start + 8 * _CHUNK]], np.float32)
        squares, places = faiss.knn(queries, part, count + 1)
        best.add_result(squares, places + start)
    best.finalize()
    itself = among[best.I] == heads[:, None]
    return np.take_along_axis(best.I, itself.argsort(axis=1, kind="stable")[:, :count], 1)


def _without_repeats(heads: Array, others: Array) -> Array:
    others[others == heads[:, None]] = -1
    for place in range(1, others.shape[1]):
        others[(others[:, :place] == others[:, place, None]).any(axis=1), place] = -1
    return others
