"""Each sample's nearest neighbours in the features, across all classes."""

from collections.abc import Iterable

import numpy as np

from coreness.foundation.arrays import Array, Arrays
from coreness.numerics.compiling import compiled
from coreness.numerics.neighbour_index import shortlists
from coreness.numerics.neighbours import nearest_neighbours
from coreness.numerics.unit_rows import UnitRows

EXACT_LIMIT = 20_000
"""Up to this many distinct rows, every pair is compared. More are searched through an index."""
_SPARE = 8  # the index rounds its rows, so a few more than are needed are measured exactly


def cosine_neighbours(features: Array, count: int = 20) -> Arrays:
    """Each row's nearest others as "found", and the "distances" to them, nearest first.

    The distances are Euclidean, between the rows once they are centred and scaled to unit length,
    so the cosine is 1 - distance ** 2 / 2. Identical rows are at exactly 0, in order of row number.
    A set of `count` rows or fewer gives each row all the others.
    """
    unit = UnitRows(features)
    first = _first_identical(unit.features)
    distinct = np.flatnonzero(first == np.arange(len(unit)))
    count = min(count, len(unit) - 1)
    found = np.empty((len(unit), count), np.int64)
    distances = np.empty(found.shape, np.float32)

    # Identical rows are searched once. Thousands of them would otherwise crowd one cell.
    members = np.argsort(first, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(first, minlength=len(unit))))
    lists: Iterable[tuple[Array, Array]]
    if len(distinct) <= EXACT_LIMIT:
        lists = [(distinct, distinct[nearest_neighbours(unit[distinct], count)[0]])]
    else:
        lists = shortlists(unit, distinct, min(count + 1 + _SPARE, len(distinct)))
    for rows, others in lists:
        _fill(rows, others, unit.distances(rows, others), members, starts, found, distances)
    return {"found": found, "distances": distances}


def _first_identical(features: Array) -> Array:
    """For each row, the first row with the same values."""
    hashes = np.fromiter((hash(row.tobytes()) for row in features), np.int64, len(features))
    _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return first[kinds]


@compiled()
def _fill(
    rows: Array,
    others: Array,
    apart: Array,
    members: Array,
    starts: Array,
    found: Array,
    distances: Array,
) -> None:
    """Write the neighbours of `rows`, and of the rows identical to them, from their shortlists."""
    count = found.shape[1]
    for i, row in enumerate(rows):
        order = np.argsort(apart[i], kind="mergesort")
        for member in members[starts[row] : starts[row + 1]]:
            filled = 0
            for step in range(-1, len(order)):  # the row's own copies come first
                other = row if step < 0 else others[i, order[step]]
                if step >= 0 and other == row:
                    continue
                for neighbour in members[starts[other] : starts[other + 1]]:
                    if filled == count:
                        break
                    if neighbour != member:
                        found[member, filled] = neighbour
                        distances[member, filled] = 0 if step < 0 else apart[i, order[step]]
                        filled += 1
