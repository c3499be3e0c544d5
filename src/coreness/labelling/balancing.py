"""Picks that make the labelled rows a better training set by themselves."""

import numpy as np

from coreness.foundation.arrays import Array, group_members

_SURE = 0.6


def balancing_picks(
    rows: Array,
    free: Array,
    predicted: Array,
    chances: Array,
    held: Array,
    held_classes: Array,
    count: int,
) -> Array:
    """`count` of the `free` rows, whose classes are `predicted` with these `chances`.

    Each pick goes to the class that holds the fewest rows. Among the rows that are fairly sure to
    be of that class, it is the one that brings the mean of those held closest to the class's mean.
    """
    sizes = np.bincount(held_classes)
    sums = np.zeros((len(sizes), rows.shape[1]), np.float32)
    np.add.at(sums, held_classes, rows[held])
    members = group_members(predicted)
    left = np.bincount(predicted, minlength=len(sizes))
    used, picks = np.zeros(len(free), bool), np.empty(count, np.int64)
    for place in range(count):
        label = np.where(left > 0, sizes, np.inf).argmin()
        own = members[label]
        values, sure = rows[free[own]], chances[own]
        sizes[label] += 1
        left[label] -= 1
        merit = values @ (int(sizes[label]) * (sure @ values) / sure.sum() - sums[label])
        best = np.lexsort([-merit, sure < min(_SURE, np.median(sure)), used[own]])[0]
        used[own[best]], picks[place] = True, free[own[best]]
        sums[label] += values[best]
    return picks
