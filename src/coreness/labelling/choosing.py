"""Which samples to label next."""

from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, Arrays, as_row_numbers
from coreness.foundation.checks import check_whole
from coreness.labelling.answers import Answers
from coreness.labelling.pool import Pool, similarity


def choose_to_label(
    features: Any,
    count: int,
    labels: Any = None,
    seed: int = 0,
    *,
    exclude: Any = None,
    graph: Arrays | None = None,
) -> Array:
    """The rows to label next, the most useful first. If fewer are left, it gives them all."""
    check_whole("count", count, 0)
    check_whole("seed", seed, 0)
    pool = Pool.of(features, graph)
    answers = Answers.of(labels, len(pool))
    done = np.union1d(answers.rows, as_row_numbers(exclude, len(pool), "exclude"))
    free = np.random.default_rng(seed).permutation(np.delete(np.arange(len(pool)), done))
    fresh = free[~np.isin(pool.copies[free], pool.copies[done])]
    fresh = fresh[np.sort(np.unique(pool.copies[fresh], return_index=True)[1])][:2000]
    points = pool.points[fresh]
    near = similarity(points, points)
    covered = similarity(points, pool.points[answers.rows]).max(axis=1, initial=0)
    picks: list[int] = []
    for _ in range(min(count, len(fresh))):
        gains = np.maximum(near - covered, 0).sum(axis=1)
        gains[picks] = -1
        picks.append(gains.argmax())
        covered = np.maximum(covered, near[picks[-1]])
    return np.concatenate([fresh[picks], free[~np.isin(free, fresh[picks])]])[:count]
