"""Labels for a folder's unsorted images, from the tables that a download puts beside them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from coreness.sources.columns import Rows, read_columns
from coreness.sources.common_names import split_and_rest
from coreness.sources.image_search import ImageFinder
from coreness.sources.listing import NONE, Entry, Reading, counted, some
from coreness.sources.table_text import TABLE_SUFFIXES, Table, read_table

_NOT_LABELS = re.compile(
    r"submi|sample|predict|result|readme|licen[cs]e|^(findings|selection)\.csv|^decisions",
    re.IGNORECASE,
)
MOST_TABLES = 20
"""A folder with more has a text file for each image."""
_TRIED_ROWS = 20


def tables_among(paths: list[str]) -> list[str]:
    """The files that may be tables of labels. A sample submission's labels are made up."""
    tables = [path for path in paths if path.lower().endswith(TABLE_SUFFIXES)]
    return [path for path in tables if not _NOT_LABELS.search(PurePosixPath(path).name)]


def table_of_images(
    root: Path, name: str, content: Callable[[str], bytes], reading: Reading, finder: ImageFinder
) -> Table | None:
    """None for a file that is no table, or whose first rows name none of the finder's images."""
    try:
        table = read_table(root / name, content(name), reading, finder)
    except OSError, ValueError:
        return None
    start = (cell for row in table.rows[:_TRIED_ROWS] for cell in row)
    return table if any(map(finder.knows, start)) else None


@dataclass
class SideTables:
    """A folder's entries, as the tables among its files label them."""

    root: Path
    entries: list[Entry]
    unsorted: set[str]
    """The images that lie in no class folder."""
    reading: Reading
    columns: dict[str, list[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    named_by: dict[str, str] = field(default_factory=dict)
    """The table that labels each image."""

    def read(self, paths: list[str], content: Callable[[str], bytes]) -> None:
        """A table counts if it lies with unsorted images, or in a folder above them."""
        places = {_folder(name) for name in self.unsorted}
        above = {place[:end] for place in places for end in range(len(place) + 1)}
        near = [table for table in tables_among(paths) if _folder(table) in above]
        if not self.reading.needs_labels:  # coreness-label checks answers, and reads them itself
            near = [name for name in near if not PurePosixPath(name).name.startswith("answers")]
        for table in near if len(near) <= MOST_TABLES else []:
            if rows := self._rows(table, content):
                self._take(table, rows)
        if self.named_by:  # then a lone folder was no class
            unnamed = self.unsorted - self.named_by.keys()
            self.entries = [e._replace(labels=()) if e.name in unnamed else e for e in self.entries]

    def _rows(self, name: str, content: Callable[[str], bytes]) -> Rows | None:
        """None for a file that doesn't label these images."""
        source, folder = self.root / name, _folder(name)
        finder = ImageFinder(self.root, [e.name for e in self.entries if e.name.startswith(folder)])
        table = table_of_images(self.root, name, content, self.reading, finder)
        if table is None or len(table.headings) < 2:
            return None

        def rows(guessing: bool) -> Rows:
            reading = replace(self.reading, needs_labels=guessing)
            return read_columns(
                source,
                table.headings,
                table.rows,
                reading,
                None,
                finder,
                table.lines,
                table.has_header,
            )

        classes = {own for e in self.entries if e.name not in self.unsorted for own in e.labels}
        needed = self.reading.needs_labels and not classes and not self.named_by
        try:
            found = rows(guessing=False)
            if any(entry.labels for entry in found.entries):
                return found
            if needed and found.columns:
                return rows(guessing=True)
        except ValueError as error:
            if needed:
                raise
            self.notes.append(f"No labels are taken from {name}: {error}.")
            return None
        with suppress(ValueError):  # a column of any name will do if it holds the folders' classes
            found = rows(guessing=True)
            if any(classes.intersection(entry.labels) for entry in found.entries):
                return found
        return None

    def _take(self, table: str, rows: Rows) -> None:
        row_of = {entry.name: row for row, entry in enumerate(self.entries)}
        named = {at: e for at, e in enumerate(rows.entries) if e.labels and e.name in self.unsorted}
        for place, entry in named.items():
            known = self.entries[row := row_of[entry.name]]
            first = self.named_by.setdefault(entry.name, table)
            if first != table and known.labels != entry.labels:
                raise ValueError(
                    f"{first} and {table} give {entry.name} different labels; give the right "
                    f"table as the source, in place of {self.root}"
                )
            split = known.split if entry.split == "train" else entry.split
            if split == "train" and self.reading.split_column != NONE:  # as in val.csv
                split = split_and_rest(PurePosixPath(table).stem)[0] or split
            self.entries[row] = Entry(entry.name, entry.labels, split, entry.group or known.group)
            for heading, cells in rows.columns.items():
                if heading not in self.columns:
                    self.columns[heading] = [""] * len(self.entries)
                self.columns[heading][row] = cells[place]
        if named:
            self.notes.append(f"The labels of {counted(len(named), 'image')} are from {table}.")
            self.notes += [note for note in rows.notes if note not in self.notes]
            if absent := [entry.name for entry in rows.entries if entry.name not in row_of]:
                self.notes.append(f"Left out: rows of {table} with no image: {some(absent, 3)}.")


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1]
