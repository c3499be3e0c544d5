"""selection.csv and findings.csv."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from coreness.curation.options import FINDINGS as KINDS
from coreness.curation.results import Findings
from coreness.curation.saved import FILE_NAME, SavedSelection
from coreness.selectors import Selection
from coreness.sources.samples import Samples
from coreness.storage.spreadsheet import csv_text
from coreness.structure.hierarchy import Hierarchy

TABLE, FINDINGS, REPORT = "selection.csv", "findings.csv", "report.html"
SELECTION_FILES = (TABLE, FINDINGS, REPORT, FILE_NAME)

_HIERARCHY = ("rank", "coreness", "round", "rd")


def selection_table(
    samples: Samples, selection: Selection, hierarchy: Hierarchy, reasons: list[str]
) -> dict[str, list[Any]]:
    """One row for each that a loader of the input would index."""
    size, rows = samples.indexed, samples.data.train.rows
    assert rows is not None

    def column(values: Any, places: Any, elsewhere: Any) -> list[Any]:
        cells = np.full(size, elsewhere, object)
        cells[places] = np.asarray(values).tolist()
        return cells.tolist()

    kept, sets = rows[selection.indices], samples.label_sets
    table: dict[str, list[Any]] = {
        **({"path": samples.names} if samples.names else {"index": list(range(size))}),
        "label": [json.dumps(own, ensure_ascii=False) for own in sets] if sets else samples.labels,
        "kept": column(1, kept, 0),
        **{name: column(getattr(hierarchy, name), rows, None) for name in _HIERARCHY},
        "weight": column(selection.weights, kept, 0.0),
        "reason": reasons,
    }
    if listing := samples.listing:
        own = dict(listing.columns)
        if own.keys() >= {"kept", *_HIERARCHY}:  # the source is itself a selection.csv
            own = {name: cells for name, cells in own.items() if name not in table}
        if samples.held_out[:size].any():
            table["split"] = [entry.split for entry in listing.entries]
        if samples.groups:
            table["group"] = samples.groups
        for name, cells in own.items():
            cells = [cell if isinstance(cell, str | None) else _text(cell) for cell in cells]
            same = [cell or None for cell in cells] == table.get(name.lower())
            while name.lower() in table and not same:
                name = f"input_{name}"
            table |= {} if same else {name: cells}
    return {name: cells[:size] for name, cells in table.items()}


def _text(cell: Any) -> str:
    """A cell of Parquet or JSON may hold a list, a date or NaN."""
    return json.dumps(cell, default=str) if isinstance(cell, list | dict) else str(cell)


def selection_tables(saved: SavedSelection) -> dict[str, str]:
    rows = zip(*saved.table.values(), strict=True)
    header = ["kind", "group", "sample", "label", "note", "score"]
    return {
        TABLE: csv_text(saved.table, rows),
        FINDINGS: csv_text(header, list(_finding_rows(saved.problems))),
    }


def _finding_rows(findings: Findings) -> Iterator[list[Any]]:
    for kind in KINDS:
        for number, finding in enumerate(getattr(findings, kind), 1):
            own = vars(finding)
            score = next((own[key] for key in ("similarity", "doubt", "score") if key in own), None)
            note = own.get("suggested") or own.get("cause") or own.get("group")
            for sample in own.get("samples", ()):
                word = "keeper" if sample.row == own.get("keeper") else note
                yield [kind, number, sample.name, sample.label, word, score]
            for sample in own.get("held_out", ()):
                yield [kind, number, sample.name, sample.label, "held out", score]
            for name in own.get("classes", ()):
                yield [kind, number, None, name, None, score]
