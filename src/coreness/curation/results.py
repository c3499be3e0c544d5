"""What a run on a user's samples finds out. Accuracies are in percent, differences in points."""

from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Sample:
    """A folder's held-out images have no row in the table, so each sample carries its name."""

    row: int
    name: str
    label: Any


@dataclass(frozen=True)
class Finding:
    samples: list[Sample]


@dataclass(frozen=True)
class Copies(Finding):
    keeper: int
    """The row of the copy that is suggested for keeping."""
    similarity: float | None
    """Of the least similar copy, from 0 to 1 for identical ones. Formats 1 and 2 have none."""


@dataclass(frozen=True)
class Leak(Finding):
    held_out: list[Sample]
    """The held-out samples that nearly copy the training samples, or that share their group."""
    similarity: float | None
    group: str | None
    """The user's group that lies in both splits, or None if the samples are copies."""


@dataclass(frozen=True)
class DoubtfulLabel(Finding):
    suggested: str
    votes: float
    """The share of the sample's neighbours that have the suggested label."""
    doubt: float | None
    """From 0 to 1 for a label that is surely wrong. Formats 1 and 2 have none."""
    is_held_out: bool


@dataclass(frozen=True)
class Outlier(Finding):
    score: float
    """Higher for a sample that is further from every class."""


@dataclass(frozen=True)
class Flaw(Finding):
    cause: str


@dataclass(frozen=True)
class AlikeClasses:
    classes: list[str]
    """Two names, the smaller class first."""
    score: float
    """Up to 1 for classes that can't be told apart."""


@dataclass(frozen=True)
class Findings:
    """Each list starts with its surest finding. Its name is the finding's kind."""

    duplicate: list[Copies]
    """Copies within the training samples, or within the held-out ones."""
    leak: list[Leak]
    label: list[DoubtfulLabel]
    unreadable: list[Flaw]
    conflict: list[Copies]
    """Copies whose labels disagree. These are not also listed as duplicates."""
    outlier: list[Outlier]
    quality: list[Flaw]
    """The cause is blank, dark, blurred or tiny."""
    classes: list[AlikeClasses]


class Difference(NamedTuple):
    """The subset's score minus another's, with a 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    accuracy: dict[str, float]
    """By what was trained on: subset, random, everything and perhaps balanced_random."""
    against_random: Difference
    against_everything: Difference
    against_balanced_random: Difference | None
    """Against Random with equal class budgets, which runs only if the classes are imbalanced."""


@dataclass(frozen=True)
class ClassRecall:
    name: str
    scored: int
    recall: dict[str, float]
    """The share of the class that is labelled correctly, under the names in `Scores.accuracy`."""


@dataclass(frozen=True)
class Verification(Scores):
    """How models trained on the subset and on its rivals did on held-out samples."""

    model: str
    runs: int
    trained_on: int
    pool: int
    scored: int
    left_out_as_copies: int
    own_held_out: bool
    balanced: Scores | None
    """The same scores with every class counting equally. Format 1 did not store them."""
    classes: list[ClassRecall]
    """Each class that has a scored sample, from the subset's worst recall to its best."""


@dataclass(frozen=True)
class Search:
    """How keep="auto" found its budget."""

    count: int | None
    """None if no budget was shown to stay within the tolerance, so that everything is kept."""
    tolerance: float
    full: float
    """The accuracy with no sample dropped."""
    curve: list[tuple[int, float]]
    """Each count that was tried, ascending, with its accuracy."""
    margins: list[float]
    """For each count on the curve, how far its loss may exceed the one measured. Format 1 has
    none, because its search made no such allowance."""
    too_small: bool
    """Whether the set has too few samples to tell if a smaller budget would do."""
