"""Headings and rows from a table, as people and spreadsheets save it. Every cell stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from coreness.sources.common_names import is_image
from coreness.sources.headings import LABEL_HEADINGS, PATH_HEADINGS, plain
from coreness.sources.image_search import ImageFinder
from coreness.sources.listing import Reading
from coreness.sources.pixels import SUFFIXES
from coreness.storage.spreadsheet import unguarded

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

_TITLE_LINES = 20
_DELIMITERS = ",;\t|"
_SUFFIX = f"(?i:{'|'.join(map(re.escape, sorted(SUFFIXES)))})"
_SPACED = re.compile(rf"(.+?{_SUFFIX}|\S+)(?:\s+(.*))?")

Row = tuple[int, list[str]]
"""A line number, and the cells."""


class Table(NamedTuple):
    headings: list[str]
    """Distinct. A column that has none is called "column 1", "column 2" and so on."""
    rows: list[list[str]]
    """Each has a cell for each heading."""
    lines: list[int]
    delimiter: str
    has_header: bool


def read_table(source: Path, content: bytes, reading: Reading, finder: ImageFinder) -> Table:
    """A table in which each row names an image. It may have title lines, and no header."""
    text = table_text(source, content)
    paths = {plain(reading.path_column or ""), *PATH_HEADINGS} - {""}
    labels = {plain(reading.label_column or ""), *LABEL_HEADINGS} - {""}
    if table := _under_header(source, text, lambda names: bool(names & paths and names & labels)):
        return table
    starts = {delimiter: _start(source, text, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(starts, key=lambda delimiter: _fit(starts[delimiter]))
    parts_a_name, width = _fit(starts[delimiter])
    if not parts_a_name:
        spaced = _start(source, text, " ")
        pairs = [cells for _, cells in spaced if cells[1]]
        name = pairs[-1][0] if 2 * len(pairs) > len(spaced) else ""
        if is_image(name) or (width == 1 and finder.knows(name)):
            delimiter, starts[" "] = " ", spaced
    start = [cells for _, cells in starts[delimiter]]
    if not start:
        raise ValueError(f"{source} is empty; it needs the columns path and label")
    least = min(2, max(sum(map(bool, cells)) for cells in start))
    first = next((at for at, cells in enumerate(start) if any(map(is_image, cells))), None)
    if first is None:
        first = next((at for at, cells in enumerate(start) if any(map(finder.knows, cells))), None)
    above = [at for at, cells in enumerate(start[:first]) if sum(map(bool, cells)) >= least]
    named = [at for at, cells in enumerate(start[:first]) if paths & set(map(plain, cells))]
    rows = _rows(source, text, delimiter)
    if named or above:
        # With no image in sight, or none in the first rows, the header is the first full row.
        at = named[-1] if named else above[0] if first is None else _header_among(start, above)
        return _table(source, start[at], islice(rows, at + 1, None), delimiter, True)
    header = [""] * Counter(map(len, start[first:])).most_common(1)[0][0]
    return _table(source, header, islice(rows, first, None), delimiter, False)


def read_headed(source: Path, content: bytes, *needed: Sequence[str]) -> Table | None:
    """A table whose header has one heading from each of the `needed` lists, in any spelling."""
    wanted = [set(map(plain, names)) for names in needed]
    text = table_text(source, content)
    return _under_header(source, text, lambda names: all(names & own for own in wanted))


def table_text(source: Path, content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{source} is not UTF-8 text; save it as CSV UTF-8")
    return text


def _rows(source: Path, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything. With a space as delimiter, a row is a name and the rest."""
    lines = io.StringIO(text, newline="")
    if delimiter == " ":
        for number, line in enumerate(lines, 1):
            if match := _SPACED.fullmatch(line.strip()):
                yield number, [match[1], match[2] or ""]
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"{source} line {reader.line_num}: {error}") from None


def _start(source: Path, text: str, delimiter: str) -> list[Row]:
    found = []
    with suppress(ValueError):  # it is raised again if this is the table's delimiter
        for row in islice(_rows(source, text, delimiter), 3 * _TITLE_LINES):
            found.append(row)
    return found


def _fit(start: list[Row]) -> tuple[bool, int]:
    """Whether a delimiter parts an image's name from the other cells, and into how many."""
    widths = sorted(len(cells) for _, cells in start)
    named = any(is_image(cell) for _, cells in start for cell in cells if len(cells) > 1)
    return named, widths[len(widths) // 2] if widths else 1


def _header_among(start: list[list[str]], above: list[int]) -> int:
    """The first of the widest rows above the first known image, as a title has fewer cells."""
    return max(above, key=lambda at: (sum(map(bool, start[at])), -at))


def _under_header(source: Path, text: str, is_header: Callable[[set[str]], bool]) -> Table | None:
    """The delimiter is the one that gives the header the most cells."""
    found = []
    for delimiter in _DELIMITERS:
        start = enumerate(cells for _, cells in _start(source, text, delimiter)[:_TITLE_LINES])
        headers = [(at, cells) for at, cells in start if is_header(set(map(plain, cells)))]
        found += [(delimiter, at, cells) for at, cells in headers[:1]]
    if not found:
        return None
    delimiter, at, header = max(found, key=lambda reading: len(reading[2]))
    rows = islice(_rows(source, text, delimiter), at + 1, None)
    return _table(source, header, rows, delimiter, True)


def _table(
    source: Path, header: list[str], body: Iterator[Row], delimiter: str, has_header: bool
) -> Table:
    width, rows, lines = len(header), [], []
    swallowed = re.compile(rf"[\r\n].*{_SUFFIX}\s*{re.escape(delimiter)}")
    for line, cells in body:
        if (width > 1 and cells == header) or cells == ["```"]:  # left by joining, or by pasting
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise ValueError(
                    f"{source} line {line} has {len(cells)} cells for {width} columns; "
                    "put quotes around a value that holds the separator"
                )
            cells = (cells + [""] * width)[:width]
        joined = "\0".join(cells)
        if ("\n" in joined or "\r" in joined) and any(map(swallowed.search, cells)):
            raise ValueError(f"{source} line {line}: a cell spans lines; is a quote left open?")
        rows.append([unguarded(cell) for cell in cells] if "'" in joined else cells)
        lines.append(line)
    while width > 1 and not header[width - 1] and not any(cells[width - 1] for cells in rows):
        width -= 1  # spreadsheets save empty columns too
    headings: list[str] = []
    for number, cell in enumerate(map(unguarded, header[:width]), 1):
        headings.append(f"{cell} ({number})" if cell in headings else cell or f"column {number}")
    rows = rows if width == len(header) else [cells[:width] for cells in rows]
    return Table(headings, rows, lines, delimiter, has_header)
