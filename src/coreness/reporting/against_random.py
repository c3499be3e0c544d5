"""Every recorded selector against Random: one table and one plot per dataset and protocol."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from coreness.experiments.record import Record
from coreness.experiments.records import Records
from coreness.reporting.cells import Runs, dataset_label, method_label, provenance
from coreness.reporting.tables import Table, slug
from coreness.selectors.base import selector_label
from coreness.selectors.baselines import Random
from coreness.sources.splits import is_imbalanced
from coreness.storage.keys import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from coreness.reporting.plots import Curves

_WIDEST_LINEAR = 9  # the largest fraction over the smallest
_LONGEST_NAME = 60
_BALANCED = (
    " The classes are imbalanced, so balancing them may explain a gain by itself. Balanced Random "
    "is selector=random selector.budget=equal."
)


def summaries(records: Records) -> Iterator[Table]:
    setups = defaultdict(list)
    for versions in records.cells.values():
        for fingerprint, runs in versions.items():
            settings = runs[0].settings
            if settings["model"] and not settings["control"]:
                setup = [fingerprint, *(settings[key] for key in ("dataset", "model", "recipe"))]
                setup += ["soft"] * settings.get("soft_labels", False)
                setups[digest(setup)].append(Runs(runs))
    tables = {}
    for key, cells in sorted(setups.items()):
        proxies = {digest(p): p for c in cells if (p := c.records[0].settings["proxy"])}
        for proxy in list(proxies.values()) or [None]:  # Random and full belong with every proxy
            own = [c for c in cells if c.records[0].settings["proxy"] in (proxy, None)]
            tables[digest([key, proxy])[:6]] = _summary(records, own)
    uses = Counter(table.name for table in tables.values())
    for key, table in tables.items():
        if uses[table.name] > 1:  # the note says what sets them apart
            table = replace(table, name=f"{table.name}_{key}", title=f"{table.title} ({key})")
        yield replace(table, figure=lambda table=table: _figure(records, table))  # type: ignore[misc]


def random_for(records: Records, runs: Runs, budget: str = "proportional") -> Runs:
    """The cell's own control if it was run, or else Random at the same fraction."""
    first = runs.records[0]
    plain: dict[str, Any] = {"selector": Random(budget).settings(), "proxy": None, "control": False}
    if first.settings.get("soft_labels"):  # Random gets the same teacher
        del plain["proxy"]
    plain["fraction"] = first.settings["fraction"] or _kept(runs)
    for change in (plain,) if budget == "equal" else ({"control": True}, plain):
        if same_data := records.find_on(first.data.fingerprint, first.settings | change):
            return Runs(same_data)
    return Runs([])


def _kept(runs: Runs) -> float:
    return runs.records[0].selection.kept / runs.records[0].data.train


def _label(runs: Runs) -> str:
    return method_label(runs.records[0])


def _summary(records: Records, cells: list[Runs]) -> Table:
    first = max((runs.records[0] for runs in cells), key=lambda r: r.settings["proxy"] is not None)
    baselines = {"Random": "proportional"}
    if "imbalance" in first.settings["dataset"] or is_imbalanced(first.data.per_class or [1]):
        baselines["Balanced Random"] = "equal"
    cells = sorted(cells, key=lambda runs: (_kept(runs), -(runs.mean or 0), _label(runs)))
    rows, values, randoms = [], [], []
    for runs in cells:
        rows.append([_label(runs), f"{100 * _kept(runs):.3g}%", runs.text(cells)])
        row: dict[str, Any] = {"selector": _label(runs), "fraction": _kept(runs)} | runs.values()
        for name, budget in baselines.items():
            random = random_for(records, runs, budget)
            gain = (
                ""
                if runs.mean is None or random.mean is None
                else f"{runs.mean - random.mean:+.1f}"
            )
            itself = _label(runs) in ("full", "random", selector_label(Random(budget).settings()))
            rows[-1] += ["", ""] if itself else [random.text(cells), gain]
            row |= random.values(name.lower().replace(" ", "_") + "_")
            randoms.append(random)
        values.append(row)

    note = provenance([*cells, *(runs for runs in randoms if runs.outdated)])
    if any(record.settings["control"] for runs in randoms for record in runs.records):
        note += " Where a selector has a control, Random is that: equal in size, but not by class."
    if len(baselines) > 1:
        note += _BALANCED
    if first.protocol == "custom":
        parts = ("dataset", "model", "recipe", "proxy")
        note += " Settings: " + json.dumps({part: first.settings[part] for part in parts})
    against = (text for name in baselines for text in (name, "Difference"))
    header = ["Selector", "Kept", "Accuracy", *against]
    return Table(*_name_and_title(first), header, rows, note, values, cells)


def _name_and_title(record: Record) -> tuple[str, str]:
    dataset, augmented = dataset_label(record), record.settings["recipe"]["augment"]
    name = f"summary/{slug(dataset)[:_LONGEST_NAME]}_{record.protocol}"
    if record.data.title:
        dataset += f" ({record.data.train:,} samples, data {record.data.fingerprint})"
    title = (
        f"{dataset}, {record.protocol} protocol, {'with' if augmented else 'without'} augmentation"
    )
    if record.settings.get("soft_labels"):
        name, title = f"{name}_soft_labels", f"{title}, all on soft labels"
    return name + ("" if augmented else "_unaugmented"), title


def _figure(records: Records, table: Table) -> Figure:
    from coreness.reporting.plots import points_of

    curves: dict[str, dict[float, Runs]] = defaultdict(dict)
    for runs in table.cells:
        curves[_label(runs)][_kept(runs)] = runs
        if (random := random_for(records, runs)) and _label(runs) != "full":
            curves["random"].setdefault(_kept(random), random)
    return accuracy_figure({k: points_of(curves[k]) for k in sorted(curves)}, table.title)


def accuracy_figure(
    curves: Curves, title: str, baselines: Mapping[str, str] | None = None
) -> Figure:
    """`baselines` has other names for the curves "random" and "full"."""
    from matplotlib.ticker import LogLocator

    from coreness.reporting import plots

    figure, (axes,) = plots.panels(1, (8, 4.2))
    plots.draw_curves(axes, curves, baselines)
    figure.suptitle(plots.plain(title))
    if fractions := [fraction for points in curves.values() for fraction in points]:
        if max(fractions) > _WIDEST_LINEAR * min(fractions):
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        figure.legend(loc="upper left", bbox_to_anchor=(1, 0.94), fontsize=8)
    return figure
