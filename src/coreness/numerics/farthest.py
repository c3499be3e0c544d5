"""Farthest-first traversal: k-centre's greedy rule."""

import heapq

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics.compiling import compiled


@compiled(fastmath={"reassoc", "contract"})
def _separation(a: Array, b: Array, i: int, j: int) -> float:
    total = np.float32(0)
    for k in range(a.shape[1]):
        total += (a[i, k] - a[j, k]) * (b[i, k] - b[j, k])
    return float(total)


@compiled()
def farthest_first(a: Array, b: Array, starts: Array, count: int) -> Array:
    """After `starts`, keep adding the row that lies farthest from its nearest pick.

    Rows i and j lie (a[i] - a[j]) . (b[i] - b[j]) apart. With b = a that is the squared Euclidean
    distance; with probabilities and their logarithms it is the symmetric KL divergence.

    A row's distance only shrinks, so it is brought up to date only while it leads the heap.
    Ties go to the earlier row.
    """
    picks = np.empty(count, np.int64)
    made = min(len(starts), count)
    picks[:made] = starts[:made]
    compared = np.zeros(len(a), np.int64)
    compared[picks[:made]] = -1
    heap = [(-np.inf, i) for i in range(len(a)) if compared[i] == 0]
    while made < count:
        key, i = heapq.heappop(heap)
        rival = heap[0] if heap else (np.inf, 0)
        while compared[i] < made and (key, i) < rival:
            key = max(key, -_separation(a, b, i, picks[compared[i]]))
            compared[i] += 1
        if (key, i) < rival:
            picks[made] = i
            made += 1
        else:
            heapq.heappush(heap, (key, i))
    return picks
