"""decisions.csv: what a person decided about findings. The report writes it.

A row decides one sample for one kind of finding, or for every kind if `finding` is empty.
`keep` says that the sample is fine, `drop` removes it, and `relabel` gives it `label`.
A row for the finding `classes` has a class as its `sample` and the other class as its `label`:
`keep` leaves them apart, and `relabel` merges the first into the second.
"""

from pathlib import Path
from typing import NamedTuple

from coreness.curation.options import FINDINGS
from coreness.foundation.checks import check_path
from coreness.sources.headings import plain
from coreness.sources.table_text import read_headed
from coreness.storage.files import check_format

FORMAT = 1
FILE_NAME = "decisions.csv"
CHOICES = ("keep", "drop", "relabel")


class Decision(NamedTuple):
    """The fields are the file's columns. Cells are guarded as `storage.spreadsheet` does."""

    sample: str
    """Its name, as `Samples.name` gives it."""
    decision: str
    label: str = ""
    finding: str = ""
    id: str = ""
    """From `Review.ids`."""
    format: str = str(FORMAT)


def read_decisions(path: Path) -> list[Decision]:
    """A row whose decision is empty is undecided."""
    check_path(path, "there is no file of decisions")
    table = read_headed(path, path.read_bytes(), ["sample", "path"], ["decision"])
    if table is None:
        raise ValueError(f"{path} needs a header with the columns sample and decision")
    headings = list(map(plain, table.headings))
    decisions = []
    for line, row in zip(table.lines, table.rows, strict=True):
        cells = dict(zip(headings, row, strict=True))
        try:
            found = int(float(cells.get("format", "").replace(",", ".") or FORMAT))
        except ValueError, OverflowError:
            raise ValueError(f"{path} line {line}: the format must be {FORMAT} or empty") from None
        check_format(path, found, FORMAT)
        decision = Decision(
            cells.get("sample") or cells.get("path", ""),
            cells["decision"].lower(),
            cells.get("label", ""),
            cells.get("finding", "").lower(),
            cells.get("id", "").lower(),
        )
        if decision.decision:
            if fault := _fault(decision):
                raise ValueError(f"{path} line {line}: {fault}")
            decisions.append(decision)
    return decisions


def _fault(own: Decision) -> str | None:
    if own.decision not in CHOICES:
        return f"the decision must be keep, drop or relabel; got {own.decision!r}"
    if own.finding and own.finding not in FINDINGS:
        return f"the finding must be empty or one of {', '.join(FINDINGS)}; got {own.finding!r}"
    if not own.sample:
        return "the sample is not named"
    if own.finding == "classes" and own.decision == "drop":
        return "a pair of classes is kept apart with keep, or merged with relabel"
    if not own.label and (own.decision == "relabel" or own.finding == "classes"):
        return "the label is empty"
    return None
