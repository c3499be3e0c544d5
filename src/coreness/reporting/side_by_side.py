"""A user's results beside the published ones and the paper's."""

import math
from statistics import mean
from typing import Any

from coreness.experiments.record import Record
from coreness.experiments.records import Records
from coreness.numerics.intervals import half_width
from coreness.reporting.cells import (
    NOT_RUN,
    OUTDATED,
    Runs,
    dataset_label,
    method_label,
    model_label,
    outdated_note,
    plus_minus,
    provenance,
    proxy_label,
)
from coreness.reporting.tables import Table

_SPREAD = (
    "Our spread is the range in which the mean of as many new seeds as yours falls 19 times in 20, "
    "judging by our seeds. Another machine also trains another proxy, which our seeds don't vary."
)
_IF_VARIED = ("Model", "Augmented", "Proxy")


def side_by_side(table: Table, published: Records) -> Table | None:
    """One row for each cell of `table` that the user has run."""
    pairs = []
    for yours in {runs.records[0].name: runs for runs in table.cells if runs}.values():
        first = yours.records[0]
        pairs.append((yours, Runs(published.find_on(first.data.fingerprint, first.settings))))
    if not any(ours or yours.paper != "-" for yours, ours in pairs):
        return None
    labels = [_labels(yours.records[0]) for yours, _ in pairs]
    header = [k for k in labels[0] if k not in _IF_VARIED or len({v[k] for v in labels} - {""}) > 1]
    rows, values = [], []
    for label, (yours, ours) in zip(labels, pairs, strict=True):
        verdict, bounds = _within_spread(_results(yours), _results(ours))
        names = [label[column] for column in header]
        shown = f"{verdict} ({bounds[0]:.2f} to {bounds[1]:.2f})" if bounds else verdict
        rows.append([*names, _text(yours), _text(ours), yours.paper, shown])
        row: dict[str, Any] = dict(zip(map(str.lower, header), names, strict=True))
        for owner, results in (("yours", _results(yours)), ("ours", _results(ours))):
            row |= {owner: mean(results) if results else None, f"{owner}_seeds": len(results)}
        row |= {"paper": yours.paper, "within_spread": verdict}
        values.append(row | dict(zip(("spread_low", "spread_high"), bounds, strict=False)))
    ours_cells = [ours for _, ours in pairs if ours]
    machines = sorted({r.hardware.device for ours in ours_cells for r in ours.records})
    trained = [yours for yours, _ in pairs if yours.records[0].settings["model"]]
    note = (
        (f"Yours: {provenance(trained)}" if trained else "Percent of the training set removed.")
        + " Ours are the published runs with the same settings"
        + (f", on {', '.join(machines)}." if machines else ".")
        + f"{outdated_note(ours_cells)} {_SPREAD} {table.paper_note}"
    )
    header += ["Yours", "Ours", "Paper", "Within our spread"]
    title = f"{table.title}: yours beside ours"
    return Table(f"{table.name}_side_by_side", title, header, rows, note, values)


def _labels(record: Record) -> dict[str, str]:
    settings = record.settings
    selector = method_label(record)
    return {
        "Dataset": dataset_label(record),
        "Selector": f"random control of {selector}" if settings["control"] else selector,
        "Kept": f"{100 * record.selection.kept / record.data.train:.3g}%",
        "Model": model_label(settings["model"]) if settings["model"] else "",
        "Augmented": ("yes" if settings["recipe"]["augment"] else "no")
        if settings["model"]
        else "",
        "Proxy": proxy_label(settings["proxy"]) if settings["proxy"] else "",
    }


def _results(runs: Runs) -> list[float]:
    """Accuracies, or for runs that only select, the percentage that they removed."""
    if runs and not runs.records[0].settings["model"]:
        return [100 - 100 * record.selection.kept / record.data.train for record in runs.records]
    return runs.scores()


def _text(runs: Runs) -> str:
    if not (results := _results(runs)):
        return "diverged" if runs else NOT_RUN
    mark = OUTDATED if runs.outdated else ""
    return f"{plus_minus(mean(results), runs.std, 2)}{mark} (n={len(results)})"


def _within_spread(yours: list[float], ours: list[float]) -> tuple[str, tuple[float, ...]]:
    """The verdict, and the 95% prediction interval that it rests on."""
    if not yours or not ours:
        return "-", ()
    if (own := half_width(ours)) is None:
        return "equal" if math.isclose(mean(yours), ours[0]) else "unknown, ours is one run", ()
    reach = own * math.sqrt(1 + len(ours) / len(yours))
    verdict = "yes" if abs(mean(yours) - mean(ours)) <= reach + 1e-9 else "no"
    return verdict, (mean(ours) - reach, mean(ours) + reach)
