"""Whether a subset saves compute: against Random, all the data, and per-epoch sampling."""

from typing import Any

import numpy as np

from coreness.experiments.record import Record
from coreness.experiments.records import Records
from coreness.reporting.cells import INTERVALS, NOT_RUN, gain, provenance
from coreness.reporting.tables import Table
from coreness.selectors.cover import Cover
from coreness.studies.base import runs_of
from coreness.studies.comparison.multiples import Curves
from coreness.studies.comparison.plan import SAMPLINGS, Comparison


def sampling_table(part: str, comparisons: list[Comparison], records: Records) -> Table | None:
    found = {
        own.plan.title: {name: runs_of(records, c) for name, c in own.samplings(part).items()}
        for own in comparisons
    }
    found = {title: row for title, row in found.items() if any(row[name] for name in SAMPLINGS)}
    if not found:
        return None
    everything = [runs for row in found.values() for runs in row.values()]
    rows, values = [], []
    for title, row in found.items():
        full, half, *_ = row.values()
        for name, runs in row.items():
            alone = (r for r in runs.records if not r.hardware.side_by_side)
            seconds = min((r.seconds.training for r in alone if r.seconds.training), default=None)
            rows.append(
                [title, name, runs.interval(everything), f"{seconds:.0f}" if seconds else ""]
            )
            values.append({"dataset": title, "method": name, "seconds": seconds} | runs.values())
            for prefix, other in (("full_", full), ("half_", half)):
                text, numbers = (
                    gain(runs, other) if runs is not other and runs is not full else ("", {})
                )
                rows[-1].append(text)
                values[-1] |= {prefix + key: value for key, value in numbers.items()}
    header = ["Dataset", "Training", "Accuracy", "Seconds", "Against the full run", "Against half"]
    note = (
        f"{provenance(everything, INTERVALS)} No row needs a proxy or a pass of its own. Seconds "
        "are the fastest seed's, with the scoring after each epoch. Runs that shared a GPU have "
        "none."
    )
    title = "Per-epoch sampling, with half of the steps"
    return Table(f"compare_{part}", title, header, rows, note, values, everything)


def time_table(curves: list[Curves], records: Records) -> Table:
    rows, values, cells = [], [], []
    for own in curves:
        once = _proxy_seconds(own, records)
        trained = [record for runs in own.cells for record in runs.records if record.accuracy]
        for fraction in own.comparison.plan.budgets:
            runs, needed = own.cover[fraction], own.needed(fraction)
            if not needed:
                continue
            selection = min(record.seconds.own_selection for record in runs.records)
            matching = float(np.clip(needed[0], min(own.measured), max(own.measured)))
            training, rival = (_training_seconds(own, trained, f) for f in (fraction, matching))
            pays = None
            if once is not None and rival > training:
                pays = int(np.ceil((once + selection) / (rival - training)))
            seconds = {
                "proxy": once,
                "selection": selection,
                "training": training,
                "random_training": rival,
            }
            all_data = runs_of(records, own.comparison.all_data_for(fraction))
            cells += [runs, all_data]
            rows.append(
                [
                    own.comparison.plan.title,
                    f"{100 * fraction:g}%",
                    *(NOT_RUN if value is None else f"{value:.1f}" for value in seconds.values()),
                    "-" if once is None else str(pays or "never"),
                    runs.interval(own.cells),
                    all_data.interval(own.cells),
                ]
            )
            row: dict[str, Any] = {"dataset": own.comparison.dataset.name, "fraction": fraction}
            values.append(row | seconds | {"runs_to_pay": pays})
            values[-1] |= runs.values() | all_data.values("all_data_")
    found = [record for own in curves for runs in own.cells for record in runs.records]
    machines = sorted({f"{r.hardware.device}, threads: {r.hardware.threads}" for r in found})
    note = (
        "Seconds. Proxy is its training and the extraction of its features, paid once for all "
        "budgets. Selection is the fastest seed's. Training is the number of steps at the pace of "
        "the fastest run; Random's is at the size that matches cover's accuracy. Pays after "
        "is how many trainings on the subset repay the proxy and the selection. It falls in "
        "proportion as the model gets costlier than the proxy. The last two columns are test "
        "accuracies after the same number of steps, ± half of their 95% interval: on cover's "
        "subset, and on all the data, which needs no selection. "
        f"Hardware: {'; '.join(machines)}."
    )
    header = [
        "Dataset",
        "Kept",
        "Proxy",
        "Selection",
        "Training",
        "Random's training",
        "Pays after",
        "cover",
        "All data, same steps",
    ]
    title = "When selection pays for itself"
    return Table("compare_time", title, header, rows, note, values, cells)


def _training_seconds(own: Curves, trained: list[Record], fraction: float) -> float:
    """Every step costs the same, so the fastest run is the one that nothing else disturbed."""
    steps = own.comparison.protocol.recipe.total_steps
    step = min((r.seconds.training or np.inf) / steps(r.selection.kept) for r in trained)
    return step * steps(round(fraction * trained[0].data.train))


def _proxy_seconds(own: Curves, records: Records) -> float | None:
    wanted = own.comparison.cell(Cover(), 1.0).settings()
    same = [r for r in records.all if all(r.settings[k] == wanted[k] for k in ("dataset", "proxy"))]
    devices = {r.hardware.device for runs in own.cells for r in runs.records}
    same = [r for r in same if r.hardware.device in devices]
    training = [r.seconds.proxy for r in same if r.seconds.proxy is not None]
    maps = [r.seconds.features or 0 for runs in own.cover.values() for r in runs.records]
    return min(training) + max(maps, default=0) if training else None
