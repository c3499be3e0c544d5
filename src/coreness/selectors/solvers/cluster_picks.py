"""What each variant of the GHCIDR paper (Mody et al. 2021) keeps of one cluster.

Each takes the members' distances to the centroid in ascending order, and returns positions in
that order, the least missed last. `share` is the paper's 1 - alpha.
"""

import math

import numpy as np

from coreness.foundation.arrays import Array, as_float32
from coreness.numerics.farthest import farthest_first


def quota(size: int, share: float) -> int:
    # Plain floating point, as behind the paper's tables: alpha=0.8 gives 1 of 10, and 2 of 11.
    return max(1, math.floor(share * size))


def nearest_and_farthest(size: int, farthest: int) -> Array:
    return np.concatenate([[0], np.arange(size - 1, max(size - 1 - farthest, 0), -1)])


def spread_out(rows: Array, count: int) -> Array:
    """The nearest, the farthest, then farthest-first."""
    starts = nearest_and_farthest(len(rows), 1)
    if count <= len(starts):
        return starts[:count]
    rows = as_float32(rows)
    return farthest_first(rows, rows, starts, count)


def annuli(distances: Array, share: float) -> Array:
    """As the paper has it: from each of equal annuli, the member nearest its mid radius."""
    count, radius = quota(len(distances), share), distances[-1]
    if radius == 0:
        return np.array([0])
    position = distances / radius * count
    ring = np.minimum(position.astype(np.int64), count - 1)
    order = np.lexsort((np.abs(position - ring - 0.5), ring))
    picks = order[np.unique(ring[order], return_index=True)[1]]
    return np.concatenate([[0], picks[picks > 0][::-1]])


def unit_rings(distances: Array, share: float) -> Array:
    """As the released code has it: the farthest member of chosen rings of width 1.

    Every ring in the outer fifth of the radius is chosen, and inner rings at a stride.
    """
    radius = distances[-1]
    outer = 4 * math.floor(radius) // 5
    stride = max(1, math.floor(radius / (share * len(distances)))) if share else outer + 1
    ring = np.floor(distances)
    chosen = (distances > ring) & ((ring >= outer) | (ring % stride == 0))
    last_of_ring = np.append(ring[1:] != ring[:-1], True)
    picks = np.flatnonzero(chosen & last_of_ring)
    return np.concatenate([[0], picks[picks > 0][::-1]])
