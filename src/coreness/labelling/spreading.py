"""A label for every sample, from the labels of a few."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, Arrays
from coreness.labelling.answers import Answers
from coreness.labelling.calibration import LIKELIEST, Predictions, fit_calibration
from coreness.labelling.classifier import Learner
from coreness.labelling.pool import Pool, row_count

_FOLDS = 8
_FOLD_SAMPLE = 6000
_COPY_CONFIDENCE = 0.99


@dataclass(frozen=True)
class Guess:
    """One row for each sample, in input order."""

    labels: Array
    """The given label where there is one, and the predicted label elsewhere."""
    confidence: Array
    """The chance that the predicted label is right. It is 1 for a given label."""
    given: Array
    """True where the label was given, and False where it is predicted."""
    likeliest: Array
    """Up to five classes, the likeliest first. A given label has no say in its own row."""
    chances: Array
    """The chance of each of `likeliest`. The rest goes to other classes, seen or not."""


def spread_labels(features: Any, labels: Any, *, graph: Arrays | None = None) -> Guess:
    """Predict the unknown labels.

    Args:
        features: One row per sample, as an array or a tensor, or a `Pool` that was made from them.
        labels: Numbers or strings, with None or NaN where the label is unknown.
        graph: The result of `cosine_neighbours(features)`, if it is at hand.
    """
    from scipy.special import expit

    answers = Answers.of(labels, row_count(features))
    if not len(answers.rows):
        raise ValueError("labels holds no known label, so there is nothing to spread")
    pool = Pool.of(features, graph)
    labelled = pool.copies[answers.rows]
    learner = Learner(pool, labelled, answers.targets)
    found, seen = _predictions(learner)

    right = found.likeliest[learner.points, 0] == learner.targets
    odds = found.odds[learner.points]
    shift, scale = fit_calibration(odds[np.isfinite(odds)], right[np.isfinite(odds)])
    first = expit(shift + max(scale, 1e-6) * found.odds)[:, None]
    # Of the errors, some are of a class that has no label yet. The held-out errors say how many.
    among_seen = (seen[~right].sum() + 1) / ((~right).sum() + 2)
    chances = np.hstack([first, np.minimum((1 - first) * among_seen * found.shares, first)])
    likeliest, chances = found.likeliest[pool.copies], chances.astype(np.float32)[pool.copies]

    given = np.zeros(len(pool), bool)
    given[answers.rows] = True
    for row in np.flatnonzero(np.isin(pool.copies, labelled) & ~given):
        _follow_copies(likeliest[row], chances[row], answers.targets[labelled == pool.copies[row]])
    best, confidence = likeliest[:, 0].copy(), np.where(given, np.float32(1), chances[:, 0])
    best[answers.rows] = answers.targets
    return Guess(answers.classes[best], confidence, given, answers.classes[likeliest], chances)


def _predictions(learner: Learner) -> tuple[Predictions, Array]:
    """For all points, each without its own labels; and whether each label's class was then seen."""
    size, width = len(learner.pool.rows), min(LIKELIEST, learner.classes)
    found = Predictions(
        np.tile(np.arange(width), (size, 1)), np.full(size, -np.inf), np.zeros((size, width - 1))
    )

    def predict(points: Array, hidden: Array, others: int | None = None) -> None:
        sizes = np.bincount(learner.targets[~hidden], minlength=learner.classes)
        for block, votes, logits in learner.fit(hidden, others).scores(points):
            for name, values in vars(Predictions.of(votes, logits, sizes)).items():
                getattr(found, name)[block] = values

    seen = np.zeros(len(learner.points), bool)
    predict(np.delete(np.arange(size), learner.points), seen.copy())
    # Each class is dealt out over the folds, and near-copies stay together.
    points, first, owners = np.unique(learner.points, return_index=True, return_inverse=True)
    folds = np.lexsort([first, learner.targets[first]]).argsort() % _FOLDS
    for fold in range(min(_FOLDS, len(points)) if len(points) > 1 else 0):
        hidden = folds[owners] == fold
        predict(points[folds == fold], hidden, _FOLD_SAMPLE)
        seen[hidden] = np.isin(learner.targets[hidden], learner.targets[~hidden])
    return found, seen


def _follow_copies(likeliest: Array, chances: Array, answered: Array) -> None:
    """Put first, in place, the class that a row's labelled near-copies were given most often."""
    counts = np.bincount(answered)
    best, share = counts.argmax(), _COPY_CONFIDENCE * counts.max() / len(answered)
    others = np.flatnonzero(likeliest != best)[: len(likeliest) - 1]
    likeliest[:] = best, *likeliest[others]
    chances[:] = share, *np.minimum((1 - share) * chances[others], share)
