"""A table of the exported images, with the user's own columns, beside their class folders."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from coreness.curation.exports.class_folders import class_folders
from coreness.curation.exports.contents import Export, Order
from coreness.curation.exports.relabelling import Record, relabelled
from coreness.sources.columns import read_columns
from coreness.sources.formats.metadata_files import NAMES, PATH, MetadataOrigin
from coreness.sources.label_tables import TableOrigin
from coreness.sources.listing import NONE, Reading
from coreness.storage.spreadsheet import csv_text

_SUFFIXES = {"\t": ".tsv", " ": ".txt"}


def table_export(order: Order, origin: TableOrigin) -> Export:
    table = origin.table
    name = f"export{_SUFFIXES.get(table.delimiter, '.csv')}"
    export = class_folders(replace(order, reserved=(*order.reserved, name)))
    path = table.headings[origin.path_place or 0]
    labels = [own for own in table.headings if own not in (*order.listing.columns, path)]
    rows, records = [], []
    for row in order.rows:
        for cells in (table.rows[member] for member in origin.members[row]):
            record = dict(zip(table.headings, cells, strict=True))
            records.append(
                _labelled(order, row, record, labels) | {path: export.path_of(order, row)}
            )
            rows.append(row)
    if not _gives(records, [order.split(row) for row in rows], path):
        for row, record in zip(rows, records, strict=True):
            record.setdefault("split", order.split(row))
    _add_groups(order, rows, records)
    headings = _headings(records) or table.headings
    if table.has_header or headings != table.headings:
        delimiter = "\t" if table.delimiter == " " else table.delimiter
        text = _csv(headings, records, labels, delimiter)
    elif table.delimiter == " ":
        text = "".join(" ".join(record.values()).rstrip() + "\n" for record in records)
    else:
        text = _csv(headings, records, labels, table.delimiter).partition("\n")[2]
    export.files[name] = text
    export.notes.append(f"The table of the exported images is {order.shown / name}.")
    return export


def metadata_export(order: Order, origin: MetadataOrigin) -> Export:
    """Each split has a file of its own, which is where Hugging Face's imagefolder looks for it."""
    order = replace(order, mirror=order.mirror or not origin.in_class_folders)
    export = class_folders(replace(order, reserved=(*order.reserved, origin.name)))
    for split in sorted({order.split(row) for row in order.rows}):
        own = [row for row in order.rows if order.split(row) == split]
        top = "" if split == "train" and not export.in_splits else f"{split}/"
        rows, records = [], []
        for row in (row for row in own if export.names[row].startswith(top)):
            path = {origin.path: export.names[row].removeprefix(top)}
            records += [
                _labelled(order, row, one, origin.labels) | path for one in origin.members[row]
            ]
            rows += [row] * len(origin.members[row])
        _add_groups(order, rows, records)
        if origin.name.endswith(".csv"):
            text = _csv(_headings(records), records, origin.labels, ",")
        else:
            text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        (export.files if order.mirror or split == "train" else export.held_out)[
            top + origin.name
        ] = text
    return export


def as_metadata(order: Order) -> MetadataOrigin:
    """For class folders, which can't hold other columns, groups or several labels themselves."""
    columns, members = order.listing.columns, []
    for row, entry in enumerate(order.listing.entries):
        label = json.dumps(entry.labels, ensure_ascii=False) if entry.labels[1:] else None
        cells = {heading: own[row] for heading, own in columns.items()}
        members.append([{PATH: "", **cells, "label": label or "".join(entry.labels)}])
    return MetadataOrigin(NAMES[0], members, PATH, ["label"], True)


def _labelled(order: Order, row: int, record: Record, headings: list[str]) -> Record:
    """Labels that came from the images' paths get a column, since the paths change."""
    if not headings:
        label = order.label(row)
        return _with_column(record, "label", "" if label is None else label)
    if row not in order.relabelled:
        return record
    return relabelled(record, headings, order.samples.labels[row], order.relabelled[row])


def _gives(records: list[Record], splits: list[str], path: str) -> bool:
    """Whether the columns, read with no options, give these splits."""
    headings = [heading for heading in _headings(records) if heading != path]
    rows = [[record.get(heading, "") for heading in headings] for record in records]
    reading, names = (
        Reading(label_column=NONE, needs_labels=False),
        list(map(str, range(len(rows)))),
    )
    with suppress(ValueError):
        return [
            e.split for e in read_columns(Path(), headings, rows, reading, names).entries
        ] == splits
    return set(splits) <= {"train"}


def _add_groups(order: Order, rows: list[int], records: list[Record]) -> None:
    """Groups that came from the images' paths get a column too."""
    if (groups := order.samples.groups) is None:
        return
    cells = [group or "" for group in groups]
    if cells not in order.listing.columns.values():
        for at, row in enumerate(rows):
            records[at] = _with_column(records[at], "group", cells[row])


def _with_column(record: Record, heading: str, cell: Any) -> Record:
    """A column of the user's that has this name gets another, as in selection.csv."""
    own = {f"input_{name}" if name.lower() == heading else name: record[name] for name in record}
    return own | {heading: cell}


def _headings(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(heading for record in records for heading in record))


def _csv(headings: list[str], records: list[Record], labels: list[str], delimiter: str) -> str:
    """A class that a relabelling adds to one-hot columns has a 0 in every other row."""
    absent: Any = "0" if labels[1:] else ""
    rows = ([record.get(heading, absent) for heading in headings] for record in records)
    return csv_text(headings, rows, delimiter)
