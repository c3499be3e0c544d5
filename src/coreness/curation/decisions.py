"""decisions.csv: what a person decided about findings. The report writes it.

A row decides one sample for one kind of finding, or for every kind if `finding` is empty.
`keep` says that the sample is fine, `drop` removes it, and `relabel` gives it `label`.
A row for the finding `classes` has a class as its `sample` and the other class as its `label`:
`keep` leaves them apart, and `relabel` merges the first into the second.
"""

from typing import NamedTuple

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
