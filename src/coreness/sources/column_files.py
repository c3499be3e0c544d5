"""Other people's files of row numbers, scores or labels, as named columns. None is unpickled."""

import csv
import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, to_numpy
from coreness.foundation.checks import check_path
from coreness.sources.table_text import TABLE_SUFFIXES, table_text

ROW_HEADINGS = ("rows", "row", "indices", "index", "idx")
LABEL_HEADINGS = ("label", "labels", "target", "targets", "class")
UNNAMED = ""
"""The heading of the row numbers that pandas writes in front of a table."""

_SUFFIXES = (".npy", ".npz", ".json", ".pt", ".pth", *TABLE_SUFFIXES)


@dataclass(frozen=True)
class ColumnFile:
    path: Path
    digest: str
    """Of the very bytes that the columns were read from."""
    columns: dict[str, Array]

    def heading_among(self, headings: Sequence[str]) -> str | None:
        own = {heading.lower(): heading for heading in self.columns}
        return next((own[heading] for heading in headings if heading in own), None)

    def choose(self, asked: str | None, setting: str, apart_from: Sequence[str] = ()) -> str:
        """The heading that was asked for, or else the only one that could be meant."""
        offered = [heading for heading in self.columns if heading.lower() not in apart_from]
        if asked in self.columns or (asked is None and len(offered) == 1):
            return offered[0] if asked is None else asked
        raise ValueError(
            f"{setting} must name a column of {self.path}: {', '.join(map(repr, self.columns))}"
        )

    def numbers(self, heading: str) -> Array:
        try:
            values = self.columns[heading].astype(np.float64)
        except ValueError as error:
            raise ValueError(f"{self.path} must hold numbers: {error}") from None
        if not np.isfinite(values).all():
            raise ValueError(f"{self.path}: entry {np.isfinite(values).argmin()} is not finite")
        return values

    def whole_numbers(self, heading: str, limit: int, what: str) -> Array:
        values = self.numbers(heading)
        if len(wrong := values[(values % 1 != 0) | (values < 0) | (values >= limit)]):
            raise ValueError(
                f"{self.path} has {wrong[0]:.10g} as a {what}, but those are the whole numbers "
                f"from 0 to {limit - 1:,}"
            )
        return values.astype(np.int64)

    def row_numbers(self, heading: str, size: int) -> Array:
        rows = self.whole_numbers(heading, size, "row")
        if (times := np.bincount(rows)).max() > 1:
            raise ValueError(f"{self.path} names row {times.argmax()} more than once")
        return rows

    def rows_of_entries(self, heading: str, size: int) -> Array:
        """The row that each entry of a column is about: from a column of rows, or its own place."""
        count, place = len(self.columns[heading]), self.heading_among((*ROW_HEADINGS, UNNAMED))
        if place is not None and len(self.columns[place]) == count:
            return self.row_numbers(place, size)
        if count != size:
            raise ValueError(f"{self.path} has {count:,} entries, but the data has {size:,} rows")
        return np.arange(size)

    def labels(self, heading: str, class_names: list[str]) -> Array:
        """From the names of the classes, or from their numbers."""
        found, places = np.unique(self.columns[heading].astype(str), return_inverse=True)
        numbers = {name: number for number, name in enumerate(class_names)}
        unknown = [name for name in found.tolist() if name not in numbers]
        if not unknown:
            return np.array([numbers[name] for name in found])[places]
        if not _is_number(unknown[0]):
            raise ValueError(f"{self.path} has the label {unknown[0]!r}, which is no class")
        return self.whole_numbers(heading, len(class_names), "class")


def read_column_file(name: str, setting: str) -> ColumnFile:
    """An error calls the file's name `setting`."""
    path = Path(name).expanduser()
    check_path(path, f"{setting}: there is no file")
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(
            f"{setting} must end in one of {', '.join(_SUFFIXES)}; save the values of {path} with "
            "numpy.save, since Python objects are never loaded"
        )
    return _parsed(path, path.read_bytes())


@lru_cache(maxsize=8)  # every job of a sweep reads the file
def _parsed(path: Path, content: bytes) -> ColumnFile:
    try:
        held = _contents(path, content)
        named = held if isinstance(held, dict) else {"values": held}
        arrays = {str(name): to_numpy(values) for name, values in named.items()}
    except (ValueError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read as numbers or text: {error}") from None
    columns = {
        name: values.ravel()
        for name, values in arrays.items()
        if values.ndim and values.size and values.size in values.shape
        if values.dtype.kind in "biufU"
    }
    if not columns:
        raise ValueError(f"{path} holds no list of numbers or text, with one value for each entry")
    return ColumnFile(path, hashlib.sha256(content).hexdigest()[:16], columns)


def _contents(path: Path, content: bytes) -> Any:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return _text_columns(table_text(path, content))
    if suffix == ".json":
        return json.loads(content)
    if suffix in (".npy", ".npz"):
        held = np.load(io.BytesIO(content))
        return held if isinstance(held, np.ndarray) else dict(held)
    import torch

    try:
        return torch.load(io.BytesIO(content), "cpu", weights_only=True)
    except Exception:  # a damaged or refused pickle fails in a dozen ways
        raise ValueError("it holds more than tensors; save the values with numpy.save") from None


def _text_columns(text: str) -> Any:
    """The first line is a header unless it is all numbers. One line of numbers is one column."""
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        raise ValueError("it is empty")
    if delimiter := next((mark for mark in ",;\t" if mark in lines[0]), None):
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
    else:
        rows = [line.split() if " " in lines[0].strip() else [line.strip()] for line in lines]
    headed = not all(map(_is_number, rows[0]))
    if not headed and len(rows) == 1:
        return rows[0]
    if uneven := [row for row in rows if len(row) != len(rows[0])]:
        raise ValueError(f"the line {' '.join(uneven[0])!r} doesn't have {len(rows[0])} cells")
    headings = rows.pop(0) if headed else [f"column{n + 1}" for n in range(len(rows[0]))]
    return dict(zip(headings, zip(*rows, strict=True), strict=False))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def places_of(rows: Array, among: Array) -> Array:
    """The position of each row in `among`, or -1 for one that isn't there."""
    places = np.full(max(rows.max(), among.max()) + 1, -1)
    places[among] = np.arange(len(among))
    return places[rows]
