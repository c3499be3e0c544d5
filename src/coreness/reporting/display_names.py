"""What a paper calls each method."""

from collections.abc import Mapping
from pathlib import PurePath

from coreness.experiments.record import Record
from coreness.reporting.cells import method_label

_NAMES = {
    "cal": "CAL",
    "ccs": "CCS",
    "craig": "CRAIG",
    "cwkc": "CWKC",
    "d2": "D2",
    "deepfool": "DeepFool",
    "dual": "DUAL",
    "el2n": "EL2N",
    "full": "Full data",
    "ghcidr": "GHCIDR",
    "gradmatch": "GradMatch",
    "grand": "GraNd",
    "kcenter": "k-Center",
    "koncw": "KONCW",
    "log_det": "Log determinant",
    "rhc": "RHC",
    "rhckon": "RHCKON",
    **{f"rkcore_{k}": f"RK-core {k}" for k in ("high", "medium", "low", "stratified")},
}
"""Any other name only gets a capital, and spaces for its underscores."""


def name_keys(record: Record) -> list[str]:
    """What the setting `names` may call the run's method: its file's stem, or its selector."""
    file = record.selection.details.get("file")
    return [*([PurePath(file).stem] if file else []), record.settings["selector"]["name"]]


def display_name(record: Record, names: Mapping[str, str]) -> str:
    """A name that the user gives stands alone. Ours is followed by the method's options."""
    if given := [names[key] for key in name_keys(record) if key in names]:
        return given[0]
    name = record.settings["selector"]["name"]
    return with_options(_NAMES.get(name, name.replace("_", " ").capitalize()), record)


def with_options(name: str, record: Record) -> str:
    options = method_label(record).partition(" ")[2]
    return f"{name} ({options})" if options else name
