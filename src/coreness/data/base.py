"""What a dataset is, before and after it is loaded."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from coreness.algorithms.arrays import Array, group_members
from coreness.cache import Cache
from coreness.checks import check_range
from coreness.data.alterations import flipped, thinned
from coreness.data.files import ImageFiles
from coreness.storage import digest, unless_default

DATASETS: dict[str, type["Dataset"]] = {}
HELD_OUT_SHARE = 0.2
"""Of each class, where a user's input sets nothing aside."""


@dataclass(frozen=True)
class Domain:
    """What a model and its augmentation need to know about the images."""

    shape: tuple[int, int, int]
    """Height, width, channels."""
    classes: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    mirror: bool = True
    """Whether a mirror image keeps its label."""

    @property
    def embedded(self) -> bool:
        """Whether the samples are embeddings, which count as images of one pixel."""
        return self.shape[:2] == (1, 1)


@dataclass(frozen=True)
class Split:
    images: Array | ImageFiles
    """Bytes of shape (n, height, width, channels), in memory or read from files on demand."""
    labels: Array
    rows: Array | None = None
    """For a user's own input, each sample's row in it."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: Array) -> "Split":
        rows = None if self.rows is None else self.rows[indices]
        if isinstance(self.images, ImageFiles):
            return Split(self.images.take(indices), self.labels[indices], rows)
        return Split(self.images[indices], self.labels[indices], rows)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any pixel or label, and with nothing else."""
        content = hashlib.sha256(self.labels.astype("<i8").tobytes())
        streamed = isinstance(self.images, ImageFiles)
        content.update(np.ascontiguousarray(self.images.digests if streamed else self.images).data)  # type: ignore[union-attr]
        return digest([content.hexdigest(), self.images.shape])


@dataclass(frozen=True)
class Data:
    train: Split
    test: Split
    class_names: list[str]
    domain: Domain
    mislabelled: Array | None = None
    """Which training labels were flipped on purpose. No selector is told."""

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.train.fingerprint, self.test.fingerprint])[:8]

    def holding_out(self, share: float) -> "Data":
        """With that share of each training class in place of the test split."""
        train, test = hold_out(self.train.labels, share, 0)
        return replace(self, train=self.train.take(train), test=self.train.take(test))


def hold_out(labels: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The positions that stay, and those held out. Every class keeps at least one."""
    rng = np.random.default_rng(seed)
    held = np.zeros(len(labels), bool)
    for members in group_members(labels):
        count = min(round(share * len(members)), len(members) - 1)
        held[rng.choice(members, count, replace=False)] = True
    if not held.any():
        raise ValueError(f"the classes are too small: {share:g} of each holds out no image")
    return np.flatnonzero(~held), np.flatnonzero(held)


@dataclass(frozen=True)
class Outline:
    domain: Domain
    train: int
    test: int
    fingerprint: str = "*"


@dataclass(frozen=True)
class Dataset(ABC):
    """Where images come from. `class X(Dataset, name="x")` makes it available as `x`."""

    validation: float = 0.0
    """Hold out this share of each training class, and score on it instead of the test split."""
    flipped: float = 0.0
    """Give this share of the training samples another class's label, to test a selector."""
    imbalance: float = 1.0
    """Thin the training classes geometrically, until the first is this many times the last."""

    name: ClassVar[str]
    redistributable: ClassVar[bool] = False
    """Whether its licence allows publishing figures that show its images."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            cls.name = name
            DATASETS[name] = cls

    def __post_init__(self) -> None:
        check_range("dataset.validation", self.validation, "[0, 1)")
        check_range("dataset.flipped", self.flipped, "[0, 1)")
        check_range("dataset.imbalance", self.imbalance, "[1, inf)")

    @property
    def alterations(self) -> dict[str, Any]:
        return unless_default(self, "flipped", "imbalance")

    def settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in asdict(self).items() if k not in ("flipped", "imbalance")}
        return {"name": self.name, **settings, **self.alterations}

    def outline(self) -> Outline | None:
        """For a fixed set, what is known before it is downloaded."""
        return None

    @abstractmethod
    def read(self, root: Path, cache: Cache) -> Data: ...

    def load(self, root: Path, cache: Cache) -> Data:
        data = self.read(root, cache)
        if self.validation:
            data = data.holding_out(self.validation)
        if self.imbalance > 1:
            data = replace(data, train=data.train.take(thinned(data.train.labels, self.imbalance)))
        if self.flipped:
            labels = flipped(data.train.labels, self.flipped, data.domain.classes)
            wrong = labels != data.train.labels
            data = replace(data, train=replace(data.train, labels=labels), mislabelled=wrong)
        return data
