"""From links between copies to groups that are no chains."""

from collections.abc import Callable

import numpy as np

from coreness.foundation.arrays import Array


def centred_groups(size: int, links: Array, copies_of: Callable[[int, Array], Array]) -> Array:
    """For each sample, the centre of its group, given (n, 2) `links`.

    A group grows from the sample with the most links, along the links, but takes only samples that
    `copies_of(centre, samples)` confirms. So a slow change from one picture to another is cut into
    pieces, and one false link can't join two groups.
    """
    ends = np.unique(np.concatenate([links @ [size, 1], links @ [1, size]]))
    heads, tails = np.divmod(ends, size)
    starts = heads.searchsorted(np.arange(size + 1))
    counts = np.diff(starts)
    centres, asked_by = np.full(size, -1), np.full(size, -1)
    for centre in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        if centres[centre] >= 0:
            continue
        centres[centre], newest = centre, [centre]
        while newest:
            linked = np.unique(np.concatenate([tails[starts[i] : starts[i + 1]] for i in newest]))
            linked = linked[(centres[linked] < 0) & (asked_by[linked] != centre)]
            asked_by[linked] = centre
            newest = linked[copies_of(centre, linked)].tolist() if len(linked) else []
            centres[newest] = centre
    return np.where(centres < 0, np.arange(size), centres)
