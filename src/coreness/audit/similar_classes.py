"""Pairs of classes that look like one: their samples mix as if the names were dealt at random."""

from typing import TYPE_CHECKING

import numpy as np

from coreness.audit.labelled_set import LabelledSet
from coreness.foundation.arrays import Array, Arrays

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEIGHBOURS = 10
_ALIKE = 0.8
_SURELY_ABOVE = 0.55  # the score less one standard error must reach this, which few samples can't
_APART_FROM_OTHERS = 0.25


def find_similar_classes(
    features: Array,
    labels: Array,
    graph: Arrays,
    groups: Array | None = None,
    held_out: Array | None = None,
) -> Arrays:
    """The "pairs" and "scores" of `similar_pairs`. `LabelledSet` explains the arguments."""
    pairs, scores = similar_pairs(LabelledSet.of(features, labels, graph, groups, held_out))
    return {"pairs": pairs, "scores": scores}


def similar_pairs(data: LabelledSet) -> tuple[Array, Array]:
    """Pairs of class numbers, the smaller class first, and their scores, the highest first.

    Of the links from two classes' training rows to their nearest neighbours, some stay in a class
    and some cross to the other. The score is the geometric mean of the two counts that cross over
    that of the two that stay. It is 1 for a class split at random, whatever the parts' sizes.
    """
    links, sizes = _links(data), np.bincount(data.labels, data.weights, data.class_count)
    crossing = links.multiply(links.T).tocoo()
    first, second = (
        crossing.row[crossing.row < crossing.col],
        crossing.col[crossing.row < crossing.col],
    )
    if not len(first):
        return np.empty((0, 2), np.int64), np.empty(0)
    own = links.diagonal()
    counts = np.stack([links[first, second], links[second, first], own[first], own[second]])
    scores = np.sqrt(counts[0] * counts[1] / ((counts[2] + 1) * (counts[3] + 1)))
    error = np.sqrt((1 / np.maximum(counts, 0.5)).sum(axis=0) / 2)  # links come in mutual pairs

    # Where the features tell no class from any other, every pair mixes, and none stands out.
    totals, chance = links.sum(axis=1), (sizes[first] + sizes[second]) / sizes.sum()
    within = counts.sum(axis=0) / (totals[first] + totals[second])
    apart = within - chance >= _APART_FROM_OTHERS * (1 - chance) - 1e-6

    scores = np.minimum(scores, 1)
    alike = np.flatnonzero(apart & (scores >= _ALIKE) & (scores * np.exp(-error) >= _SURELY_ABOVE))
    alike = alike[np.argsort(-scores[alike], kind="stable")]
    pairs = np.column_stack([first[alike], second[alike]]).astype(np.int64)
    return np.take_along_axis(pairs, np.argsort(sizes[pairs], kind="stable"), 1), scores[alike]


def _links(data: LabelledSet) -> csr_array:
    """The weight of the links from each class to each class."""
    from scipy.sparse import csr_array

    # A small class would run out of members, and its further neighbours would all cross.
    sizes = np.bincount(data.labels, data.weights)
    reach = np.clip(sizes // 4, 1, _NEIGHBOURS)[data.labels] * ~data.held_out
    links = csr_array((data.class_count, data.class_count))
    for found, witness in zip(data.graph["found"].T, data.witnesses.T, strict=True):
        rows = np.flatnonzero(witness & (reach > 0))
        reach[rows] -= 1
        weights = data.weights[rows] * data.weights[found[rows]]
        links += csr_array((weights, (data.labels[rows], data.labels[found[rows]])), links.shape)
    return links
