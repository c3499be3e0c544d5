"""CSV in which text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from coreness.storage.files import valid_text

_FORMULA = re.compile(r"'*(?!-\d+$)[-=+@\t\r]")
_NUMBER = re.compile(r"-\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)
_FORMULA_STARTS = frozenset("'-=+@\t\r")


def csv_text(header: Iterable[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """Every row has one cell for each heading."""
    lines: list[str] = []
    # The writer quotes a cell that holds a carriage return only if its lines end with one.
    file = SimpleNamespace(write=lines.append)
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\r\n")
    writer.writerow(map(_cell, header))
    writer.writerows(zip(*map(_column, zip(*rows, strict=True)), strict=True))
    return valid_text("\n".join([line[:-2] for line in lines]) + "\n")


def _column(cells: Sequence[Any]) -> Iterable[Any]:
    """`_cell` of each, without a call for every cell where the column allows it."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int}:
        return cells
    if kinds == {str} and _FORMULA_STARTS.isdisjoint([cell[0] for cell in cells if cell]):
        return cells
    if kinds == {float}:
        shown = {cell: None if cell is None else str(_cell(cell)) for cell in set(cells)}
        return map(shown.get, cells)
    return map(_cell, cells)


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `csv_text` puts before what looks like a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return round(value, 4) if isinstance(value, float) else value
