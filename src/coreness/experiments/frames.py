"""Records as the rows of a table, with one named column for each setting and result."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coreness.datasets import Dataset
from coreness.experiments.labelling_records import labelling_beside
from coreness.experiments.published import PublishedRecords
from coreness.experiments.record import Record
from coreness.experiments.records import Records, default_results

if TYPE_CHECKING:
    from pandas import DataFrame

_DATASET_DEFAULTS = {own.name: own.default for own in fields(Dataset)}
"""A record leaves out most of these while they have their default."""


def load_records(
    results: str | Path | None = None, *, published: bool = False, labelling: bool = False
) -> DataFrame:
    """One row for each recorded run that counts in the tables.

    A run of earlier code is left out once later code has run the same settings, so a mean over
    seeds never mixes code. Nested settings are named as on the command line, as in `recipe.lr`.

    Args:
        results: A results folder. Unset, it is CORENESS_RESULTS, or else `results`.
        published: Read the runs that ship with coreness, and not your own.
        labelling: Read the simulated labelling runs, and not the selections.
    """
    import pandas as pd

    if published and results is not None:
        raise ValueError("give a results folder or published=True, but not both")
    folder = default_results() if results is None else Path(results).expanduser()
    records = PublishedRecords() if published else Records(folder)
    records = labelling_beside(records) if labelling else records
    if not records.all:
        raise ValueError(f"there are no records under {records.results}")
    return pd.DataFrame(map(columns_of, sorted(records.counted(), key=_order)))


def _order(record: Record) -> tuple[Any, ...]:
    folder, _, _ = record.name.rpartition("-")
    return folder, record.selection.kept, record.settings["seed"], record.name


def columns_of(record: Record) -> dict[str, Any]:
    """The columns that most questions need come first."""
    settings, accuracy = record.settings, record.accuracy
    settings = (
        {"soft_labels": False} | settings | {"dataset": _DATASET_DEFAULTS | settings["dataset"]}
    )
    nested = {
        "selection": record.selection.details,
        "seconds": asdict(record.seconds),
        "hardware": asdict(record.hardware),
        "revisions": record.revisions or {},
    }
    return {
        **dict.fromkeys(("dataset", "selector", "fraction", "seed")),
        "accuracy": accuracy and accuracy.last,
        "best_accuracy": accuracy and accuracy.best,
        "kept": record.selection.kept,
        "train": record.data.train,
        "protocol": record.protocol,
        "status": record.status,
        "data": record.data.fingerprint,
        "title": record.data.title,
        **dict(_flattened(settings | nested)),
        "class_accuracy": accuracy and accuracy.per_class,
        "class_kept": record.selection.per_class,
        "earlier_code": record.outdated,
        "version": record.version,
        "created": record.created,
        "record": record.name,
    }


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A component's name goes under the component, as `selector` and not `selector.name`."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield (prefix[:-1] if key == "name" else prefix + key), value
