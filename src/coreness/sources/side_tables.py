"""Labels for a folder's unsorted images, from the tables that a download puts beside them."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from coreness.sources.columns import NoLabelsError, Rows, read_columns
from coreness.sources.image_search import ImageFinder
from coreness.sources.layouts import Part
from coreness.sources.listing import Entry, Reading, counted, some
from coreness.sources.table_text import TABLE_SUFFIXES, read_table

_NOT_LABELS = re.compile(r"submi|sample|predict|result|readme|licen[cs]e", re.IGNORECASE)
_MOST_TABLES = 20
"""A folder with more has a text file for each image."""


def tables_among(paths: list[str]) -> list[str]:
    """The files that may be tables of labels. A sample submission's labels are made up."""
    tables = [path for path in paths if path.lower().endswith(TABLE_SUFFIXES)]
    return [path for path in tables if not _NOT_LABELS.search(posixpath.basename(path))]


def label_by_tables(
    root: Path,
    entries: list[Entry],
    pools: list[Part],
    tables: list[str],
    reading: Reading,
    read: Callable[[str], bytes],
) -> tuple[list[Entry], dict[str, list[Any]], list[str], list[str]]:
    """The entries, with those of the `pools` labelled; their other columns; notes; the tables used.

    A table counts if it lies with those images, or in a folder above them.
    """
    unsorted = {name for part in pools for name in part.images}
    places = {name[: name.rfind("/") + 1] for name in unsorted}
    above = {place[: end + 1] for place in places for end in range(-1, len(place))}
    near = [table for table in tables if table[: table.rfind("/") + 1] in above]
    row_of = {entry.name: row for row, entry in enumerate(entries)}
    entries, notes, named_by = list(entries), [], dict[str, str]()
    columns: dict[str, list[Any]] = {}
    for table in near if len(near) <= _MOST_TABLES else []:
        try:
            found = _rows(root, table, list(row_of), reading, read)
        except UnclearError as error:
            if len(unsorted) == len(entries) and reading.needs_labels:
                raise
            notes.append(f"No labels are taken from {table}: {error}.")
            continue
        if not found or not (
            named := [e for e in found.entries if e.name in unsorted and e.labels]
        ):
            continue
        for place, entry in enumerate(found.entries):
            if entry.name not in unsorted or not entry.labels:
                continue
            row = row_of[entry.name]
            first = named_by.setdefault(entry.name, table)
            if first != table and entries[row].labels != entry.labels:
                raise ValueError(
                    f"{first} and {table} give {entry.name} different labels; give the right "
                    f"table as the source, in place of {root}"
                )
            split = entries[row].split if entry.split == "train" else entry.split
            entries[row] = entry._replace(split=split, group=entry.group or entries[row].group)
            for heading, cells in found.columns.items():
                if heading not in columns:
                    columns[heading] = [""] * len(entries)
                columns[heading][row] = cells[place]
        notes.append(f"The labels of {counted(len(named), 'image')} are from {table}.")
        notes += found.notes
        if absent := [entry.name for entry in found.entries if entry.name not in row_of]:
            notes.append(f"Left out: rows of {table} whose image is not there: {some(absent, 3)}.")
    if named_by:  # a lone folder was no class after all
        for name in unsorted - named_by.keys():
            entries[row_of[name]] = entries[row_of[name]]._replace(labels=())
    return entries, columns, list(dict.fromkeys(notes)), list(set(named_by.values()))


class UnclearError(ValueError):
    """A table names the images, but can't be read without the user's help."""


def _rows(
    root: Path, name: str, images: list[str], reading: Reading, read: Callable[[str], bytes]
) -> Rows | None:
    """None for a file that isn't a table of these images."""
    folder = name[: name.rfind("/") + 1]
    finder = ImageFinder(root, [image for image in images if image.startswith(folder)])
    try:
        table = read_table(root / name, read(name), reading, finder)
    except (OSError, ValueError):
        return None
    if len(table.headings) < 2 or not any(finder.knows(c) for row in table.rows[:20] for c in row):
        return None
    try:
        return read_columns(
            root / name,
            table.headings,
            table.rows,
            replace(reading, needs_labels=True),
            finder=finder,
            lines=table.lines,
            has_header=table.has_header,
        )
    except NoLabelsError:
        return None
    except ValueError as error:
        raise UnclearError(str(error)) from None
