"""The answers that deserve a second look."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coreness.curation.rounds.given import Given
from coreness.curation.rounds.spelling import one_slip_apart
from coreness.foundation.arrays import Array
from coreness.labelling.spreading import Guess

_SURE, _LIKELY, _UNLIKELY = 0.9, 0.7, 0.02
_RARE = 2
_LONG_NAME = 6


class Doubt(NamedTuple):
    row: int
    kind: str
    """One of "conflict", "spelling" and "wrong"."""
    answered: tuple[str, ...]
    suggested: str = ""


def find_doubts(given: Given, guess: Guess | None, rows: Array) -> list[Doubt]:
    """`guess` is about `rows` of the source. A confirmed answer is never doubted again."""
    doubts = {row: Doubt(row, "conflict", tuple(said)) for row, said in given.conflicts.items()}
    if guess is not None:
        found = [("spelling", *pair) for pair in _misspelt(guess, given.fixed)]
        found += [("wrong", place, guess.likeliest[place, 0]) for place in wrong_answers(guess)]
        for kind, place, suggested in found:
            row = int(rows[place])
            if row in given.by_row and not given.by_row[row].confirmed:
                doubts.setdefault(
                    row, Doubt(row, kind, (str(guess.labels[place]),), str(suggested))
                )
    return list(doubts.values())


def wrong_answers(guess: Guess) -> Array:
    """The labelled rows that the other labels firmly put in another class, the surest first."""
    rows = np.flatnonzero(guess.given)
    chances, labels = guess.chances[rows], guess.labels[rows]
    own = (chances * (guess.likeliest[rows] == labels[:, None])).sum(axis=1)
    rivals, firm = (
        guess.likeliest[rows, 0],
        chances[:, 0] >= np.where(own <= _UNLIKELY, _LIKELY, _SURE),
    )
    # Without its only label a class doesn't exist, so that label always looks wrong. And a rival
    # class with only one label may be the mistake itself.
    classes, counts = np.unique(labels, return_counts=True)
    doubted = firm & (rivals != labels) & np.isin([labels, rivals], classes[counts > 1]).all(axis=0)
    return rows[doubted][np.argsort(-chances[doubted, 0], kind="stable")]


def _misspelt(guess: Guess, fixed: set[str]) -> Iterator[tuple[int, str]]:
    """Rows of a class whose name is one slip from a more common one's, with that other name.

    Short names often are so by chance, as "bear" and "pear" are, so their images must agree too.
    """
    members = defaultdict(list)
    for place in np.flatnonzero(guess.given).tolist():
        members[str(guess.labels[place])].append(place)
    names = sorted({*members, *fixed}, key=lambda n: (n not in fixed, -len(members.get(n, ())), n))
    for rank, name in enumerate(names[len(fixed) :], len(fixed)):
        places = members[name]
        for other in (other for other in names[:rank] if one_slip_apart(name, other)):
            alike = (guess.likeliest[places, 0] == other).mean() >= 1 / 3
            if alike or (len(places) <= _RARE and (len(name) >= _LONG_NAME or other in fixed)):
                yield from ((place, other) for place in places)
