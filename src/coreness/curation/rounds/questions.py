"""The samples that a round asks for: most are chosen, and a few are drawn at random."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.labelling.choosing import choose_to_label
from coreness.labelling.pool import Pool


def ask(
    pool: Pool, labels: Sequence[Any], left: Array, count: int, share: float, seed: int
) -> tuple[Array, Array]:
    """Up to `count` of the rows `left`, no two of them near-copies, and which were drawn at random.

    The random ones are spread evenly through the order, so that a person who stops early has
    still answered a random sample.
    """
    shuffled = np.random.default_rng([seed, len(left)]).permutation(left)
    distinct = shuffled[np.sort(np.unique(pool.copies[shuffled], return_index=True)[1])]
    count = min(count, len(distinct))
    drawn = np.diff(np.floor(np.arange(count + 1) * share + 1e-9)) > 0
    rows = np.empty(count, np.int64)
    rows[drawn] = distinct[: drawn.sum()]

    exclude = np.ones(len(pool), bool)
    exclude[left] = False
    exclude |= np.isin(pool.copies, pool.copies[rows[drawn]])
    rows[~drawn] = choose_to_label(pool, int((~drawn).sum()), labels, seed, exclude=exclude)
    return rows, drawn
