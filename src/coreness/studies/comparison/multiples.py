"""`cover` against Random's measured curve: the data multiples, their plot, and their cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from coreness.experiments.records import Records
from coreness.experiments.settings import Cell
from coreness.numerics.intervals import half_width, matching_fraction
from coreness.reporting import plots
from coreness.reporting.cells import INTERVALS, Runs, gain, provenance, proxy_label
from coreness.reporting.tables import Table
from coreness.selectors.baselines import Random
from coreness.selectors.cover import Cover
from coreness.studies.base import runs_of
from coreness.studies.comparison.plan import Comparison

_MULTIPLE = (
    "The multiple is the fraction at which Random's curve reaches cover's accuracy, divided by the "
    "fraction that cover kept. Its interval is that of cover's difference from the nearest point "
    "of the curve. > and < mark the curve's ends."
)


def by_fraction(cells: list[Cell], records: Records) -> dict[Any, Runs]:
    return {cell.fraction: runs_of(records, cell) for cell in cells}


@dataclass(frozen=True)
class Curves:
    comparison: Comparison
    cover: dict[float, Runs]
    random: dict[float, Runs]

    @classmethod
    def of(cls, comparison: Comparison, records: Records) -> Curves:
        cover, random = (by_fraction(comparison.curve(s), records) for s in (Cover(), Random()))
        return cls(comparison, cover, random)

    @property
    def cells(self) -> list[Runs]:
        return [*self.cover.values(), *self.random.values()]

    @property
    def measured(self) -> dict[float, float]:
        return {f: runs.mean for f, runs in self.random.items() if runs.mean is not None}

    def needed(self, fraction: float) -> tuple[float, ...]:
        """The fraction at which Random matches `cover`, then its bounds if there are any."""
        runs, curve = self.cover.get(fraction, Runs([])), self.measured
        if runs.mean is None or len(curve) < 2:
            return ()
        nearest = min(curve, key=lambda point: abs(curve[point] - runs.mean))  # type: ignore[operator]
        spread = half_width(runs.scores(), self.random[nearest].scores())
        shifts = (0.0,) if spread is None else (0.0, -spread, spread)
        return tuple(matching_fraction(runs.mean + shift, curve) for shift in shifts)

    def times(self, needed: float, fraction: float) -> str:
        """The multiple, or its bound where Random's curve ends."""
        known = float(np.clip(needed, min(self.measured), max(self.measured)))
        sign = ">" if needed > known * 1.001 else "<" if needed < known / 1.001 else ""
        return f"{sign}{known / fraction:.1f}"

    def multiple(self, fraction: float) -> tuple[str, dict[str, str]]:
        """With its bounds, as text and by column."""
        found = [self.times(value, fraction) for value in self.needed(fraction)] or [""]
        text = found[0] + (f" ({' to '.join(found[1:])})" if found[1:] else "")
        return text, dict(zip(("multiple", "multiple_low", "multiple_high"), found, strict=False))


def multiples_table(curves: list[Curves]) -> Table:
    rows, values = [], []
    everything = [runs for own in curves for runs in own.cells]
    for own in curves:
        for fraction, random in own.random.items():
            cover = own.cover.get(fraction, Runs([]))
            multiple, bounds = own.multiple(fraction)
            text, numbers = gain(cover, random)
            rows.append(
                [
                    own.comparison.plan.title,
                    f"{100 * fraction:g}%",
                    cover.interval(everything) if fraction in own.cover else "",
                    random.interval(everything),
                    text,
                    multiple,
                    f"{cover.records[0].selection.details['beta']:.3f}" if cover else "",
                ]
            )
            values.append(
                {"dataset": own.comparison.dataset.name, "fraction": fraction}
                | cover.values()
                | random.values("random_")
                | numbers
                | bounds
            )
    note = f"{provenance(everything, INTERVALS)} {_MULTIPLE}"
    header = ["Dataset", "Kept", "cover", "Random", "Difference", "Data multiple", "Dropped"]
    shown = everything, lambda: _curves_figure(curves)
    return Table("compare_multiples", "cover against Random", header, rows, note, values, *shown)


def resnet_table(comparisons: list[Comparison], records: Records) -> Table | None:
    rows, values, everything = [], [], []
    for comparison in comparisons:
        cells = comparison.on_resnet()
        random, *covers = (by_fraction(curve, records) for curve in cells)
        if not any(runs for cover in covers for runs in cover.values()):
            continue
        everything += [runs for curve in (random, *covers) for runs in curve.values()]
        proxies = [proxy_label(curve[0].protocol.proxy.settings()) for curve in cells[1:]]
        for fraction in sorted({*random, *covers[0]}):
            baseline = random.get(fraction, Runs([]))
            row = [comparison.plan.title, f"{100 * fraction:g}%", baseline.interval(everything)]
            for proxy, cover in zip(proxies, covers, strict=True):
                runs = cover.get(fraction, Runs([]))
                multiple, bounds = Curves(comparison, cover, random).multiple(fraction)
                row += [runs.interval(everything) if fraction in cover else "", multiple]
                place = {"dataset": comparison.dataset.name, "fraction": fraction, "proxy": proxy}
                values.append(place | runs.values() | baseline.values("random_") | bounds)
            rows.append(row)
    if not rows:
        return None
    header = ["Dataset", "Kept", "Random"]
    header += [text for proxy in proxies for text in (f"cover, from {proxy}", "Data multiple")]
    note = f"{provenance(everything, INTERVALS)} {_MULTIPLE}"
    title = "cover against Random on ResNet-18"
    return Table("compare_resnet", title, header, rows, note, values, everything)


def _curves_figure(curves: list[Curves]) -> Figure:
    figure, all_axes = plots.panels(len(curves), (4.6, 3.2), per_row=2)
    for axes, own in zip(all_axes, curves, strict=True):
        for label, cells, colour in (
            ("cover", own.cover, plots.ACCENT),
            ("Random", own.random, plots.DARK),
        ):
            points = {f: runs for f, runs in cells.items() if runs.mean is not None}
            x, y = 100 * np.array(list(points)), np.array([runs.mean for runs in points.values()])
            spread = [half_width(runs.scores()) or 0 for runs in points.values()]
            axes.plot(x, y, "o-", color=colour, markersize=3.5, label=label)
            axes.fill_between(x, y - spread, y + spread, color=colour, alpha=0.15, linewidth=0)
        for fraction in own.comparison.plan.budgets:
            if (needed := own.needed(fraction)) and needed[0] > fraction:
                end, level = 100 * min(needed[0], max(own.measured)), own.cover[fraction].mean
                assert level is not None
                axes.plot([100 * fraction, end], [level, level], ":", color="black", linewidth=1)
                text = f"{own.times(needed[0], fraction)}×"
                axes.annotate(
                    text,
                    (100 * fraction, level),
                    (-4, 3),
                    textcoords="offset points",
                    ha="right",
                    size=8,
                )
        axes.set(xscale="log", title=own.comparison.plan.title, xlabel="training set kept (%)")
        axes.set_xticks(
            [0.5, 1, 2, 5, 10, 20, 50, 90], ["0.5", "1", "2", "5", "10", "20", "50", "90"]
        )
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    for axes in all_axes[::2]:
        axes.set_ylabel("test accuracy (%)")
    all_axes[0].legend(loc="lower right")
    figure.suptitle(
        "Dotted: how many times more data Random needs. Bands are 95% intervals.", fontsize=10
    )
    return figure
