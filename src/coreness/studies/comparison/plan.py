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
from coreness.selectors.baselines import Full, Random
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
SMALL_PARTS = {
    name: ABLATIONS[name]
    for name in ("equal class budgets", "averaged features, no map", "no loss weights")
} | {"none of the three": Cover(class_power=0.0, spatial=False, weighted=False)}
SOFT_FRACTIONS = (0.02, 0.05)
SOFT_PARTS = ("soft", "soft_vgg1", "soft_resnet")
SAMPLING_PARTS = ("sampling", "sampling_resnet")
SAMPLINGS = {
    "Half as long": "shuffled",
    "RS2": "rs2",
    "InfoBatch": "infobatch",
    "By margins": "margins",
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
    random_fractions: tuple[float, ...] = ()
    """A shorter curve for Random, with `cover` at the budgets alone."""
    soft_steps_of: int | None = None
    """Soft labels are also trained for the steps of a subset that is this many times larger."""
    validated: tuple[tuple[float, float], ...] = ()
    """The imbalance and the fraction of each ablation on a validation split."""


PLANS = {
    "mnist": Plan(
        "MNIST",
        (0.01, 0.05, 0.1),
        (0.01, 0.05, 0.2),
        (),
        0.064,
        flawed=False,
        validated=((1, 0.005), (1, 0.02)),
    ),
    "fashion_mnist": Plan(
        "Fashion-MNIST",
        (0.01, 0.05, 0.1),
        (0.05, 0.15, 0.3),
        (0.01, 0.05),
        0.116,
        soft_steps_of=4,
        validated=((1, 0.2), (50, 0.1)),
    ),
    "cifar10": Plan(
        "CIFAR-10",
        (0.02, 0.05, 0.1),
        (0.15, 0.3, 0.5),
        (0.02,),
        soft_steps_of=4,
        validated=((1, 0.2), (50, 0.1)),
    ),
    "cifar100": Plan(
        "CIFAR-100",
        (0.02, 0.05, 0.1),
        (0.15, 0.3, 0.5),
        flawed=False,
        random_fractions=(0.02, 0.05, 0.1, 0.2, 0.3, 0.5),
        soft_steps_of=8,
        validated=((1, 0.02), (1, 0.05), (10, 0.1)),
    ),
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

    def heading(self, fraction: float | None) -> str:
        return f"{self.plan.title} {100 * (fraction or 0):g}%"

    def cell(self, selector: Selector, fraction: float) -> Cell:
        return Cell(self.dataset, selector, fraction, self.protocol)

    def curve(self, selector: Selector) -> list[Cell]:
        short = self.plan.random_fractions
        random, cover = (short, self.plan.budgets) if short else (RANDOM_FRACTIONS, COVER_FRACTIONS)
        fractions = random if selector == Random() else cover
        return [self.cell(selector, fraction) for fraction in fractions]

    def all_data_for(self, fraction: float) -> Cell | None:
        """Every sample, for as many steps as a subset of that fraction gets."""
        if not (outline := self.dataset.outline()):
            return None
        steps = self.protocol.recipe.total_steps(round(fraction * outline.train))
        recipe = replace(self.protocol.recipe, steps=steps, root_steps=None)
        return Cell(self.dataset, Full(), None, replace(self.protocol, recipe=recipe))

    def soft(self, part: str) -> list[Cell]:
        """The cells of `cover` that `with_controls` repeats with soft labels."""
        if not (times := self.plan.soft_steps_of):
            return []
        if part == "soft_vgg1":
            return [Cell(self.dataset, Cover(), SOFT_FRACTIONS[0], self.protocols["compare_vgg1"])]
        if part == "soft_resnet":
            _, *covers = self.on_resnet()
            return [cell for curve in covers for cell in curve if cell.fraction in SOFT_FRACTIONS]
        recipe = self.protocol.recipe
        longer = replace(recipe, root_steps=round((recipe.root_steps or 0) * times**0.5, 1))
        protocols = self.protocol, replace(self.protocol, recipe=longer)
        return [Cell(self.dataset, Cover(), f, p) for p in protocols for f in SOFT_FRACTIONS]

    def soft_curve(self, part: str) -> list[Cell]:
        """Random's curve, against which soft labels are measured. On VGG1 it has only its ends."""
        if part != "soft_vgg1":
            return self.curve(Random()) if part == "soft" else self.on_resnet()[0]
        return [
            replace(cell, selector=Random(), fraction=SOFT_FRACTIONS[0] * times)
            for cell in self.soft(part)
            for times in (1, self.plan.soft_steps_of or 1)
        ]

    def samplings(self, part: str) -> dict[str, Cell]:
        """All the data with the quick recipe, and each way of taking half of its steps."""
        quick = self.protocols["quick"]
        if part == "sampling_resnet":
            quick = replace(quick, model=self.protocols["compare_resnet18"].model)
        halves = {
            name: replace(quick, recipe=replace(quick.recipe, sampling=sampling, step_share=0.5))
            for name, sampling in SAMPLINGS.items()
        }
        protocols = {"The full run": quick} | halves
        return {name: Cell(self.dataset, Full(), None, own) for name, own in protocols.items()}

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

    def validated(self) -> list[Cell]:
        """The same for `SMALL_PARTS`, which a validation split decides on."""
        held_out = replace(self.dataset, validation=_VALIDATION)
        return [
            Cell(replace(held_out, imbalance=float(imbalance)), Cover(), fraction, self.protocol)
            for imbalance, fraction in self.plan.validated
        ]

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
            yield from filter(None, map(self.all_data_for, self.plan.budgets))
        elif part in SOFT_PARTS:
            yield from (own for cell in self.soft(part) for own in with_controls(cell).values())
            yield from self.soft_curve(part) if part != "soft" and self.soft(part) else ()
        elif part in SAMPLING_PARTS:
            yield from self.samplings(part).values()
        elif part == "rivals":
            found = (self.rival(n, f, records) for n in rivals() for f in self.plan.budgets)
            yield from filter(None, found)
        elif part == "resnet":
            yield from (cell for curve in self.on_resnet() for cell in curve)
        elif part == "ablation":
            yield from (replace(c, selector=s) for c in self.ablated() for s in ABLATIONS.values())
            variants = Cover(), *SMALL_PARTS.values()
            yield from (replace(c, selector=s) for c in self.validated() for s in variants)
        else:
            for cell in self.other_models() if part == "models" else self.flaws():
                yield from (cell, replace(cell, selector=Random()))


def rivals() -> list[str]:
    """Every other selector that meets any budget. The clustering ones can't go this low."""
    names = (name for name, schema in SELECTORS.items() if issubclass(schema, BudgetSelector))
    return sorted(name for name in names if name != "random" and not SELECTORS[name].needs_file)


def with_controls(cell: Cell) -> dict[str, Cell]:
    random = replace(cell, selector=Random())
    return {
        "Random": random,
        "Random, soft": replace(random, soft_labels=True),
        "cover": cell,
        "cover, soft": replace(cell, soft_labels=True),
    }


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
    on_test = (job for job in jobs if not job.dataset.validation and job.selector != Full())
    uneven = (job for job in on_test if is_imbalanced(workspace.data(job).class_sizes))
    run_all([replace(job, selector=BALANCED) for job in uneven])
