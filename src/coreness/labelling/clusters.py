"""Picks that stand for the parts of the pool that no earlier pick stands for."""

import numpy as np

from coreness.foundation.arrays import Array
from coreness.labelling.pool import Pool, similarity, unit_length
from coreness.numerics.covering import greedy_cover
from coreness.numerics.partition import compact_parts

_PICKS_PER_REGION = 1000
_CANDIDATES, _TARGETS = 2500, 5000
_CROWD_SAMPLE = 2000
_SHARPNESS = 5.0
_STEPS = 5
_NEED_BONUS = 0.3
_BLOCK = 1024


def cluster_picks(pool: Pool, points: Array, count: int, taken: Array, need: Array) -> Array:
    """`count` of the shuffled `points`, the most useful first. `need` holds a weight for each.

    This is weighted k-means, in which the `taken` points are centres that don't move. Each new
    centre gives the member of its cluster that is most typical of it.
    """
    if not count:
        return points[:0]
    covered = np.full(len(points), -1, np.float32)
    smooth = pool.smooth[points]
    for start in range(0, len(taken), _BLOCK):
        nearest = (smooth @ pool.smooth[taken[start : start + _BLOCK]].T).max(axis=1)
        np.maximum(covered, nearest, out=covered)
    limit = -(-len(points) // -(-count // _PICKS_PER_REGION))
    regions = compact_parts(smooth, np.arange(len(points)), limit)
    shares = np.diff(np.cumsum([0, *map(len, regions)]) * count // len(points))
    picks, places = [], []
    for region, share in zip(regions, shares, strict=True):
        rows = smooth[region], pool.plain[points[region]], covered[region], need[region]
        picks.append(region[_region_picks(*rows, share)])
        places.append(np.arange(share) / share)
    return points[np.concatenate(picks)[np.argsort(np.concatenate(places), kind="stable")]]


def _region_picks(smooth: Array, plain: Array, covered: Array, need: Array, count: int) -> Array:
    # Crowded places count for less, so that a small class gets a pick before a large one gets many.
    crowds = np.concatenate(
        [
            similarity(block, smooth[:_CROWD_SAMPLE], _SHARPNESS).mean(axis=1)
            for block in np.array_split(smooth, -(-len(smooth) // _BLOCK))
        ]
    )
    weights = (need**2 + np.float32(1e-6)) / (crowds / crowds.mean() + np.float32(0.1))
    near = similarity(smooth[:_CANDIDATES], smooth[-_TARGETS:], _SHARPNESS)
    already = np.exp(_SHARPNESS * (covered[-_TARGETS:] - 1))
    seeds = greedy_cover(near, weights[-_TARGETS:], already, count)

    centres = smooth[seeds]
    for _ in range(_STEPS):
        closeness = smooth @ centres.T
        owners = closeness.argmax(axis=1)
        owners[closeness[np.arange(len(smooth)), owners] <= covered] = count
        owners[seeds] = np.arange(count)  # so that no cluster is ever empty
        centres = _directions(smooth, owners, weights)[:count]

    typical = np.einsum("ij,ij->i", plain, _directions(plain, owners, weights)[owners])
    order = np.lexsort([-(typical + _NEED_BONUS * need), owners])
    return order[np.searchsorted(owners[order], np.arange(count))]


def _directions(rows: Array, owners: Array, weights: Array) -> Array:
    """The weighted mean of each owner's rows, at unit length."""
    from scipy.sparse import csr_array

    return unit_length(csr_array((weights, (owners, np.arange(len(rows))))) @ rows)
