"""One round: from the samples and the answers so far to predictions and the next questions."""

import logging
from dataclasses import dataclass, field

import numpy as np

from coreness.curation.rounds.answers import Answer
from coreness.curation.rounds.doubts import Doubt, find_doubts
from coreness.curation.rounds.estimate import (
    Accuracy,
    Progress,
    estimate_accuracy,
    measure_progress,
)
from coreness.curation.rounds.given import Given
from coreness.curation.rounds.open_pool import OpenPool
from coreness.curation.rounds.questions import ask
from coreness.foundation.arrays import Array
from coreness.labelling.spreading import Guess, spread_labels
from coreness.signals.neighbour_graph import cosine_neighbours

log = logging.getLogger(__name__)

_MOST_CHANGE = 0.02
"""The share by which the pool may have grown or shrunk since a draw that still stands for it."""
_SIMILAR = 10


@dataclass(frozen=True, repr=False)
class Round:
    """What `coreness-label` found. A row is a sample's place in the source."""

    number: int
    indices: Array
    """The rows to label next, in the order to label them."""
    questions: list[Answer]
    """Their lines in answers.csv, which have no label yet."""
    similar: list[list[int]]
    """For each question, the places of the questions most like it."""
    given: Given
    classes: list[str]
    pool: Array
    """The rows that may be labelled: all that are readable and not held out."""
    guess: Guess | None
    """With one row for each of `pool`. None while nothing is labelled."""
    doubts: list[Doubt]
    drawn: int
    """The number of labelled images that are a random sample of today's pool."""
    outdated: int
    """The number that were drawn at random from a pool of another size."""
    accuracy: Accuracy | None
    progress: Progress | None
    summary: list[str] = field(default_factory=list)
    """The sentences that the command prints."""

    def __repr__(self) -> str:
        return f"Round({self.number}, {len(self.questions):,} to label)"

    @property
    def paths(self) -> list[str]:
        """The names of the samples to label next."""
        return [question.path for question in self.questions]


def plan_round(
    opened: OpenPool,
    given: Given,
    count: int,
    share: float,
    seed: int,
) -> Round:
    """A `share` of the `count` is drawn at random."""
    rows, features, pool, left = opened
    labels = [given.labels[row] for row in rows.tolist()]
    number = 1 + max((answer.round for answer in given.answers), default=0)
    log.info("Choosing what to label")
    asked, at_random = ask(pool, labels, left, count, share, seed)
    questions = [
        Answer(given.names[row], "", False, False, number, size, given.ids[row])
        for row, size in zip(rows[asked].tolist(), (at_random * len(rows)).tolist(), strict=True)
    ]

    answers = [given.by_row.get(row) for row in rows.tolist()]
    known = np.array([label is not None for label in labels])
    sizes = known * np.array([answer.drawn_from if answer else 0 for answer in answers])
    drawn = np.flatnonzero(np.abs(sizes - len(rows)) <= _MOST_CHANGE * len(rows))
    guess = accuracy = progress = None
    if known.any():
        guess = spread_labels(pool, labels)
        accuracy = estimate_accuracy(guess, drawn, left)
        rounds = np.array([answer.round if answer else 0 for answer in answers])
        progress = measure_progress(pool, guess, rounds)
    return Round(
        number,
        rows[asked],
        questions,
        _similar(features[asked]),
        given,
        sorted({*given.fixed, *filter(None, labels)}),
        rows,
        guess,
        find_doubts(given, guess, rows),
        len(drawn),
        int((sizes > 0).sum()) - len(drawn),
        accuracy,
        progress,
    )


def _similar(features: Array) -> list[list[int]]:
    if len(features) < 2:
        return [[] for _ in features]
    return cosine_neighbours(features, min(_SIMILAR, len(features) - 1))["found"].tolist()
