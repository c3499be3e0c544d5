"""Subsets with soft labels, beside the same subsets and Random's with their own labels."""

from coreness.experiments.records import Records
from coreness.reporting.cells import INTERVALS, Runs, provenance, proxy_label
from coreness.reporting.tables import Table
from coreness.studies.base import runs_of
from coreness.studies.comparison.multiples import Curves, by_fraction
from coreness.studies.comparison.plan import Comparison, with_controls

_TITLES = {
    "soft": "Soft labels",
    "soft_vgg1": "Soft labels on VGG1, which is not their teacher",
    "soft_resnet": "Soft labels on ResNet-18, from a small teacher and from a large one",
}
_NOTE = (
    "Soft labels come from the proxy, for Random too. Each multiple is the fraction at which "
    "Random's curve reaches that accuracy, divided by the fraction kept. That curve has the data's "
    "own labels and {steps:g} steps times the square root of the samples. > and < mark its ends."
)
_REMARKS = {
    "soft": " The rows with more steps get as many as Random does with {times} times the data.",
    "soft_vgg1": " Here it has two points, at this fraction and at {times} times as much.",
    "soft_resnet": " The teacher is also the proxy through which cover picks.",
}


def soft_table(part: str, comparisons: list[Comparison], records: Records) -> Table | None:
    found = [
        (own, cell, {name: runs_of(records, c) for name, c in with_controls(cell).items()})
        for own in comparisons
        if any(runs_of(records, with_controls(cell)["cover, soft"]) for cell in own.soft(part))
        for cell in own.soft(part)
    ]
    if not found:
        return None
    everything = [runs for *_, row in found for runs in row.values()]
    rows, values = [], []
    curves: list[Runs] = []
    for own, cell, row in found:
        fraction, outline = cell.fraction, own.dataset.outline()
        assert fraction and outline
        random = by_fraction(own.soft_curve(part), records)
        curves += random.values()
        steps = cell.protocol.recipe.total_steps(round(fraction * outline.train))
        teacher = proxy_label(cell.protocol.proxy.settings())
        varied = teacher if part == "soft_resnet" else f"{steps:,}"
        rows.append([own.plan.title, f"{100 * fraction:g}%", varied])
        rows[-1] += (runs.interval(everything) for runs in row.values())
        for name, runs in row.items():
            text, bounds = Curves(own, {fraction: runs}, random).multiple(fraction)
            rows[-1] += [text] * name.endswith("soft")
            place = {"dataset": own.dataset.name, "fraction": fraction, "steps": steps}
            values.append(place | {"teacher": teacher, "subset": name} | runs.values() | bounds)
    note = _NOTE.format(steps=found[0][1].protocol.recipe.root_steps)
    times = sorted({own.plan.soft_steps_of or 1 for own, *_ in found})
    note += _REMARKS[part].format(times=" or ".join(map(str, times)))
    names = list(found[0][2])
    header = ["Dataset", "Kept", "Teacher" if part == "soft_resnet" else "Steps", *names]
    header += [f"Multiple of {name}" for name in names if name.endswith("soft")]
    note = f"{provenance(everything, INTERVALS)} {note}"
    return Table(f"compare_{part}", _TITLES[part], header, rows, note, values, everything + curves)
