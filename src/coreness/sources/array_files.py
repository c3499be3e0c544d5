"""Embeddings and their labels from NumPy files, mapped into memory and never unpickled."""

import json
import struct
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, as_rows
from coreness.sources.columns import read_columns
from coreness.sources.headings import LABEL_HEADINGS
from coreness.sources.listing import NONE, Entry, Reading
from coreness.sources.table_text import read_headed, table_text
from coreness.storage.files import check_format

ARRAY_SUFFIXES = (".npy", ".npz")
FORMAT_ARRAY, FORMAT = "coreness_format", 1
"""The version of a file of features that coreness wrote, and the array that holds it."""
SEVERAL_ARRAY = "labels_are_json_lists"

_FEATURES = ("features", "embeddings", "x")
_LABELS = ("labels", "label", "targets", "y")
_EXTRAS: dict[str, tuple[str, ...]] = {"split": ("split", "splits"), "group": ("group", "groups")}


def read_embeddings(path: Path, reading: Reading) -> tuple[Array, list[Entry], list[str]]:
    """The features, an entry for each row that is named by its number, and notes."""
    if _holds(path, (FORMAT_ARRAY,)):
        check_format(path, _read_array(path, (FORMAT_ARRAY,)).item(), FORMAT)
    features = as_rows(_read_array(path, _FEATURES), str(path))
    count, source, lines = len(features), reading.labels or path, None
    columns: dict[str, list[Any]] = {}
    if source.suffix.lower() not in ARRAY_SUFFIXES:
        columns, lines = _text_columns(source, count, reading)
    elif reading.labels or _holds(path, _LABELS):
        columns["label"] = _labels(_read_array(source, _LABELS), source, reading.needs_labels)
        if _holds(source, (SEVERAL_ARRAY,)):
            columns["label"] = [json.loads(cell) for cell in columns["label"]]
    elif reading.needs_labels:
        raise ValueError(
            f"{path} holds no labels; name a file of them (--labels), or put an array named "
            "labels beside the features in a .npz"
        )
    for role, names in _EXTRAS.items():
        chosen = getattr(reading, f"{role}_column")
        names = names if chosen in (None, NONE) else (chosen.lower(),)
        if _holds(path, names) and role not in columns:
            columns[chosen or role] = _cells(_read_array(path, names).ravel())
    for heading, cells in columns.items():
        if len(cells) != count:
            what = "labels" if lines or heading == "label" else f"values of {heading}"
            raise ValueError(
                f"{source} has {len(cells):,} {what} for {count:,} embeddings; "
                "give one each, in a table under the heading label"
            )
    if not lines and not reading.label_separator:
        reading = replace(reading, label_separator=NONE)
    rows = list(zip(*columns.values(), strict=True)) or [()] * count
    found = read_columns(
        source, list(columns), rows, reading, list(map(str, range(count))), None, lines
    )
    return features, found.entries, found.notes if len(columns) > 1 else []


def _text_columns(
    path: Path, count: int, reading: Reading
) -> tuple[dict[str, list[Any]], list[int] | None]:
    """A table's columns and lines, or else one label per line."""
    content = path.read_bytes()
    wanted = reading.label_column.split(",") if reading.label_column else LABEL_HEADINGS
    if table := read_headed(path, content, wanted):
        places = enumerate(table.headings)
        return {heading: [row[at] for row in table.rows] for at, heading in places}, table.lines
    labels = [line.strip() for line in table_text(path, content).splitlines()]
    return {"label": labels if len(labels) == count else list(filter(None, labels))}, None


def _labels(values: Array, source: Path, needed: bool) -> list[Any]:
    """Where labels may be missing, -1 means none, as in scikit-learn."""
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim == 2 and values.dtype.kind in "buif" and np.isin(values, (0, 1)).all():
        return [np.flatnonzero(row).tolist() for row in values]
    if values.ndim != 1:
        raise ValueError(
            f"{source} has labels of shape {values.shape}; give one for each embedding, or a row "
            "of 0 and 1 with a column for each class"
        )
    cells = _cells(values)
    if not needed and set(cells) != {-1, 1}:
        return [None if cell == -1 else cell for cell in cells]
    return cells


def _cells(values: Array) -> list[Any]:
    return (np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values).tolist()


def _holds(path: Path, names: tuple[str, ...]) -> bool:
    if path.suffix.lower() != ".npz":
        return False
    with zipfile.ZipFile(path) as archive:  # its features have been read, so it is whole
        return any(name.removesuffix(".npy").lower() in names for name in archive.namelist())


def _read_array(path: Path, names: tuple[str, ...]) -> Array:
    try:
        if path.suffix.lower() == ".npy":
            return np.lib.format.open_memmap(path, "c")  # writable for torch; the file is not
        with zipfile.ZipFile(path) as archive:
            held = {info.filename.removesuffix(".npy").lower(): info for info in archive.infolist()}
            known = [*names, *(held if len(held) == 1 else ())]
            if name := next((name for name in known if name in held), None):
                return _member(path, archive, held[name])
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{path} is not a whole array of numbers or text ({error}); "
            "save text with .astype(str), since Python objects are never loaded"
        ) from None
    raise ValueError(f"{path} needs an array named {' or '.join(names)}; it has {', '.join(held)}")


def _member(path: Path, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Array:
    """np.load reads an archive's arrays whole, though an uncompressed one can be mapped."""
    with archive.open(info) as member:
        if info.compress_type == zipfile.ZIP_STORED and np.lib.format.read_magic(member) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
            if dtype.kind in "buif":
                with path.open("rb") as file:
                    file.seek(info.header_offset + 26)  # the lengths of the name and the extras
                    start = info.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
                order = "F" if fortran else "C"
                return np.memmap(path, dtype, "c", start + member.tell(), shape, order)  # type: ignore[call-overload]
        member.seek(0)
        return np.lib.format.read_array(member)
