"""`cover` against the other selectors, on other models and on flawed data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from coreness.datasets import DATASETS
from coreness.experiments.records import Records
from coreness.experiments.settings import Cell
from coreness.reporting.cells import INTERVALS, NOT_RUN, Runs, gain, provenance
from coreness.reporting.tables import Table
from coreness.selectors.baselines import Random
from coreness.selectors.cover import Cover
from coreness.studies.base import Protocols, runs_of
from coreness.studies.comparison.ablation import ablation_table, validation_table
from coreness.studies.comparison.costs import sampling_table, time_table
from coreness.studies.comparison.multiples import Curves, multiples_table, resnet_table
from coreness.studies.comparison.plan import (
    BALANCED,
    PLANS,
    SAMPLING_PARTS,
    SOFT_PARTS,
    Comparison,
    ghcidr_of,
    rivals,
)
from coreness.studies.comparison.soft_labels import soft_table
from coreness.studies.paper_numbers import paper_row


def comparison_tables(records: Records, protocols: Protocols) -> Iterator[Table]:
    """Each table for which there are runs."""
    names = [
        *PLANS,
        *(name for name in DATASETS if name not in PLANS and DATASETS[name]().outline()),
    ]
    every = [Comparison(DATASETS[name](), protocols["compare"], protocols) for name in names]
    curves = [Curves.of(comparison, records) for comparison in every]
    if started := [own for own in curves if any(own.cover.values())]:
        yield multiples_table(started)
        yield time_table(started, records)
    builders = _leaderboard, ablation_table, validation_table, _models, _flaws, resnet_table
    yield from filter(None, (build(every, records) for build in builders))
    yield from filter(None, (sampling_table(part, every, records) for part in SAMPLING_PARTS))
    yield from filter(None, (soft_table(part, every, records) for part in SOFT_PARTS))


def _random(records: Records, cell: Cell) -> Runs:
    return runs_of(records, replace(cell, selector=Random()))


def _leaderboard(comparisons: list[Comparison], records: Records) -> Table | None:
    columns = [
        (own, fraction)
        for own in comparisons
        if any(runs_of(records, cell) for cell in own.tuning())
        for fraction in own.plan.budgets
    ]
    if not columns:
        return None
    cells: dict[str, list[Cell | None]] = {
        selector.name: [own.cell(selector, fraction) for own, fraction in columns]
        for selector in (Cover(), Random())
    }
    cells |= {name: [own.rival(name, f, records) for own, f in columns] for name in rivals()}
    runs = {name: [runs_of(records, cell) for cell in row] for name, row in cells.items()}
    everything = [cell for row in runs.values() for cell in row]

    def lead(name: str) -> float:
        pairs = zip(runs[name], runs["random"], strict=True)
        gaps = [a.mean - b.mean for a, b in pairs if a.mean is not None and b.mean is not None]
        return sum(gaps) / len(gaps) if gaps else -float("inf")

    rows, values = [], []
    for name in sorted(runs, key=lead, reverse=True):
        texts = []
        for (own, fraction), cell, found in zip(columns, cells[name], runs[name], strict=True):
            tuned: dict[str, Any] = {}
            if cell and own.trials(name, fraction):
                tuned = {k: v for k, v in cell.selector.settings().items() if k in ("beta", "c")}
            chosen = "".join(f" [{value:g}]" for value in tuned.values() if found)
            texts.append(found.interval(everything) + chosen)
            row = {"selector": name, "dataset": own.dataset.name, "fraction": fraction}
            values.append(row | found.values() | tuned)
        rows.append(
            [name, f"{lead(name):+.1f}" if any(r.scores() for r in runs[name]) else "-", *texts]
        )
    note = (
        f"{provenance(everything, INTERVALS)} Lead is the mean difference from Random over the "
        "cells that were run. Brackets hold the beta or c that did best on a validation split, in "
        "one run of each value. The clustering selectors can't keep so little."
    )
    header = ["Selector", "Lead", *(own.heading(f) for own, f in columns)]
    return Table("compare_leaderboard", "Leaderboard", header, rows, note, values, everything)


def _models(comparisons: list[Comparison], records: Records) -> Table | None:
    found = [
        (
            own,
            cell,
            runs_of(records, cell),
            _random(records, cell),
            runs_of(records, ghcidr_of(cell)),
        )
        for own in comparisons
        for cell in own.other_models()
    ]
    if not any(cover for _, _, cover, _, _ in found):
        return None
    everything = [runs for _, _, *own in found for runs in own]
    rows, values = [], []
    for own, cell, cover, random, ghcidr in found:
        model, (text, numbers) = cell.protocol.model.name, gain(cover, random)
        row: dict[str, Any] = {
            "dataset": own.dataset.name,
            "model": model,
            "fraction": cell.fraction,
        }
        row |= cover.values() | random.values("random_") | numbers
        twice = ["", ""]
        if cell.fraction == own.plan.half_of_ghcidr:
            paper = paper_row(
                "ghcidr_tables", model=model, dataset=own.dataset.name, selector="ghcidr"
            )
            twice = [ghcidr.interval(everything), f"{paper['accuracy']:.2f}"]
            row |= ghcidr.values("ghcidr_") | {"paper_accuracy": paper["accuracy"]}
        scores = (runs.interval(everything) for runs in (cover, random))
        rows.append([own.heading(cell.fraction), model, *scores, text, *twice])
        values.append(row)
    note = (
        f"{provenance(everything, INTERVALS)} GHCIDR keeps twice as much. Paper is its accuracy in "
        "Mody et al. 2021."
    )
    header = ["Kept", "Model", "cover", "Random", "Difference", "GHCIDR", "Paper"]
    title = "cover on the GHCIDR paper's models"
    return Table("compare_models", title, header, rows, note, values, everything)


def _flaws(comparisons: list[Comparison], records: Records) -> Table | None:
    """On imbalanced data, `cover` has a row against Random and one against balanced Random."""
    found = [
        (
            own,
            cell,
            name,
            runs_of(records, cell),
            runs_of(records, replace(cell, selector=baseline)),
        )
        for own in comparisons
        if own.dataset.name in PLANS
        for cell in own.flaws()
        for name, baseline in (("Random", Random()), ("Balanced Random", BALANCED))
        if baseline != BALANCED or not cell.dataset.flipped
    ]
    if not any(cover for *_, cover, _ in found):
        return None
    everything = [runs for *_, cover, random in found for runs in (cover, random)]
    rows, values = [], []
    for own, cell, baseline, cover, random in found:
        dataset, (text, numbers) = cell.dataset, gain(cover, random)
        flaw = (
            f"{100 * dataset.flipped:g}% flipped" if dataset.flipped else f"{dataset.imbalance:g}:1"
        )
        shares = [_mislabelled(runs) if dataset.flipped else None for runs in (cover, random)]
        wrong = [NOT_RUN if share is None else f"{share:.2f}%" for share in shares]
        scores = cover.interval(everything), baseline, random.interval(everything), text
        rows.append([own.heading(cell.fraction), flaw, *scores])
        rows[-1] += wrong if dataset.flipped else ["", ""]
        values.append(
            {"dataset": dataset.name, "flaw": flaw, "baseline": baseline}
            | cover.values()
            | random.values("random_")
            | numbers
            | dict(zip(("mislabelled", "random_mislabelled"), shares, strict=True))
        )
    note = (
        f"{provenance(everything, INTERVALS)} The test split is clean and balanced, and the proxy "
        "is trained on the flawed data. Balanced Random draws equally many from each class, or all "
        "of a class that is too small for that."
    )
    header = ["Kept", "Flaw", "cover", "Baseline", "Its accuracy", "Difference"]
    header += ["Mislabelled in cover", "In the baseline"]
    title = "cover on wrong labels and imbalanced classes"
    return Table("compare_flaws", title, header, rows, note, values, everything)


def _mislabelled(runs: Runs) -> float | None:
    shares = [100 * r.selection.details["mislabelled"] / r.selection.kept for r in runs.records]
    return sum(shares) / len(shares) if shares else None
