"""The files that a selection is written as."""

from coreness.curation.saved import FILE_NAME, SavedSelection
from coreness.storage.spreadsheet import csv_text

TABLE, FINDINGS, REPORT = "selection.csv", "findings.csv", "report.html"
SELECTION_FILES = (TABLE, FINDINGS, REPORT, FILE_NAME)


def selection_tables(saved: SavedSelection) -> dict[str, str]:
    rows = zip(*saved.table.values(), strict=True)
    return {TABLE: csv_text(saved.table, rows), FINDINGS: _findings_csv(saved)}


def _findings_csv(saved: SavedSelection) -> str:
    rows = [
        [kind, number, sample["name"], sample["label"], note]
        for kind, findings in saved.findings.items()
        for number, finding in enumerate(findings, 1)
        for key, note in (
            ("samples", finding.get("suggested") or finding.get("cause")),
            ("held_out", "held out"),
        )
        for sample in finding.get(key, ())
    ]
    return csv_text(["kind", "group", "sample", "label", "note"], rows)
