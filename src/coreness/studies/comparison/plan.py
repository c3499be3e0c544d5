"""Which runs make up the comparison of `cover`. Its runner and its tables both read this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from coreness.datasets import Dataset
from coreness.experiments import runner
from coreness.experiments.preflight import check_sweep
from coreness.experiments.records import Records
from coreness.experiments.settings import Cell, Config, Protocol
from coreness.experiments.sweep import run_sweep
from coreness.selectors import SELECTORS, Selector
from coreness.selectors.baselines import Random
from coreness.selectors.budgeted import BudgetSelector
from coreness.selectors.cover import Cover
from coreness.selectors.homogeneous import GHCIDR
from coreness.sources.splits import is_imbalanced

BALANCED = Random(budget="equal")
RANDOM_FRACTIONS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.9)
COVER_FRACTIONS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.9)
ABLATIONS = {
    "no dropping of the hardest": Cover(beta=0.0),
    "no decay toward the easiest": Cover(decay=False),
    "equal class budgets": Cover(class_power=0.0),
    "a weighted draw, no herding": Cover(herding=False),
    "averaged features, no map": Cover(spatial=False),
    "no loss weights": Cover(weighted=False),
}
_RESNET_RANDOM_FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.3)
_VALIDATION = 0.1
_DUAL_C = (2.0, 5.5, 11.0, 25.0)


@dataclass(frozen=True)
class Plan:
    title: str
    budgets: tuple[float, ...]
    """Where every selector is compared."""
    betas: tuple[float, ...]
    """What ccs and d2 may choose from."""
    ablated: tuple[float, ...] = ()
    half_of_ghcidr: float | None = None
    flawed: bool = True


PLANS = {
    "mnist": Plan("MNIST", (0.01, 0.05, 0.1), (0.01, 0.05, 0.2), (), 0.064, flawed=False),
    "fashion_mnist": Plan(
        "Fashion-MNIST", (0.01, 0.05, 0.1), (0.05, 0.15, 0.3), (0.01, 0.05), 0.116
    ),
    "cifar10": Plan("CIFAR-10", (0.02, 0.05, 0.1), (0.15, 0.3, 0.5), (0.02,)),
}
_ANY_OTHER = Plan("", (0.02, 0.05, 0.1), (0.05, 0.15, 0.3, 0.5))


@dataclass(frozen=True)
class Comparison:
    dataset: Dataset
    protocol: Protocol
    protocols: Mapping[str, Protocol]

    @property
    def plan(self) -> Plan:
        return PLANS.get(self.dataset.name, replace(_ANY_OTHER, title=self.dataset.name))

    def cell(self, selector: Selector, fraction: float) -> Cell:
        return Cell(self.dataset, selector, fraction, self.protocol)

    def curve(self, selector: Selector) -> list[Cell]:
        fractions = RANDOM_FRACTIONS if selector == Random() else COVER_FRACTIONS
        return [self.cell(selector, fraction) for fraction in fractions]

    def trials(self, name: str, fraction: float) -> list[Cell]:
        """The validation runs from which a rival takes its setting; none if it has no such."""
        option, values = ("c", _DUAL_C) if name == "dual" else ("beta", self.plan.betas)
        dataset = replace(self.dataset, validation=_VALIDATION)
        return [
            Cell(dataset, SELECTORS[name](**{option: value}), fraction, self.protocol)
            for value in (values if name in ("ccs", "d2", "dual") else ())
        ]

    def rival(self, name: str, fraction: float, records: Records) -> Cell | None:
        """With its best setting on validation data; None until those runs are recorded."""
        trials = self.trials(name, fraction)
        found = [records.find(trial.settings())[:1] for trial in trials]
        if not all(found):
            return None
        scores = [runs[0].accuracy.last if runs[0].accuracy else 0 for runs in found]
        best = trials[scores.index(max(scores))].selector if trials else SELECTORS[name]()
        return self.cell(best, fraction)

    def ablated(self) -> list[Cell]:
        """The cells of `cover` that are repeated with each of its parts switched off."""
        cells = [self.cell(Cover(), fraction) for fraction in self.plan.ablated]
        return cells + (self.other_models()[:1] if cells else [])

    def other_models(self) -> list[Cell]:
        """The GHCIDR paper's networks at half of its data, and VGG1 at 1%."""
        if (half := self.plan.half_of_ghcidr) is None:
            return []
        return [
            Cell(self.dataset, Cover(), fraction, self.protocols[name])
            for name, fraction in (("paper_fcn", half), ("paper_vgg1", 0.01), ("paper_vgg1", half))
        ]

    def on_resnet(self) -> tuple[list[Cell], ...]:
        """Random's curve; then `cover` from the small proxy, and from a long-trained ResNet-18."""
        small = self.protocols["compare_resnet18"]
        long = replace(small, proxy=self.protocols["paper"].proxy)
        curves = (
            (Random(), _RESNET_RANDOM_FRACTIONS, small),
            (Cover(), self.plan.budgets, small),
            (Cover(), self.plan.budgets, long),
        )
        return tuple([Cell(self.dataset, s, f, p) for f in fractions] for s, fractions, p in curves)

    def flaws(self) -> list[Cell]:
        datasets = replace(self.dataset, flipped=0.2), replace(self.dataset, imbalance=50.0)
        return [Cell(d, Cover(), 0.1, self.protocol) for d in datasets if self.plan.flawed]

    def tuning(self) -> list[Cell]:
        return [
            cell for name in rivals() for f in self.plan.budgets for cell in self.trials(name, f)
        ]

    def cells(self, part: str, records: Records) -> Iterator[Cell]:
        if part == "curves":
            yield from (*self.curve(Cover()), *self.curve(Random()))
        elif part == "rivals":
            found = (self.rival(n, f, records) for n in rivals() for f in self.plan.budgets)
            yield from filter(None, found)
        elif part == "resnet":
            yield from (cell for curve in self.on_resnet() for cell in curve)
        elif part == "ablation":
            yield from (replace(c, selector=s) for c in self.ablated() for s in ABLATIONS.values())
        else:
            for cell in self.other_models() if part == "models" else self.flaws():
                yield from (cell, replace(cell, selector=Random()))


def rivals() -> list[str]:
    """Every other selector that meets any budget. The clustering ones can't go this low."""
    names = (name for name, schema in SELECTORS.items() if issubclass(schema, BudgetSelector))
    return sorted(name for name in names if name != "random" and not SELECTORS[name].needs_file)


def ghcidr_of(cell: Cell) -> Cell:
    return replace(cell, selector=GHCIDR(), fraction=None)


def run_part(config: Config, workspace: runner.Workspace) -> None:
    """One seed of one part. A run that diverges is a result too, so the others go on."""

    def run_all(jobs: list[Config]) -> None:
        if jobs and not check_sweep(jobs, workspace):
            run_sweep(jobs, workspace, lambda job: bool(runner.run(job, workspace)))

    comparison = Comparison(config.dataset, config.cell.protocol, workspace.protocols)
    if config.part == "rivals":
        run_all([replace(config, seed=0).running(cell) for cell in comparison.tuning()])
    jobs = list(map(config.running, comparison.cells(config.part, Records(config.roots.results))))
    run_all(jobs)
    # On imbalanced data, balancing the classes may explain a gain by itself.
    uneven = (job for job in jobs if is_imbalanced(workspace.data(job).class_sizes))
    run_all([replace(job, selector=BALANCED) for job in uneven])
