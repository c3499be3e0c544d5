"""Labelled images as a training split and a held-out split."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coreness.foundation.arrays import Array, group_members
from coreness.sources.image_files import ImageFiles
from coreness.storage.keys import digest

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
    groups: Array | None = None
    """If the input has groups, a number that the samples of one group share, in either split."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: Array) -> Split:
        rows, groups = (None if own is None else own[indices] for own in (self.rows, self.groups))
        if isinstance(self.images, ImageFiles):
            return Split(self.images.take(indices), self.labels[indices], rows, groups)
        return Split(self.images[indices], self.labels[indices], rows, groups)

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
    title: str | None = None
    """For a user's own data or a benchmark's unofficial copy, what tables call it."""
    input_rows: int | None = None
    """If the training split has `rows`, how many rows they are counted among."""

    @property
    def class_sizes(self) -> Array:
        return np.bincount(self.train.labels, minlength=len(self.class_names))

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.train.fingerprint, self.test.fingerprint])[:8]

    def holding_out(self, share: float) -> Data:
        """With that share of each training class in place of the test split."""
        train, test = hold_out(self.train.labels, share, 0, self.train.groups)
        return replace(self, train=self.train.take(train), test=self.train.take(test))


def hold_out(
    labels: Array, share: float, seed: int, groups: Array | None = None
) -> tuple[Array, Array]:
    """The positions that stay, and those held out. No group is cut, and no class is emptied."""
    rng = np.random.default_rng(seed)
    if groups is not None and len(np.unique(groups)) < len(groups):
        held = _whole_groups(labels, share, np.unique(groups, return_inverse=True)[1], rng)
        return np.flatnonzero(~held), np.flatnonzero(held)
    held = np.zeros(len(labels), bool)
    for members in group_members(labels):
        count = min(round(share * len(members)), len(members) - 1)
        held[rng.choice(members, count, replace=False)] = True
    if not held.any():
        raise ValueError(f"the classes are too small: {share:g} of each holds out no image")
    return np.flatnonzero(~held), np.flatnonzero(held)


def _whole_groups(labels: Array, share: float, groups: Array, rng: np.random.Generator) -> Array:
    """In a random order, take each group that brings its classes nearer to their shares."""
    sizes, members = np.bincount(labels), group_members(groups)
    taken, held = np.zeros_like(sizes), np.zeros(len(labels), bool)
    possible = []
    for group in rng.permutation(len(members)):
        classes, counts = np.unique(labels[members[group]], return_counts=True)
        if (taken[classes] + counts < sizes[classes]).all():
            possible.append(members[group])
            short = share * sizes[classes] - taken[classes]
            if ((short**2 - (short - counts) ** 2) / sizes[classes]).sum() > 0:
                taken[classes] += counts
                held[members[group]] = True
    if not possible:
        raise ValueError(
            "no group can be held out, as each holds all of some class; if they aren't groups of "
            "related images, pass --group-column none (group_column=none)"
        )
    if not held.any():  # every group is more than twice the share
        held[min(possible, key=len)] = True
    return held


def is_imbalanced(class_sizes: Array | list[int]) -> bool:
    """Whether keeping equally many of each class differs enough from a plain draw to matter."""
    return bool(np.max(class_sizes) > 1.5 * np.min(class_sizes))
