"""What the formats share that give each image a record of fields, in files named after splits."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coreness.sources.columns import Rows, read_columns
from coreness.sources.common_names import is_image, says_unlabelled, split_and_rest
from coreness.sources.headings import LABEL_HEADINGS, RARER_LABEL_HEADINGS, plain
from coreness.sources.listing import Entry, Reading, some

NO_OBJECTS = "(no objects)"
"""The label of an image whose annotations say that it shows no object."""


def split_in(path: str) -> str | None:
    """The split that a file's name mentions, or else the nearest of its folders."""
    return next(filter(None, (split_and_rest(p)[0] for p in reversed(path.split("/")))), None)


def file_splits(files: Sequence[str], reading: Reading, notes: list[str]) -> dict[str, str]:
    """The split of each file that is to be read. Files that share one split are for training."""
    found = {file: split_in(file) for file in files}
    if len(set(found.values())) == 1:
        return dict.fromkeys(files, "train")
    others = [
        file
        for file, split in found.items()
        if split is None and (reading.needs_labels or not says_unlabelled(file))
    ]
    if others and "train" in found.values():
        notes.append(f"Left out: files that are not for train, val or test: {some(others)}.")
        for file in others:
            del found[file]
    return {file: split or "train" for file, split in found.items()}


def unlisted_images(paths: Iterable[str], entries: Iterable[Entry]) -> list[str]:
    return sorted(set(filter(is_image, paths)).difference(entry.name for entry in entries))


def is_label_heading(heading: str) -> bool:
    """Also for a field within another, as in "objects.category"."""
    return plain(heading.rpartition(".")[2]) in (*LABEL_HEADINGS, *RARER_LABEL_HEADINGS)


def columns_of(records: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """A column for each field, and for each field within a field or within a list of them."""
    flat = [dict(_fields(record)) for record in records]
    headings = dict.fromkeys(heading for fields in flat for heading in fields)
    return {heading: [fields.get(heading) for fields in flat] for heading in headings}


def _fields(record: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, list) and value and all(isinstance(own, dict) for own in value):
            value = {inner: [own.get(inner) for own in value] for inner in value[0]}
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", own) for inner, own in value.items())
        else:
            yield key, value


def as_cell(value: Any) -> Any:
    """A value as text, since labels and groups are text everywhere. A flat list stays a list."""
    if isinstance(value, list) and not any(isinstance(own, list | dict) for own in value):
        return [str(own) for own in value if own is not None]
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return "" if value is None or value != value else str(value)


def read_records(
    source: Path,
    columns: Mapping[str, Sequence[Any]],
    names: Sequence[str],
    splits: Sequence[str],
    reading: Reading,
    label: str | None = None,
    are_paths: bool = False,
) -> tuple[Rows, list[str]]:
    """The entries, and the headings of their labels.

    Args:
        source: For messages.
        columns: A cell for each record.
        names: Each record's image.
        splits: Each record's split by its file. A column can hold out more.
        reading: The user's choice of columns.
        label: The labels' column, unless the user names another.
        are_paths: Whether the names' folders may be classes, and equal names are one image.
    """
    if not names:
        raise ValueError(f"{source} lists no image")
    if not columns and reading.needs_labels and not (are_paths or reading.label_pattern):
        raise ValueError(f"{source} has images, but no column that could hold their labels")
    if label is None and not any(plain(heading) in LABEL_HEADINGS for heading in columns):
        nested = [own for own in columns if "." in own and is_label_heading(own)]
        label = nested[0] if len(nested) == 1 else None
    if label and not (reading.label_column or reading.label_pattern):
        reading = replace(reading, label_column=label)
    cells = zip(*(map(as_cell, own) for own in columns.values()), strict=True)
    shown = names if are_paths or reading.label_pattern else list(map(str, range(len(names))))
    rows = read_columns(source, list(columns), list(cells) or [()] * len(names), reading, shown)
    labels = [heading for heading in columns if heading not in rows.columns]
    # An empty list of objects is an answer, and a missing label is none.
    listed = columns[labels[0]] if labels and "." in labels[0] else [None] * len(names)
    entries = [
        Entry(
            names[first],
            entry.labels or ((NO_OBJECTS,) if listed[first] == [] else ()),
            entry.split if splits[first] == "train" else splits[first],
            entry.group,
        )
        for entry, (first, *_) in zip(rows.entries, rows.members, strict=True)
    ]
    text = {
        heading: [json.dumps(cell) if isinstance(cell, list) else cell for cell in own]
        for heading, own in rows.columns.items()
    }
    return rows._replace(entries=entries, columns=text), labels
