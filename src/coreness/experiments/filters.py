"""The setting `filter`, which says which records a task is about."""

from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from coreness.experiments.frames import columns_of
from coreness.experiments.record import Record
from coreness.experiments.records import Records

_BASELINES = {"random": ("selector", "proxy"), "full": ("proxy", "fraction")}
"""The conditions that don't apply to a baseline, which belongs beside the runs that meet them."""


class Filter:
    """Conditions such as `dataset:cifar10 selector:cover|rkcore_*`, which must all hold."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.conditions: list[tuple[str, list[str]]] = []
        for condition in text.split():
            column, _, values = condition.partition(":")
            if not (column and values):
                raise ValueError(
                    f"filter must read as in 'filter=dataset:cifar10 seed:0|1'; got {condition!r}"
                )
            self.conditions.append((column, values.split("|")))

    def apply(self, records: Records, with_baselines: bool = False) -> Records:
        """Refuses a column or a value that no run has, since that is most likely a typing error."""
        rows = {record.name: columns_of(record) for record in records.counted()}
        for column, values in self.conditions:
            _check(column, values, list(rows.values()))

        def holds(record: Record, exempt: tuple[str, ...] = ()) -> bool:
            return all(
                any(_matches(rows[record.name].get(column), value) for value in values)
                for column, values in self.conditions
                if column.partition(".")[0] not in exempt
            )

        def holds_or_is_baseline(record: Record) -> bool:
            name = record.settings["selector"]["name"]
            exempt = ("control",) if record.settings["control"] else _BASELINES.get(name, ())
            return holds(record, exempt)

        if not any(map(holds, records.counted())):
            raise ValueError(f"no run meets all of the filter {self.text!r}")
        return records.narrowed(holds_or_is_baseline if with_baselines else holds)


def _check(column: str, values: list[str], rows: list[dict[str, Any]]) -> None:
    if not any(column in row for row in rows):
        close = get_close_matches(column, {name for row in rows for name in row}, 1)
        advice = f"did you mean {close[0]!r}?" if close else "coreness.load_records() shows them"
        raise ValueError(f"filter: the records have no column {column!r}; {advice}")
    for value in values:
        if not any(_matches(row.get(column), value) for row in rows):
            found = sorted({_written(row.get(column)) for row in rows})
            shown = ", ".join(found[:20]) + (", ..." if found[20:] else "")
            raise ValueError(f"filter: no run has {column} {value}; they have {shown}")


def _written(value: Any) -> str:
    """As on the command line."""
    if value is None or value == "":
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _matches(value: Any, wanted: str) -> bool:
    if type(value) in (int, float):
        try:
            return bool(value == float(wanted))
        except ValueError:
            pass
    return fnmatchcase(_written(value).lower(), wanted.lower())
