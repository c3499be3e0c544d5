"""RK-core: each class's samples, ranked from its core to its fringe."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, as_floats, as_rows, encode_labels, group_members
from coreness.foundation.checks import check_range, check_whole
from coreness.numerics import gpu
from coreness.numerics.compiling import compiled
from coreness.structure.graph import similarity_graph
from coreness.structure.peeling import Peeling, peel_graph


@dataclass(frozen=True)
class Hierarchy(Peeling):
    """Per sample, in input order."""

    rank: Array
    """The sample's place in its class: 0 is the most central."""


def check_graph_settings(density: float | None, threshold: float | None) -> None:
    if density is not None and threshold is not None:
        raise ValueError("give density or threshold, not both")
    if density is not None:
        check_range("density", density, "(0, 1]")
    if threshold is not None:
        check_range("threshold", threshold, "[-1, 1]")


def rk_core(
    features: Any,
    labels: Any = None,
    *,
    density: float | None = None,
    threshold: float | None = None,
    part_size: int | None = None,
    device: str = "auto",
) -> Hierarchy:
    """Peel each class's cosine-similarity graph, as in the RK-core paper.

    The graph links the most similar `density` of a class's pairs, ties included, or the pairs
    more similar than `threshold`. With neither, its mean degree is 50, at most a tenth of the
    class. Without `labels`, all samples are one class.

    The time grows with the square of a class's size. Given `part_size`, a larger class is dealt at
    random into equal parts of at most that size, and each part is peeled as a graph of its own.
    That takes linear time, and only estimates the paper's order.

    Samples rank by coreness, then RD, then cosine similarity to the class mean. A fixed shuffle
    orders those that tie on all three. `device` is cpu, cuda, cuda:N, mps, or auto, which takes
    a GPU for a class that is large enough to repay starting one. The work is in float64, so it
    stays on the CPU unless the GPU is one of the data-centre kinds that are fast at that.
    """
    check_graph_settings(density, threshold)
    if part_size is not None:
        check_whole("part_size", part_size, 2)
    features = as_rows(features)
    _, classes = encode_labels(labels, len(features))
    columns = np.empty((4, len(features)), np.int64)
    rng = np.random.default_rng(0)
    with gpu.using(device):
        for members in group_members(classes):
            rows = as_floats(features if len(members) == len(features) else features[members])
            shuffle, parts = rng.permutation(len(rows)), -(-len(rows) // (part_size or len(rows)))
            for part in group_members(shuffle % parts) if parts > 1 else [slice(None)]:
                peeling = peel_graph(similarity_graph(rows[part], density, threshold))
                columns[:3, members[part]] = peeling.coreness, peeling.round, peeling.rd
            keys = (shuffle, -_toward_mean(rows), -columns[2, members], -columns[0, members])
            columns[3, members[np.lexsort(keys)]] = np.arange(len(rows))
    return Hierarchy(*columns)


@compiled(fastmath={"reassoc", "contract"})
def _toward_mean(rows: Array) -> Array:
    """Each row's cosine to the mean row, times a constant."""
    total = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        for k in range(rows.shape[1]):
            total[k] += rows[i, k]
    cosines = np.zeros(len(rows))
    for i in range(len(rows)):
        product = square = 0.0
        for k in range(rows.shape[1]):
            product += rows[i, k] * total[k]
            square += np.float64(rows[i, k]) ** 2
        if square > 0:
            cosines[i] = product / np.sqrt(square)
    return cosines
