"""The labels in a table's cells: one each, several in a cell, or ticks under the classes' names."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from coreness.sources.headings import plain
from coreness.sources.listing import NONE

Labels = tuple[Any, ...]

_TICKS: dict[str | float, bool] = dict.fromkeys((1, "true", "yes", "y", "t"), True)
_TICKS |= dict.fromkeys((0, -1, "false", "no", "n", "f", ""), False)
_BOXES = re.compile(r"(\S+( -?[\d.]+){4} ?)+")
_PLURALS = ("labels", "tags", "classes", "categories", "ids", "genres")


def as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if cell is None or cell != cell else str(cell)


def tick(text: str) -> bool | None:
    """Yes or no in any usual spelling, or None for anything else."""
    try:
        return _TICKS.get(float(text.replace(",", ".")))
    except ValueError:
        return _TICKS.get(text.lower())


def ticks(cells: Sequence[Any]) -> list[bool] | None:
    """A column of yes and no, or None if it is empty or holds anything else."""
    meaning: dict[str, bool] = {}
    found = []
    for text in map(as_text, cells):
        if text not in meaning:
            if (own := tick(text)) is None:
                return None
            meaning[text] = own
        found.append(meaning[text])
    return found if any(meaning) else None


def ticked_labels(columns: dict[str, list[bool]]) -> list[Labels]:
    """Roboflow gives the images with no label a column of their own."""
    names = [name for name in columns if plain(name) not in ("unlabeled", "unlabelled")]
    rows = zip(*(columns[name] for name in names), strict=True)
    return [tuple(name for name, yes in zip(names, row, strict=True) if yes) for row in rows]


def labels_in(
    heading: str, cells: Sequence[Any], separator: str | None, notes: list[str]
) -> list[Labels]:
    """Each cell's labels. A cell that isn't text is one label, or a list of them."""
    texts = {cell for cell in cells if isinstance(cell, str) and cell}
    lists = {} if separator == NONE else {t: own for t in texts if (own := _as_list(t)) is not None}
    texts -= lists.keys()
    if plain(heading) == "predictionstring" and all(map(_BOXES.fullmatch, texts)):
        parts = {text: text.split()[::5] for text in texts}  # ImageNet's: a class, then its box
    else:
        separator = separator or _separator(heading, texts, notes)
        if separator == NONE:
            parts = {text: [text] for text in texts}
        else:
            notes.append(f"The cells of {heading} hold several labels, parted by {separator!r}.")
            parts = {text: _parted(text, separator) for text in texts}
    known = {text: tuple(dict.fromkeys(own)) for text, own in (parts | lists).items()}
    return [known.get(cell, ()) if isinstance(cell, str) else _as_labels(cell) for cell in cells]


def _as_labels(cell: Any) -> Labels:
    values = cell if isinstance(cell, list | tuple) else [cell]
    return tuple(dict.fromkeys(value for value in values if as_text(value)))


def _as_list(text: str) -> list[str] | None:
    """A list as JSON and pandas write it."""
    for parse in (json.loads, ast.literal_eval) if text[0] + text[-1] == "[]" else ():
        with suppress(ValueError, SyntaxError, TypeError):
            values = parse(text)
            if isinstance(values, list) and all(isinstance(own, str | int) for own in values):
                return [str(value) for value in values]
    return None


def _parted(text: str, separator: str) -> list[str]:
    parts = text.split(None if separator == "space" else separator)
    return [part.strip() for part in parts if part.strip()]


def _separator(heading: str, texts: set[str], notes: list[str]) -> str:
    """Tags also occur alone or in other company, which the words of "golden retriever" don't."""
    plural = plain(heading).endswith(_PLURALS)
    for separator in ("|", ";", ",", "space"):
        parted = {text: _parted(text, separator) for text in texts}
        several = sorted(text for text, parts in parted.items() if parts[1:])
        if not several:
            continue
        uses = Counter(part for parts in parted.values() for part in set(parts))
        alone = texts.difference(several)
        composed = sum(set(parted[text]) <= alone for text in several)
        recombined = 2 * composed >= len(several) or (bool(alone) and len(texts) > len(uses))
        numbers = separator != "," and all(part.isdigit() for part in uses)
        if separator in "|;":
            sure = plural or max(uses.values()) > 1
        else:
            sure = plain(heading) == "tags" or (plural and recombined)
        if sure or numbers:
            return separator
        partly = sum(not alone.isdisjoint(parted[text]) for text in several)
        if recombined or (plural and 2 * partly >= len(several)):
            raise ValueError(
                f"{several[0]!r} in the column {heading} may be one label or several; pass "
                f"--label-separator {separator!r} for several, or --label-separator none for one"
            )
        if plural:
            notes.append(f"{several[0]!r} is read as one label; --label-separator would part it.")
            break
    return NONE
