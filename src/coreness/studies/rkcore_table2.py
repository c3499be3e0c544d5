"""The RK-core paper's Table 2: DeepCore's methods at eight fractions, with Figures 3 and 4."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from coreness.datasets import Cifar10
from coreness.experiments.records import Records
from coreness.experiments.settings import Cell, Protocol
from coreness.reporting.cells import Runs, provenance
from coreness.reporting.tables import Table
from coreness.selectors.baselines import Full, Random
from coreness.selectors.boundary import DeepFool, Uncertainty
from coreness.selectors.errors import GraNd
from coreness.selectors.geometry import KCenter
from coreness.selectors.matching import Glister
from coreness.studies.base import Command, PaperTable, Scope
from coreness.studies.paper_numbers import RKCORE_NOTE, paper_row, paper_text, paper_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FRACTIONS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9)


class RKCoreTable2(PaperTable, name="rkcore_table2"):
    protocol = "paper_deepcore"
    selectors = {
        "deepfool": DeepFool(),
        "uncertainty": Uncertainty(),
        "kcenter": KCenter(),
        "grand": GraNd(),
        "paper/glister": Glister(rounds=1),  # DeepCore's code never updates the last layer
        "random": Random(),
    }
    columns = ("DeepFool", "Uncertainty", "k-Center", "GraNd", "Glister", "Random")
    grid = {
        "dataset": ["cifar10"],
        "seed": range(5),
        "fraction": FRACTIONS,
        "selector": [*selectors, "full"],
    }

    def commands(self, scope: Scope) -> Iterator[Command]:
        yield from super().commands(scope)
        if self.sweep(scope) and scope.selectors is None:
            yield [*self.airplanes(scope), "task=figures", "selector=kcenter"]
            yield ["task=report", f"group=rkcore_diversity_{scope.protocol(self.protocol)}"]

    def airplanes(self, scope: Scope) -> Command:
        """The settings of Figures 3 and 4."""
        shown = "dataset=cifar10", "fraction=0.05", "class_name=airplane"
        return ["group=rkcore_figures", f"protocol={scope.protocol(self.protocol)}", *shown]

    def table(self, records: Records, name: str, protocol: Protocol) -> Table | None:
        grid = dict.fromkeys(self.selectors.values(), FRACTIONS) | {Full(): (1.0,)}
        curves: dict[str, dict[float, Runs]] = {selector.name: {} for selector in grid}
        values = []
        for selector, fraction in ((s, f) for s, fractions in grid.items() for f in fractions):
            where = {"selector": selector.name, "fraction": fraction}
            paper = paper_row(self.name, **where)
            found = records.find(Cell(Cifar10(), selector, fraction, protocol).settings())
            curves[selector.name][fraction] = runs = Runs(found, paper_text(paper))
            values.append({"protocol": name} | where | runs.values() | paper_values(paper))
        everything = [runs for curve in curves.values() for runs in curve.values()]
        if not self.is_started(everything, name):
            return None
        rows = []
        for fraction in (*FRACTIONS, 1.0):
            names = ("full" if fraction == 1 else s.name for s in self.selectors.values())
            own = [curves[selector][fraction] for selector in names]
            rows.append([f"{fraction:.0%}", records.owner, *(r.text(everything) for r in own)])
            rows.append([f"{fraction:.0%}", "paper", *(runs.paper for runs in own)])
        title = f"RK-core Table 2: coreset methods on CIFAR-10, {name} protocol"
        trained = f"{protocol.model.name}, {protocol.recipe.epochs} epochs, last epoch"
        return Table(
            f"{self.name}_{name}",
            title,
            ["Kept", "Source", *self.columns],
            rows,
            provenance(everything) + " At 100% every method is the same run on all the data.",
            values,
            everything,
            lambda: self._figure(curves, title, f"{records.owner.capitalize()}: {trained}"),
            RKCORE_NOTE,
        )

    def _figure(self, curves: dict[str, dict[float, Runs]], title: str, left_title: str) -> Figure:
        from coreness.reporting import plots

        def paper_point(selector: str, fraction: float) -> tuple[float, float | None]:
            row = paper_row(self.name, selector=selector, fraction=fraction)
            return row["accuracy"], row["std"]

        figure, (left, right) = plots.panels(2, (5.2, 4))
        right.sharex(left)
        right.sharey(left)
        plots.draw_curves(right, {s: {f: paper_point(s, f) for f in curves[s]} for s in curves})
        plots.draw_curves(left, {name: plots.points_of(curve) for name, curve in curves.items()})
        left.set_title(left_title)
        right.set_title("The paper's: resnet18, 150 epochs, best epoch")
        right.legend(loc="lower right")
        figure.suptitle(title)
        return figure
