"""A test of the RK-core paper's claim that good subsets span the whole range of coreness."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean
from typing import TYPE_CHECKING, Any

from coreness.datasets import Cifar10
from coreness.experiments.record import Record
from coreness.experiments.records import Records, structure_name
from coreness.experiments.settings import Cell, Protocol
from coreness.foundation.arrays import Arrays
from coreness.reporting.cells import Runs, provenance
from coreness.reporting.tables import Table
from coreness.selectors.rkcore import RKCoreHigh, RKCoreStratified
from coreness.structure.diversity import coreness_distance
from coreness.studies.base import Command, PaperTable, Scope
from coreness.studies.rkcore_table1 import RKCoreTable1
from coreness.studies.rkcore_table2 import FRACTIONS, RKCoreTable2

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SELECTORS = {
    label: selector
    for table in (RKCoreTable2, RKCoreTable1)
    for label, selector in zip(table.columns, table.selectors.values(), strict=True)
} | {"Stratified": RKCoreStratified()}

Rows = list[dict[str, Any]]


class RKCoreDiversity(PaperTable, name="rkcore_diversity"):
    """It has no runs of its own. It measures those of Tables 1 and 2."""

    def commands(self, scope: Scope) -> Iterator[Command]:
        yield ["task=report", f"group={self.name}"]

    def table(self, records: Records, name: str, protocol: Protocol) -> Table | None:
        cells = {
            (label, f): Runs(records.find(Cell(Cifar10(), selector, f, protocol).settings()))
            for f in FRACTIONS
            for label, selector in _SELECTORS.items()
        }
        cells = {key: runs for key, runs in cells.items() if runs.scores()}
        picked = [runs.records[0] for (label, _), runs in cells.items() if label != "Random"]
        if not picked or not (structure := _structure(records, protocol, picked[0])):
            return None

        values: Rows = []
        by_fraction = defaultdict(list)
        for (label, fraction), runs in cells.items():
            subsets = map(records.indices, runs.records)
            distance = mean(
                coreness_distance(structure["coreness"], structure["labels"], s) for s in subsets
            )
            values.append(
                {"selector": label, "fraction": fraction, "distance": distance} | runs.values()
            )
            by_fraction[fraction].append(values[-1])
        labels = [label for label in _SELECTORS if any(row["selector"] == label for row in values)]
        rows = []
        for fraction, own in by_fraction.items():
            shown = {row["selector"]: f"{row['distance']:.2f}" for row in own}
            rows.append([f"{fraction:.0%}", *(shown.get(k, "-") for k in labels), _spearman(own)])
        title = f"Coreness distance of CIFAR-10 subsets, {name} protocol"
        note = (
            "Kolmogorov-Smirnov distance between the coreness of a subset and of its class, "
            "averaged over classes and seeds. Spearman is its rank correlation with accuracy along "
            f"the row; the paper's claim predicts a negative one. {provenance(cells.values())}"
        )
        return Table(
            f"{self.name}_{name}",
            title,
            ["Kept", *labels, "Spearman"],
            rows,
            note,
            values,
            figure=lambda: _figure(by_fraction, labels, title),
        )


def _structure(records: Records, protocol: Protocol, run: Record) -> Arrays | None:
    """The coreness of CIFAR-10 under the proxy behind `run`, if `task=figures` has stored it."""
    settings = Cell(Cifar10(), RKCoreHigh(), None, protocol, trains=False).settings()
    today, made = records.today(settings), run.revisions
    revisions = made and {part: made[part] for part in today} | {"selector": today["selector"]}
    return records.arrays(structure_name(settings, revisions, run.data.fingerprint))


def _spearman(rows: Rows) -> str:
    from scipy.stats import spearmanr

    distances, accuracies = ([row[key] for row in rows] for key in ("distance", "accuracy"))
    varied = len(rows) > 2 and len(set(distances)) > 1 and len(set(accuracies)) > 1
    return f"{spearmanr(distances, accuracies).statistic:+.2f}" if varied else "-"


def _figure(by_fraction: dict[float, Rows], labels: list[str], title: str) -> Figure:
    from coreness.reporting import plots

    figure, all_axes = plots.panels(len(by_fraction), (3, 2.8), per_row=4)
    handles = {}
    for axes, (fraction, own) in zip(all_axes, by_fraction.items(), strict=True):
        for row in own:
            index = labels.index(row["selector"])
            colour = "black" if row["selector"] == "Random" else f"C{index}"
            handles[row["selector"]] = axes.scatter(
                row["distance"], row["accuracy"], color=colour, marker=plots.MARKERS[index]
            )
        axes.set_title(f"{fraction:.0%} kept, Spearman {_spearman(own)}", fontsize=10)
        axes.grid(alpha=0.3)
    figure.suptitle(title)
    figure.supxlabel("distance between the coreness distributions of subset and class")
    figure.supylabel("accuracy (%)")
    figure.legend(handles.values(), handles.keys(), loc="outside right center")
    return figure
