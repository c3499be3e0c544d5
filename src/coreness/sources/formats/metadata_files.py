"""Hugging Face's imagefolder: images with a metadata.csv or metadata.jsonl in each split."""

import json
import posixpath
from pathlib import Path
from typing import Any, NamedTuple

from coreness.sources.common_names import split_of
from coreness.sources.formats.records import (
    columns_of,
    file_splits,
    is_label_heading,
    read_records,
    unlisted_images,
)
from coreness.sources.formats.trees import Tree, file_of, folder_of
from coreness.sources.listing import NONE, Listing, Reading, some
from coreness.sources.table_text import read_headed, table_text

PATH = "file_name"
NAMES = ("metadata.csv", "metadata.jsonl")


class MetadataOrigin(NamedTuple):
    name: str
    """One of `NAMES`."""
    members: list[list[dict[str, Any]]]
    """Each entry's rows."""
    path: str
    labels: list[str]
    """The headings of the paths and of the labels."""
    in_class_folders: bool


def metadata_among(paths: list[str]) -> list[str]:
    return [name for name in paths if file_of(name) in NAMES]


def list_metadata(
    tree: Tree, files: list[str], images: Tree, reading: Reading, given: bool = False
) -> Listing | None:
    """None if the files are not such metadata, or list only some images of class folders.

    A file that was `given` as the source is read even then.
    """
    notes: list[str] = []
    path = reading.path_column or PATH
    records, names, splits = [], [], []
    for file, split in file_splits(files, reading, notes).items():
        own = _records(tree.root / file, tree.read(file), path)
        if not own or not all(isinstance(record.get(path), str) for record in own):
            return None
        start = folder_of(file) if images is tree else ""
        paths = (record[path].replace("\\", "/") for record in own)
        names += [posixpath.normpath(posixpath.join(start, name)) for name in paths]
        records += own
        splits += [split] * len(own)
    if 2 * sum(map(images.has, tried := names[:: -(-len(names) // 50)])) < len(tried):
        return None

    columns = columns_of(records)
    del columns[path]
    folders = [file_of(folder_of(name)[:-1]) for name in names]
    sorted_by_class = "" not in folders and len({own for own in folders if not split_of(own)}) > 1
    label = NONE if sorted_by_class and not any(map(is_label_heading, columns)) else None
    rows, labels = read_records(tree.root / files[0], columns, names, splits, reading, label, True)
    in_class_folders = all(
        f"/{label}/" in f"/{entry.name}" for entry in rows.entries for label in entry.labels
    ) and any(entry.labels for entry in rows.entries)
    if in_class_folders and not given and unlisted_images(tree.paths(), rows.entries):
        return None
    members = [[records[row] for row in own] for own in rows.members]
    name = NAMES[files[0].endswith(".jsonl")]
    return Listing(
        "imagefolder",
        images.store([entry.name for entry in rows.entries]),
        rows.entries,
        rows.columns,
        [f"The images are listed in {some(files)}.", *notes, *rows.notes],
        MetadataOrigin(name, members, path, labels, in_class_folders),
    )


def _records(source: Path, content: bytes, path: str) -> list[dict[str, Any]]:
    if source.suffix == ".csv":
        table = read_headed(source, content, [path]) if path.encode() in content[:4096] else None
        return [dict(zip(table.headings, row, strict=True)) for row in table.rows] if table else []
    records = []
    for number, line in enumerate(table_text(source, content).split("\n"), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"{source} line {number} is not JSON: {error.msg}") from None
    return records if all(isinstance(record, dict) for record in records) else []
