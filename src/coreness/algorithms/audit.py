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
_BLOCK = 4096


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
        nearest, distances[part] = nearest_neighbours(rows, _NEIGHBOURS)
        found[part] = part[nearest]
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
    close = _far_closer(found, distances, _CLOSE, 3e-3)  # float32's own error
    if sketches is not None:
        pixels, gaps = sketches.reshape(size, -1), np.empty_like(distances)
        for start in range(0, size, _BLOCK):
            block = slice(start, start + _BLOCK)
            change = pixels[found[block]].astype(np.float32) - pixels[block, None]
            gaps[block] = np.sqrt(np.einsum("ijk,ijk->ij", change, change))
        close |= _far_closer(found, gaps, _CLOSE_IN_PIXELS, 0)
    heads, places = np.nonzero(close)
    links = coo_array((np.ones(len(heads)), (heads, found[heads, places])), (size, size))
    return csgraph.connected_components(links, directed=False)[1]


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
