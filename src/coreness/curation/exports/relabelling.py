"""A new label in the place of an old one, in a row of a table or another record."""

import re
from collections.abc import Sequence
from typing import Any

Record = dict[str, Any]

_EDGE = r"""[^\s,;|'"\[\]]"""
"""A character that can't lie next to a label in a cell that holds several."""


def relabelled(
    record: Record, headings: Sequence[str], old: Any, new: Any, classes: Sequence[str] = ()
) -> Record:
    """`headings` are the labels' columns, which are one-hot if there are several.

    Numbers in the record stand for `classes`, if there are any. With no old label, `old` is None.
    """
    if headings[1:]:
        cell = next((record[own] for own in headings if record.get(own) is not None), 0)
        off, on = ("0", "1") if isinstance(cell, str) else (type(cell)(0), type(cell)(1))
        return record | ({} if old is None else {old: off}) | {new: on}

    def encoded(like: Any) -> Any:
        if isinstance(like, str):
            return str(new)
        if classes:
            return classes.index(new)
        if isinstance(like, bool):
            return {"True": True, "False": False}.get(new, new)
        return type(like)(float(new)) if like is not None and is_number(new) else new

    def swapped(cell: Any, path: list[str]) -> Any:
        if isinstance(cell, list):
            return [swapped(own, path) for own in cell] if cell or path else [encoded(None)]
        if path:
            return cell and cell | {path[0]: swapped(cell.get(path[0]), path[1:])}
        known = isinstance(cell, int) and 0 <= cell < len(classes)
        if old is None or str(classes[cell] if known else cell) == str(old):
            return encoded(cell)
        if not isinstance(cell, str):
            return cell
        return re.sub(rf"(?<!{_EDGE}){re.escape(str(old))}(?!{_EDGE})", lambda _: str(new), cell)

    heading = headings[0]
    nested = heading not in record and heading.partition(".")[0] in record
    return swapped(record, heading.split(".", 1) if nested else [heading])


def is_number(label: Any) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.0)?", str(label)))
