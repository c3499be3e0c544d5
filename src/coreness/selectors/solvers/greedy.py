"""The greedy loop, and the objectives whose gains one pass can bring up to date.

An objective is a generator: it yields every sample's gain, and is sent the sample that won.
"""

from collections.abc import Generator

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics.gpu import row_products
from coreness.numerics.neighbours import nearest_neighbours
from coreness.numerics.products import centred, squared_norms
from coreness.signals.gradients import Gradients

Objective = Generator[Array, int]


def greedy(objective: Objective, count: int) -> Array:
    """Take the largest gain `count` times, never the same sample twice. Ties go to the earlier."""
    gains = next(objective)
    picks = np.empty(count, np.int64)
    taken = np.zeros(len(gains), bool)
    for step in range(count):
        if step:
            gains = objective.send(int(picks[step - 1]))
        picks[step] = np.where(taken, -np.inf, gains).argmax()
        taken[picks[step]] = True
    return picks


def herding(rows: Array, count: int) -> Objective:
    """Step t wants the row nearest to t x the mean, minus the rows picked so far."""
    rows = centred(rows)  # about the mean, that target is minus the sum of the picks
    gains = -squared_norms(rows).astype(np.float64) / 2
    products = row_products(rows, count)
    while True:
        pick = yield gains
        gains -= products(pick)


def remoteness(rows: Array, count: int) -> Objective:
    """The squared distance to the nearest pick. On a CPU, `farthest_first` is the quicker way."""
    rows = centred(rows)
    norms, products = squared_norms(rows), row_products(rows, count)
    gains = np.full(len(rows), np.inf, np.float32)
    while True:
        pick = yield gains
        np.minimum(gains, norms + norms[pick] - 2 * products(pick), out=gains)


def graph_cut(unit: Gradients, coverage: float, count: int) -> Objective:
    """`coverage` x the picks' similarity to all samples, minus their similarity to each other."""
    to_all = (len(unit) + unit.along(unit.total()).astype(np.float64)) / 2
    gains = coverage * to_all - _own_similarity(unit)
    products = unit.row_products(count)
    while True:
        pick = yield gains
        gains -= 1 + products(pick)  # twice the similarity: each pair counts in both orders


def log_det(unit: Gradients, ridge: float, count: int) -> Objective:
    """log det(the picks' similarities + `ridge` x I), by a Cholesky factor that grows by a row."""
    gains = _own_similarity(unit) + ridge
    factor = np.empty((count, len(unit)), np.float32)
    products = unit.row_products(count)
    for step in range(count):
        pick = yield gains
        row = (1 + products(pick)) / 2 - factor[:step, pick] @ factor[:step]
        factor[step] = row / np.sqrt(max(gains[pick], ridge))
        gains -= factor[step] ** 2


def _own_similarity(unit: Gradients) -> Array:
    return np.where(unit.errors.any(axis=1), 1.0, 0.5)


def message_passing(
    rows: Array, difficulty: Array, k: int, forward: float, back: float
) -> Objective:
    """D2: difficulty spreads over a symmetric k-nearest-neighbour graph, and picks drain it."""
    from scipy import sparse

    size = len(rows)
    found, distances = nearest_neighbours(rows, k)
    ends = np.repeat(np.arange(size), found.shape[1]), found.ravel()
    # Stored as distance + 1, since a sparse matrix would drop the edge between identical rows.
    graph = sparse.csr_array((distances.ravel().astype(np.float64) + 1, ends), (size, size))
    graph = graph.maximum(graph.T).tocsr()
    lengths = graph.data - 1
    graph.data = np.exp(-forward * lengths)
    gains = difficulty + graph @ difficulty.astype(np.float64)
    while True:
        pick = yield gains
        edges = slice(graph.indptr[pick], graph.indptr[pick + 1])
        gains[graph.indices[edges]] -= np.exp(-back * lengths[edges]) * gains[pick]
