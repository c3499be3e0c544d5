"""Image sets in Parquet, as Hugging Face's datasets library writes them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coreness.sources.columns import read_columns
from coreness.sources.common_names import split_and_rest
from coreness.sources.formats.parquet_store import ParquetImages, batch_rows, open_parquet
from coreness.sources.formats.records import (
    as_cell,
    columns_of,
    file_splits,
    is_label_heading,
    read_records,
)
from coreness.sources.formats.trees import Tree, folder_of
from coreness.sources.headings import LABEL_HEADINGS, PATH_HEADINGS, plain
from coreness.sources.listing import Listing, Reading, some
from coreness.sources.stores import Files

METADATA_KEY = b"huggingface"


class ParquetOrigin(NamedTuple):
    root: Path
    members: list[list[tuple[str, int]]]
    """Each entry's rows, as a file from `root` and a row in it."""
    images: str
    """The heading of the images, or of their paths."""
    labels: list[str]
    embedded: bool
    """Whether the files hold images, and not a column of plain paths."""


def class_labels(description: Any, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each ClassLabel among Hugging Face's features, under a heading such as "objects.category"."""
    if isinstance(description, list):
        for inner in description:
            yield from class_labels(inner, path)
    elif isinstance(description, dict):
        if description.get("_type") == "ClassLabel":
            yield path, description
        elif "_type" in description:
            yield from class_labels(description.get("feature"), path)
        else:
            for key, inner in description.items():
                yield from class_labels(inner, f"{path}.{key}" if path else key)


def described(schema: Any) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Hugging Face's description of a file, and the ClassLabels within that by heading."""
    whole = json.loads((schema.metadata or {}).get(METADATA_KEY, b"{}"))
    return whole, dict(class_labels(whole.get("info", {}).get("features")))


def list_parquet(root: Path, files: list[str], source: Path, reading: Reading) -> Listing | None:
    """None if no file has a column of images."""
    notes: list[str] = []
    found = {file: _image_column(root / file, reading) for file in files}
    if not (files := [file for file in files if found[file]]):
        return None
    if others := [file for file in found if not found[file]]:
        notes.append(f"Left out: Parquet files with no images: {some(others)}.")
    sets = {
        "/".join(part for part in folder_of(file).split("/") if not split_and_rest(part)[0]).strip(
            "/"
        )
        for file in files
    }
    if len(sets) > 1 or len({found[file] for file in files}) > 1:
        raise ValueError(
            f"{source} holds several sets; give one of them as the source: "
            + some(sorted(own or "." for own in sets) if len(sets) > 1 else files)
        )
    column, splits = found[files[0]] or "", file_splits(files, reading, notes)
    names: list[str] = []
    members, places, outside = [], [], []
    columns: dict[str, list[Any]] = {}
    for number, file in enumerate(splits):
        parquet = open_parquet(root / file)
        own, named, unread = _columns(parquet, column, reading)
        count, paths = parquet.metadata.num_rows, _stored_paths(parquet, column)
        for heading in {**columns, **own}:
            columns.setdefault(heading, [None] * len(names)).extend(
                own.get(heading, [None] * count)
            )
        names += [f"{file}/{row}/{path}".rstrip("/") for row, path in enumerate(paths)]
        members += [(file, row) for row in range(count)]
        outside += paths if _may_lack_bytes(parquet, column) else [""] * count
        for at, group in enumerate(map(parquet.metadata.row_group, range(parquet.num_row_groups))):
            size = batch_rows(group)
            places += [(number, at, size, row) for row in range(group.num_rows)]
    usual = any(plain(heading) in LABEL_HEADINGS for heading in columns)
    label = named[0] if len(named) == 1 and not usual else None
    if len(named) > 1 and not (usual or reading.label_column or reading.label_pattern):
        raise ValueError(f"{source} has the labels {some(named)}; choose with --label-column")
    rows, labels = read_records(
        source, columns, names, [splits[file] for file, _ in members], reading, label
    )
    store = ParquetImages(
        source,
        names,
        [root / file for file in splits],
        column,
        np.array(places),
        Files(reading.images or root, outside),
    )
    notes = [f"The images are in the column {column}.", *notes, *rows.notes]
    notes += [f"Columns that are not read: {some(unread)}."] if unread else []
    origin = ParquetOrigin(root, [[member] for member in members], column, labels, True)
    return Listing("parquet", store, rows.entries, rows.columns, notes, origin)


def list_parquet_table(path: Path, images: Tree, reading: Reading) -> Listing:
    """A table whose cells name image files."""
    columns, named, _ = _columns(open_parquet(path), "", reading)
    if len(named) == 1 and not (reading.label_column or reading.label_pattern):
        reading = replace(reading, label_column=named[0])
    cells = list(zip(*(map(as_cell, own) for own in columns.values()), strict=True))
    rows = read_columns(path, list(columns), cells, reading, finder=images.finder())
    column = list(columns)[rows.path_place or 0]
    labels = [heading for heading in columns if heading not in (*rows.columns, column)]
    members = [[(path.name, row) for row in own] for own in rows.members]
    origin = ParquetOrigin(path.parent, members, column, labels, False)
    store = images.store([entry.name for entry in rows.entries])
    return Listing("parquet", store, rows.entries, rows.columns, rows.notes, origin)


def _image_column(path: Path, reading: Reading) -> str | None:
    schema = open_parquet(path).schema_arrow
    pictures = [field.name for field in schema if _is_picture(field.type)]
    found = pictures or [field.name for field in schema if "binary" in _leaf(field.type)]
    if reading.path_column in schema.names:
        wanted = schema.field(reading.path_column).type
        return reading.path_column if _is_picture(wanted) or "binary" in _leaf(wanted) else None
    usual = [name for name in found if plain(name) in PATH_HEADINGS]
    if found and (reading.path_column or len(usual or found) > 1):
        raise ValueError(f"{path} has images in {some(found)}; choose one with --path-column")
    return next(iter(usual or found), None)


def _leaf(kind: Any) -> str:
    """The name of a type that holds no other, or else empty."""
    return "" if kind.num_fields else str(kind)


def _is_picture(kind: Any) -> bool:
    return str(kind).startswith("struct") and "bytes" in [field.name for field in kind]


def _columns(
    parquet: Any, images: str, reading: Reading
) -> tuple[dict[str, list[Any]], list[str], list[str]]:
    """The small columns, with names for classes; the ClassLabels' headings; the unread ones."""
    classes = {heading: own["names"] for heading, own in described(parquet.schema_arrow)[1].items()}
    wanted, unread = {}, []
    for leaf in map(parquet.schema.column, range(len(parquet.schema))):
        parts = [part for part in leaf.path.split(".") if part not in ("list", "element", "item")]
        top = leaf.path if leaf.path in parquet.schema_arrow.names else leaf.path.partition(".")[0]
        heading, kind = ".".join(parts) or top, _leaf(parquet.schema_arrow.field(top).type)
        if top == images:
            continue
        labels = heading in (*classes, reading.label_column) or is_label_heading(heading)
        if "binary" not in kind if kind else labels:
            wanted[leaf.path] = top
        else:
            unread.append(heading)
    columns: dict[str, list[Any]] = {}
    table = parquet.read(list(wanted), use_threads=False)
    for top, cells in table.to_pydict().items():
        nested = "struct" in str(table.schema.field(top).type)
        found = columns_of([{top: cell} for cell in cells]) if nested else {top: cells}
        for heading, own in found.items():
            if not nested or heading != top:
                # A list with no objects has none of their fields.
                columns[heading] = [
                    [] if cell == [] else v for cell, v in zip(cells, own, strict=True)
                ]
    named = [heading for heading in classes if heading in columns]
    for heading in named:
        columns[heading] = [_class_name(cell, classes[heading]) for cell in columns[heading]]
    return columns, named, unread


def _class_name(cell: Any, names: list[str]) -> Any:
    """Hugging Face gives -1 to the images of a test set whose labels are secret."""
    if isinstance(cell, list):
        return [_class_name(own, names) for own in cell]
    if isinstance(cell, int):
        return None if cell < 0 else names[cell] if cell < len(names) else str(cell)
    return cell


def _stored_paths(parquet: Any, column: str) -> list[str]:
    if f"{column}.path" not in [leaf.path for leaf in parquet.schema]:
        return [""] * parquet.metadata.num_rows
    cells = parquet.read([f"{column}.path"], use_threads=False).column(0).to_pylist()
    return [(cell and cell["path"]) or "" for cell in cells]


def _may_lack_bytes(parquet: Any, column: str) -> bool:
    paths = [leaf.path for leaf in parquet.schema]
    if f"{column}.bytes" not in paths:
        return False
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    counts = (group.column(paths.index(f"{column}.bytes")).statistics for group in groups)
    return any(own is None or own.null_count != 0 for own in counts)
