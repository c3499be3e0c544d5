"""Which samples to label next."""

from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, Arrays, as_row_numbers
from coreness.foundation.checks import check_whole
from coreness.labelling.answers import Answers
from coreness.labelling.balancing import balancing_picks
from coreness.labelling.classifier import Learner, softmax
from coreness.labelling.clusters import cluster_picks
from coreness.labelling.pool import Pool, row_count

_SAMPLE = 25_000
_PER_PICK = 10
_BALANCING_SHARE = 0.35
_TRUSTED_FROM = 4
_VOTE_SCALE = 10.0


def choose_to_label(
    features: Any,
    count: int,
    labels: Any = None,
    seed: int = 0,
    *,
    exclude: Any = None,
    graph: Arrays | None = None,
) -> Array:
    """The rows to label next, the most useful first. If fewer are left, it gives them all.

    It gives no labelled or excluded row. It gives a near-copy of one, or of another pick, only
    when nothing else is left.

    Args:
        features: One row per sample, as an array or a tensor, or a `Pool` that was made from them.
        count: How many rows to choose.
        labels: The answers so far, as numbers or strings, with None or NaN for the other rows.
        seed: Settles random draws and ties.
        exclude: Rows not to ask for, such as skipped images, as row numbers or as one True or
            False for each row.
        graph: The result of `cosine_neighbours(features)`, if it is at hand.
    """
    check_whole("count", count, 0)
    check_whole("seed", seed, 0)
    size = row_count(features)
    answers, excluded = Answers.of(labels, size), as_row_numbers(exclude, size, "exclude")
    pool = Pool.of(features, graph)
    # A few skipped images stand for their surroundings, so that the next round doesn't ask for
    # more of the same. A large excluded part would stand for the whole pool.
    skipped = np.setdiff1d(pool.copies[excluded], pool.copies[answers.rows])
    few = len(skipped) <= count + len(answers.rows)
    taken = np.union1d(answers.rows, excluded) if few else answers.rows
    return choose_more(pool, count, taken, excluded, seed, answers)


def choose_more(
    pool: Pool, count: int, taken: Array, excluded: Array, seed: int, answers: Answers | None = None
) -> Array:
    """Rows that add the most to the rows `taken`, whose labels are `answers` if any are known."""
    rng = np.random.default_rng(seed)
    closed = np.concatenate([taken, excluded])
    fresh = rng.permutation(np.delete(np.arange(len(pool.rows)), pool.copies[closed]))
    points, wanted = fresh[: max(_SAMPLE, _PER_PICK * count)], min(count, len(fresh))
    taken = np.unique(pool.copies[taken])
    if wanted and answers and len(answers.classes) > 1:
        picks = _with_answers(pool, points, wanted, taken, answers)
    else:
        picks = cluster_picks(pool, points, wanted, taken, np.ones(len(points), np.float32))
    # Any of the near-copies that share a point can stand for it.
    shuffled = rng.permutation(np.delete(np.arange(len(pool)), closed))
    stands_for = np.empty(len(pool.rows), np.int64)
    stands_for[pool.copies[shuffled]] = shuffled
    rows = stands_for[picks]
    return np.concatenate([rows, shuffled[~np.isin(shuffled, rows)][: count - wanted]])


def _with_answers(pool: Pool, points: Array, count: int, taken: Array, answers: Answers) -> Array:
    """Most picks go where the answers leave doubt, and the rest even out the classes."""
    labelled = pool.copies[answers.rows]
    classifier = Learner(pool, labelled, answers.targets).fit()
    blocks = [_summary(votes, logits) for _, votes, logits in classifier.scores(points)]
    doubt, best, chance = map(np.concatenate, zip(*blocks, strict=True))
    sizes = np.bincount(answers.targets)
    # With about one label a class, doubt says little. And while many classes have been seen only
    # once, others are likely to be unseen (Good 1953), so finding those comes first.
    trust = min(1.0, float(sizes.mean() - 1) / _TRUSTED_FROM)
    balancing = int(count * _BALANCING_SHARE * (1 - (sizes == 1).sum() / sizes.sum()) ** 0.5)
    picks = cluster_picks(pool, points, count - balancing, taken, doubt**trust)

    picked = np.isin(points, picks)
    held = np.append(labelled, points[picked]), np.append(answers.targets, best[picked])
    free = points[~picked], best[~picked], chance[~picked]
    return np.append(picks, balancing_picks(pool.plain, *free, *held, balancing))


def _summary(votes: Array, logits: Array) -> tuple[Array, Array, Array]:
    """Each row's doubt from 0 to 1, its likeliest class, and the chance of that class.

    A row is in doubt if two classes claim it equally, or if none claims it, as for an unseen class.
    """
    second, first = np.partition(softmax(_VOTE_SCALE * votes), -2, axis=1)[:, -2:].T
    doubt = np.clip(1 - votes.max(axis=1), 1 - (first - second), 1)
    return doubt, logits.argmax(axis=1), softmax(logits).max(axis=1)
