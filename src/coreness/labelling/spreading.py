"""A label for every sample, from the labels of a few."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, Arrays
from coreness.labelling.answers import Answers
from coreness.labelling.pool import Pool, similarity
from coreness.training.dynamics import log_softmax

LIKELIEST = 5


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
    """The chance of each of `likeliest`. What is missing from 1 goes to all other classes."""


def spread_labels(features: Any, labels: Any, *, graph: Arrays | None = None) -> Guess:
    """Predict the unknown labels, which are None or NaN in `labels`."""
    pool = Pool.of(features, graph)
    answers = Answers.of(labels, len(pool))
    rows, classes = answers.rows, answers.classes
    if not len(rows):
        raise ValueError("labels holds no known label, so there is nothing to spread")
    near = similarity(pool.points, pool.points[rows])
    inverse = np.linalg.inv(near[rows] + 0.1 * np.eye(len(rows)))
    wanted = np.eye(len(classes))[answers.targets]
    scores = near @ (inverse @ wanted)
    scores[rows] = wanted - inverse @ wanted / inverse.diagonal()[:, None]
    chances = np.exp(log_softmax(8 * scores))
    order = np.argsort(-chances, axis=1)[:, :LIKELIEST]
    chances = np.take_along_axis(chances, order, axis=1)
    best, confidence, given = order[:, 0].copy(), chances[:, 0].copy(), np.zeros(len(pool), bool)
    best[rows], confidence[rows], given[rows] = answers.targets, 1, True
    return Guess(classes[best], confidence, given, classes[order], chances)
