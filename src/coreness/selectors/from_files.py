"""Selectors that read somebody else's work: the rows that it kept, or its score for each row."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from coreness.foundation.arrays import Array
from coreness.foundation.checks import check_choice
from coreness.selectors.base import Selector
from coreness.selectors.budgeted import BudgetSelector, middle
from coreness.selectors.groups import Group
from coreness.selectors.request import Request, Selection
from coreness.signals.base import Signals
from coreness.sources.column_files import (
    LABEL_HEADINGS,
    ROW_HEADINGS,
    UNNAMED,
    ColumnFile,
    places_of,
    read_column_file,
)
from coreness.storage.keys import unless_default

_WEIGHT_HEADINGS = ("weights", "weight")


@dataclass(frozen=True)
class Rows:
    """The samples that a selector sees, as a file would number them."""

    numbers: Array
    size: int
    """How many rows the whole input has, before any was held out, thinned or excluded."""
    labels: Array
    class_names: list[str]
    mislabelled: Array | None = None
    """Where the labels were changed on purpose, so that a file may have the true ones."""


@dataclass(frozen=True, kw_only=True)
class ReadsFile(Selector):
    """A selector that may read a file. Its settings hold the file's digest, and not its path."""

    file: str | None = None
    column: str | None = None

    optional: ClassVar[tuple[str, ...]] = ("file", "column")
    """The settings that are in no key while they are unset."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.file is None and self.column is not None:
            raise ValueError("selector.column is a column of selector.file, which is not set")

    @cached_property
    def contents(self) -> ColumnFile:
        if self.file is None:
            raise ValueError(f"{self.name} needs selector.file=FILE")
        return read_column_file(self.file, "selector.file")

    def reads_file(self) -> bool:
        return self.needs_file or self.file is not None

    def settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in super().settings().items() if k not in self.optional}
        digest = {} if self.file is None else {"file": self.contents.digest}
        return settings | unless_default(self, *self.optional) | digest

    def on_rows(self, rows: Rows, fraction: float | None) -> Self:
        """A copy that holds what the file says of these samples, after checking that it fits."""
        other = copy(self)
        vars(other).update(contents=self.contents, values=self._values(rows, fraction))
        return other

    @cached_property
    def values(self) -> Array:
        """One for each sample. `on_rows` sets them."""
        raise ValueError(f"{self.name} reads a file, so call its `choose` and not its `select`")

    def choose(self, request: Request) -> Selection:
        if not self.reads_file():
            return super().choose(request)
        bound = copy(self)
        if "values" not in vars(self):
            signals, size = request.signals, len(request.signals.labels)
            names = list(map(str, signals.classes))
            bound = self.on_rows(
                Rows(np.arange(size), size, signals.labels, names), request.fraction
            )
        vars(bound)["values"] = bound.values[request.allowed()]
        selection = super(ReadsFile, bound).choose(request)
        selection.details["file"] = self.contents.path.name
        return selection

    def _values(self, rows: Rows, fraction: float | None) -> Array:
        """Each sample's score."""
        file = self.contents
        others = (*ROW_HEADINGS, *LABEL_HEADINGS, UNNAMED)
        heading = file.choose(self.column, "selector.column", others)
        named = file.rows_of_entries(heading, rows.size)
        self._check_labels(named, rows)
        if (places := places_of(rows.numbers, named)).min() < 0:
            raise ValueError(f"{file.path} has no score for row {rows.numbers[places.argmin()]}")
        return file.numbers(heading)[places]

    def _check_labels(self, named: Array, rows: Rows) -> None:
        """A file's own labels show whether it was made on this data, in this order."""
        file = self.contents
        if (heading := file.heading_among(LABEL_HEADINGS)) is None:
            return
        if len(labels := file.labels(heading, rows.class_names)) != len(named):
            raise ValueError(f"{file.path} has {len(labels):,} labels for {len(named):,} rows")
        places = places_of(named, rows.numbers)
        wrong = (places >= 0) & (labels != rows.labels[places])
        if rows.mislabelled is not None:
            wrong &= ~rows.mislabelled[places]
        if wrong.any():
            raise ValueError(
                f"{file.path} was made on other data, or in another order: {wrong.sum():,} of its "
                f"labels differ from the data's, first at row {named[wrong.argmax()]}"
            )


@dataclass(frozen=True)
class Indices(ReadsFile, name="indices"):
    """Keeps the rows that a file names, with the file's weights if it has any."""

    ranked: bool = False
    """Whether the file lists the most wanted row first, so that any fraction can take its start."""

    needs_file = True

    def uses_proxy(self) -> bool:
        return False

    def resolve_fraction(self, fraction: float | None) -> float | None:
        return super().resolve_fraction(fraction) if self.ranked else fraction

    def _values(self, rows: Rows, fraction: float | None) -> Array:
        """Each sample's entry in the file, or -1 if it has none."""
        file = self.contents
        asked = self.column or file.heading_among(ROW_HEADINGS)
        others = (*LABEL_HEADINGS, *_WEIGHT_HEADINGS, UNNAMED)
        heading = file.choose(asked, "selector.column", others)
        if file.columns[heading].dtype == bool:
            named = file.rows_of_entries(heading, rows.size)
            wanted = file.columns[heading]
        else:
            named = file.row_numbers(heading, rows.size)
            wanted = np.ones(len(named), bool)
        self._check_labels(named, rows)
        if not self.ranked and len(gone := np.setdiff1d(named[wanted], rows.numbers)):
            raise ValueError(
                f"{file.path} names row {gone[0]}, which is held out or thinned away, so its "
                "subset can't be trained on whole"
            )
        entries = places_of(rows.numbers, named)
        entries[~wanted[entries]] = -1
        self._count(entries, self.resolve_fraction(fraction))
        self._weights(len(named))
        return entries

    def _count(self, entries: Array, fraction: float | None) -> int:
        named = int((entries >= 0).sum())
        count = named if fraction is None else round(fraction * len(entries))
        if not 0 < count <= named or (count < named and not self.ranked):
            raise ValueError(
                f"{self.contents.path} names {named:,} of {len(entries):,} rows, but the fraction "
                f"asks for {count:,}; leave the fraction unset, or set selector.ranked=true to "
                "take the start of a longer ranking"
            )
        return count

    def _weights(self, count: int | None = None) -> Array | None:
        file = self.contents
        if (heading := file.heading_among(_WEIGHT_HEADINGS)) is None:
            return None
        weights = file.numbers(heading)
        if count not in (None, len(weights)) or weights.min() < 0 or not weights.any():
            raise ValueError(f"{file.path} needs a weight of 0 or more for each row, not all 0")
        return weights

    def select(self, signals: Signals, fraction: float | None, seed: int) -> Selection:
        entries, weights = self.values, self._weights()
        named = np.flatnonzero(entries >= 0)
        kept = named[np.argsort(entries[named])][: self._count(entries, fraction)]
        return Selection.of(kept, None if weights is None else weights[entries[kept]])


@dataclass(frozen=True)
class Scores(ReadsFile, BudgetSelector, name="scores"):
    """Keeps the highest, the lowest or the middle of the scores in a file."""

    keep: str = "high"

    needs_file = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("keep", self.keep, ("high", "low", "middle"))

    def uses_proxy(self) -> bool:
        return False

    def pick(self, group: Group, count: int) -> Array:
        scores = self.values[group.members]
        order = np.argsort(scores if self.keep == "low" else -scores, kind="stable")
        return middle(order, count) if self.keep == "middle" else order[:count]
