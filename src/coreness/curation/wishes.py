"""The samples that the user wants in a selection or out of it: include, exclude and extend."""

import logging
import os
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from coreness.curation.identity import Names, find_again
from coreness.curation.intake import File, absolute
from coreness.curation.saved import load_without_soft_labels
from coreness.foundation.arrays import Array, as_row_numbers
from coreness.foundation.checks import check_path
from coreness.sources.headings import PATH_HEADINGS, plain
from coreness.sources.label_cells import tick
from coreness.sources.samples import Samples
from coreness.sources.table_text import read_headed, table_text

log = logging.getLogger(__name__)

_HEADINGS = ["path", "sample", *PATH_HEADINGS, "index"]


@dataclass(frozen=True)
class Wishes:
    """Each has one True or False for each row."""

    include: Array
    exclude: Array
    earlier: Array
    """Kept by the selection that is being extended, and not excluded."""

    @classmethod
    def of(
        cls, samples: Samples, ids: list[str], include: Any, exclude: Any, extend: File | None
    ) -> Wishes:
        rows = np.arange(len(ids))
        wanted = np.isin(rows, _rows(samples, include, "include"))
        unwanted = np.isin(rows, _rows(samples, exclude, "exclude"))
        training = np.isin(rows, samples.rows) & ~samples.held_out
        for fault, cause in (
            (wanted & unwanted, "is in both include and exclude"),
            (wanted & ~training, "is in include, but is held out, unlabelled or unreadable"),
        ):
            if fault.any():
                raise ValueError(f"{samples.name(int(fault.argmax()))} {cause}")
        earlier = np.isin(rows, _kept_earlier(samples, ids, absolute(extend)) if extend else [])
        return cls(wanted, unwanted, earlier & training & ~unwanted)


def _rows(samples: Samples, given: Any, option: str) -> Array | list[int]:
    """From a file that lists samples, or from names, row numbers or a mask."""
    if isinstance(given, str | os.PathLike):
        given = _listed(absolute(given))
    if given is None or not any(isinstance(own, str | os.PathLike) for own in given):
        return as_row_numbers(given, len(samples.labels), option)
    names = Names(samples)

    def row_of(name: Any) -> int | None:
        if isinstance(name, Integral):
            return int(as_row_numbers([name], len(samples.labels), option)[0])
        return names.row(os.fspath(name))

    rows = [row_of(name) for name in given]
    if unknown := [name for name, row in zip(given, rows, strict=True) if row is None]:
        raise ValueError(
            f"{option} names {len(unknown):,} samples that the source lacks, such as "
            f"{unknown[0]}; its own are named like {samples.name(0)}"
        )
    return [row for row in rows if row is not None]


def _listed(path: Path) -> list[str]:
    """A table's column of paths or row numbers, or else one on each line.

    A selection.csv has a row for every sample, and stands for those that it kept.
    """
    check_path(path, "there is no file")
    content = path.read_bytes()
    if not (table := read_headed(path, content, _HEADINGS)):
        return [line.strip() for line in table_text(path, content).splitlines() if line.strip()]
    headings = list(map(plain, table.headings))
    place, rows = next(headings.index(own) for own in _HEADINGS if own in headings), table.rows
    if {"kept", "coreness"} <= set(headings):
        rows = [cells for cells in rows if tick(cells[headings.index("kept")])]
    return [cells[place] for cells in rows if cells[place]]


def _kept_earlier(samples: Samples, ids: list[str], path: Path) -> list[int]:
    """They are known by content, so that a rename or a new order of rows loses none."""
    saved = load_without_soft_labels(path)
    names = saved.paths if "path" in saved.table else [f"sample {row}" for row in saved.indices]
    if not names:
        return []
    earlier = list(zip(names, saved.ids or [""] * len(names), strict=True))
    found = find_again(samples, ids, earlier, set()) if saved.ids or samples.names else {}
    if samples.names or not saved.ids:
        # An edited file has its old name and label. A name alone may have passed to another image.
        rest = [(name, "") for name, id in earlier if (name, id) not in found]
        labels = dict(zip(names, (saved.table["label"][row] for row in saved.indices), strict=True))
        taken = set(found.values())
        for key, row in find_again(samples, ids, rest, set()).items():
            if row not in taken and (samples.label_sets or samples.labels[row] == labels[key[0]]):
                found[key] = row
    if not found:
        raise ValueError(f"{path} is not from this set: it kept {names[0]}, which is not here")
    if gone := len(names) - len(found):
        log.warning("Samples that %s kept, and that are no longer here: %s", path, f"{gone:,}")
    return list(found.values())
