"""Greedy weighted cover: pick rows so that every column has a similar pick."""

import heapq

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics.compiling import compiled


@compiled(fastmath={"reassoc", "contract"})
def _gain(similarity: Array, weights: Array, covered: Array) -> float:
    total = 0.0
    for j in range(len(covered)):
        total += weights[j] * np.maximum(similarity[j] - covered[j], np.float32(0))
    return total


@compiled()
def greedy_cover(similarity: Array, weights: Array, covered: Array, count: int) -> Array:
    """Maximise the weighted sum over columns of the largest similarity to a pick, or `covered`.

    Gains only shrink, so a row's is brought up to date only while it leads the heap. Ties go to
    the earlier row.
    """
    picks, covered = np.empty(count, np.int64), covered.copy()
    heap = [(-np.inf, i) for i in range(len(similarity))]
    for step in range(count):
        _, i = heapq.heappop(heap)
        while True:
            fresh = (-_gain(similarity[i], weights, covered), i)
            if not heap or fresh < heap[0]:
                break
            _, i = heapq.heapreplace(heap, fresh)
        picks[step] = i
        np.maximum(covered, similarity[i], covered)
    return picks
