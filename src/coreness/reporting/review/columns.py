"""What the report knows of every sample, as one list for each fact."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.curation.review import Review
from coreness.foundation.arrays import Array
from coreness.reporting.review.layout import map_points
from coreness.storage.files import valid_text

NEIGHBOURS = 8
_FULL_ROWS = 200_000
"""A larger set has fewer neighbours for each row, to keep the page small."""


@dataclass(frozen=True)
class Columns:
    """Lists are by row, unless they say otherwise. A number is -1 where a row has none."""

    names: list[str] | None
    ids: list[str]
    classes: list[str]
    """The names of the numbers in `label`. The training classes come first."""
    label: list[int]
    several: dict[int, list[str]]
    """Every label of the rows that have more than one."""
    groups: list[str] | None
    splits: list[str]
    """The names of the numbers in `split`, of which 0 is for training."""
    split: list[int]
    reasons: list[str]
    """The words for the numbers in `reason`."""
    reason: list[int]
    kept: list[int]
    coreness: list[int]
    rank: list[int]
    x: list[int]
    y: list[int]
    neighbours: list[int]
    """The same number of rows for each row, one row's after another's."""
    sizes: dict[str, list[int]] | None
    """The width, the height and the bytes, for images."""


def columns_of(review: Review) -> Columns:
    samples, positions = review.samples, review.samples.rows
    size = len(samples.labels)

    def by_row(values: Array) -> list[int]:
        column = np.full((size, *values.shape[1:]), -1)
        column[positions[: len(values)]] = values
        return column.ravel().tolist()

    labels = [None if label is None else str(label) for label in samples.labels]
    classes, label = _numbered(labels, samples.data.class_names)
    splits, split = _numbered(_splits(review), ["train"])
    reasons, reason = _numbered(review.reasons, [])
    near = review.neighbours[:, : min(NEIGHBOURS, max(2, NEIGHBOURS * _FULL_ROWS // size))]
    points, marks = map_points(review), samples.marks
    sets = enumerate(samples.label_sets or [])
    return Columns(
        names=samples.names and texts(samples.names),
        ids=review.ids,
        classes=classes,
        label=label,
        several={row: texts(list(map(str, own))) for row, own in sets if len(own) > 1},
        groups=texts(group or "" for group in samples.groups) if samples.groups else None,
        splits=splits,
        split=split,
        reasons=reasons,
        reason=reason,
        kept=review.kept.astype(int).tolist(),
        coreness=by_row(review.hierarchy.coreness),
        rank=by_row(review.hierarchy.rank),
        x=by_row(points[:, 0]),
        y=by_row(points[:, 1]),
        neighbours=by_row(np.where(near < 0, -1, positions[near])),
        sizes=None
        if marks is None
        else {n: marks[n].tolist() for n in ("width", "height", "bytes")},
    )


def texts(values: Iterable[str]) -> list[str]:
    """As the CSV files spell them."""
    return [value if value.isascii() else valid_text(value) for value in values]


def _splits(review: Review) -> list[str]:
    held_out, listing = review.samples.held_out.tolist(), review.samples.listing
    given = [entry.split for entry in listing.entries] if listing else ["train"] * len(held_out)
    return [
        "train" if not held else "held out" if split == "train" else split
        for split, held in zip(given, held_out, strict=True)
    ]


def _numbered(values: Sequence[Any], first: Sequence[str]) -> tuple[list[str], list[int]]:
    distinct = [value for value in dict.fromkeys([*first, *values]) if value is not None]
    numbers: dict[Hashable, int] = {value: number for number, value in enumerate(distinct)}
    return texts(distinct), [numbers.get(value, -1) for value in values]
