"""What a dataset is, before and after it is loaded."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from coreness.datasets.alterations import confused, flipped, from_file, thinned
from coreness.datasets.confusions import CONFUSIONS
from coreness.foundation.arrays import Array
from coreness.foundation.checks import check_choice, check_range, check_whole
from coreness.foundation.registry import Component, Registry
from coreness.sources.column_files import ColumnFile, read_column_file
from coreness.sources.splits import Data, Domain
from coreness.storage.cache import Cache
from coreness.storage.keys import unless_default

DATASETS: Registry[Dataset] = Registry("dataset", "coreness.datasets")

ALTERATIONS = ("flipped", "noise", "noise_seed", "noisy_labels", "noisy_column", "imbalance")
"""The settings that put flaws into the training set. They are in no key while they are unset."""


@dataclass(frozen=True)
class Outline:
    domain: Domain
    train: int
    test: int
    fingerprint: str = "*"


@dataclass(frozen=True)
class Dataset(Component, ABC):
    """Where images come from. `class X(Dataset, name="x")` makes it available as `x`."""

    validation: float = 0.0
    """Hold out this share of each training class, and score on it instead of the test split."""
    flipped: float = 0.0
    """Give this share of the training samples another class's label, to test a selector."""
    imbalance: float = 1.0
    """Thin the training classes geometrically, until the first is this many times the last."""
    noise: str = field(default="symmetric", kw_only=True)
    """Where a flipped label goes: symmetric (any class), asymmetric (a like one), or next."""
    noise_seed: int = field(default=0, kw_only=True)
    noisy_labels: str | None = field(default=None, kw_only=True)
    """A file with a label for each training sample, in place of its own."""
    noisy_column: str | None = field(default=None, kw_only=True)

    registry = DATASETS
    redistributable: ClassVar[bool] = False
    """Whether its licence allows publishing figures that show its images."""

    def __post_init__(self) -> None:
        check_range("dataset.validation", self.validation, "[0, 1)")
        check_range("dataset.flipped", self.flipped, "[0, 1)")
        check_range("dataset.imbalance", self.imbalance, "[1, inf)")
        check_choice("dataset.noise", self.noise, ("symmetric", "asymmetric", "next"))
        check_whole("dataset.noise_seed", self.noise_seed, 0)
        if self.noisy_labels is not None and self.flipped:
            raise ValueError("set dataset.flipped or dataset.noisy_labels, but not both")
        if self.noisy_labels is None and self.noisy_column is not None:
            raise ValueError("dataset.noisy_column needs dataset.noisy_labels=FILE")

    @cached_property
    def _label_file(self) -> ColumnFile:
        return read_column_file(str(self.noisy_labels), "dataset.noisy_labels")

    @property
    def alterations(self) -> dict[str, Any]:
        unused = () if self.flipped else ("noise", "noise_seed")
        found = unless_default(self, *(name for name in ALTERATIONS if name not in unused))
        return found | ({"noisy_labels": self._label_file.digest} if self.noisy_labels else {})

    def settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in asdict(self).items() if k not in ALTERATIONS}
        return {"name": self.name, **settings, **self.alterations}

    def outline(self) -> Outline | None:
        """For a fixed set, what is known before it is downloaded."""
        return None

    @abstractmethod
    def read(self, root: Path, cache: Cache) -> Data:
        """The samples, which `from_arrays` can build. `root` is the folder in CORENESS_DATA."""

    def load(self, root: Path, cache: Cache) -> Data:
        data = self.read(root, cache)
        if not isinstance(data, Data):
            raise ValueError(
                f"the dataset {self.name} is faulty: its `read` returned {type(data).__name__}; "
                "pass the arrays to coreness.datasets.from_arrays"
            )
        data = self._numbered(data)
        if self.validation:
            data = data.holding_out(self.validation)
        if self.imbalance > 1:
            data = replace(data, train=data.train.take(thinned(data.train.labels, self.imbalance)))
        if self.flipped or self.noisy_labels:
            labels = self._noisy(data)
            if len(lost := np.setdiff1d(data.train.labels, labels)):
                raise ValueError(f"the noise leaves {data.class_names[lost[0]]!r} with no sample")
            wrong = labels != data.train.labels
            data = replace(data, train=replace(data.train, labels=labels), mislabelled=wrong)
        return data

    def _numbered(self, data: Data) -> Data:
        """With each sample's row in the input, so that a file still fits once some are cut."""
        train = data.train
        if train.rows is None:
            if self.validation or self.imbalance > 1:
                train = replace(train, rows=np.arange(len(train)))
            return replace(data, train=train, input_rows=len(train))
        comes_first = train.rows.max() == len(train) - 1
        held_out = () if comes_first or data.test.rows is None else data.test.rows
        return replace(data, input_rows=int(np.append(train.rows, held_out).max()) + 1)

    def _noisy(self, data: Data) -> Array:
        labels, names = data.train.labels, data.class_names
        if self.noisy_labels:
            return from_file(self._label_file, self.noisy_column, data)
        if self.noise == "symmetric" or len(names) < 2:
            return flipped(labels, self.flipped, data.domain.classes, self.noise_seed)
        pairs = dict(zip(names, [*names[1:], names[0]], strict=True))
        if self.noise == "asymmetric":
            pairs = CONFUSIONS.get(self.name, {})
            if not pairs or not {*pairs, *pairs.values()} <= {*names}:
                raise ValueError(
                    f"dataset.noise=asymmetric knows only the classes of {', '.join(CONFUSIONS)}, "
                    "by their official names; dataset.noise=next works on any"
                )
        targets = {names.index(source): names.index(target) for source, target in pairs.items()}
        return confused(labels, self.flipped, targets, self.noise_seed)
