"""Flaws put into a training set on purpose. They don't change with a run's seed."""

import numpy as np

from coreness.foundation.arrays import Array, group_members
from coreness.sources.column_files import ROW_HEADINGS, UNNAMED, ColumnFile
from coreness.sources.splits import Data

_CHANCE_DEVIATIONS = 4


def flipped(labels: Array, share: float, classes: int, seed: int = 0) -> Array:
    """The labels, with that share of them moved to another class at random."""
    if classes < 2:
        raise ValueError("dataset.flipped needs two classes or more")
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(labels), round(share * len(labels)), replace=False)
    labels = labels.copy()
    labels[chosen] = (labels[chosen] + rng.integers(1, classes, len(chosen))) % classes
    return labels


def confused(labels: Array, share: float, targets: dict[int, int], seed: int) -> Array:
    """The labels, with that share of each class in `targets` moved to its target."""
    rng, noisy = np.random.default_rng(seed), labels.copy()
    for source, target in sorted(targets.items()):
        members = np.flatnonzero(labels == source)
        noisy[rng.choice(members, round(share * len(members)), replace=False)] = target
    return noisy


def from_file(file: ColumnFile, column: str | None, data: Data) -> Array:
    """The file's label for each training sample."""
    heading = file.choose(column, "dataset.noisy_column", (*ROW_HEADINGS, UNNAMED))
    train, size = data.train, data.input_rows or len(data.train)
    given = np.full(size, -1)
    given[file.rows_of_entries(heading, size)] = file.labels(heading, data.class_names)
    rows = np.arange(size) if train.rows is None else train.rows
    if (labels := given[rows]).min() < 0:
        raise ValueError(f"{file.path} has no label for row {rows[labels.argmin()]}")
    counts = np.bincount(labels, minlength=len(data.class_names))
    chance = counts @ data.class_sizes / len(train) ** 2
    margin = _CHANCE_DEVIATIONS * np.sqrt(chance * (1 - chance) / len(train))
    if (agreement := (labels == train.labels).mean()) < min(chance + margin, (1 + chance) / 2):
        raise ValueError(
            f"only {agreement:.0%} of the labels in {file.path} are the true ones, where chance "
            f"gives {chance:.0%}; its rows or its classes are in another order than the data's"
        )
    return labels


def thinned(labels: Array, ratio: float) -> Array:
    """The positions left if the first class stays whole, and the last keeps one in `ratio`."""
    rng, classes = np.random.default_rng(0), group_members(labels)
    kept = [
        rng.choice(members, max(1, round(share * len(members))), replace=False)
        for members, share in zip(classes, np.geomspace(1, 1 / ratio, len(classes)), strict=True)
    ]
    return np.sort(np.concatenate(kept))
