"""The tables and the learning curves of simulated labelling."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from coreness.experiments.record import Record
from coreness.experiments.records import Records
from coreness.labelling.simulation.settings import OURS, RANDOM, STRATEGIES
from coreness.numerics.intervals import matching_fraction
from coreness.reporting.cells import Runs, dataset_label, outdated_note, plus_minus, proxy_label
from coreness.reporting.tables import Table, slug
from coreness.storage.keys import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MULTIPLE = (
    "In brackets is the data multiple: the labels at which Random's mean curve reaches that "
    "accuracy, divided by the labels used. > and < mark the curve's ends. With spreading, the "
    "probe is trained on the whole pool, under the given and the predicted labels."
)
_SPREAD_SCORES = {
    "predicted_right": "predicted labels that are right",
    "mean_confidence": "mean confidence",
    "calibration_error": "calibration error",
}


@dataclass(frozen=True)
class _Curves:
    """The runs on one pool, by strategy."""

    runs: dict[str, list[Record]]

    @property
    def first(self) -> Record:
        return next(iter(self.runs.values()))[0]

    @property
    def classes(self) -> int:
        return self.first.selection.details["classes"]

    def curve(self, strategy: str, score: str) -> dict[int, tuple[float, float | None]]:
        """By the number of labels, the score's mean and standard deviation over the seeds."""
        found = defaultdict(list)
        for record in self.runs.get(strategy, ()):
            for scores in record.selection.details["rounds"]:
                if score in scores:
                    found[scores["labels"]].append(scores[score])
        return {
            count: (float(np.mean(own)), float(np.std(own, ddof=1)) if own[1:] else None)
            for count, own in found.items()
        }

    def counts(self) -> list[int]:
        """The number of labels at the end of each round."""
        settings = self.first.settings["labelling"]
        counts = (budget * self.classes for budget in settings["budgets"])
        return [count for count in counts if count < settings["pool"]]

    def lines(self) -> list[tuple[str, str, str]]:
        """The title, the strategy and the score of each line."""
        spread = [(f"{STRATEGIES[s]} with spreading", s, "spread_accuracy") for s in (OURS, RANDOM)]
        alone = [(title, strategy, "accuracy") for strategy, title in STRATEGIES.items()]
        return [line for line in (*spread, *alone) if line[1] in self.runs]

    def multiple(self, accuracy: float, count: int) -> str:
        curve = {float(n): mean for n, (mean, _) in self.curve(RANDOM, "accuracy").items()}
        if len(curve) < 2:
            return ""
        needed = matching_fraction(accuracy, curve)
        sign = ">" if needed == np.inf else "<" if needed == 0 else ""
        return f"{sign}{np.clip(needed, min(curve), max(curve)) / count:.1f}"

    def header(self) -> list[str]:
        return [f"{count // self.classes} a class ({count:,})" for count in self.counts()]

    def note(self) -> str:
        seeds = " or ".join(map(str, sorted({len(runs) for runs in self.runs.values()})))
        first = self.first
        return (
            f"Mean ± standard deviation over {seeds} seeds, on a pool of "
            f"{first.settings['labelling']['pool']:,} samples in {self.classes} classes. A round "
            f"ends at each column. Features: {proxy_label(first.settings['proxy'])}. "
            f"Hardware: {first.hardware.device}." + outdated_note(map(Runs, self.runs.values()))
        )


def labelling_tables(records: Records) -> Iterator[Table]:
    """For each pool, a table of the probe's accuracy and one of the predicted labels."""
    pools: dict[str, dict[str, list[Record]]] = defaultdict(dict)
    for runs in (runs for cell in records.cells.values() for runs in cell.values()):
        shared = {k: v for k, v in runs[0].settings.items() if k not in ("selector", "seed")}
        pools[digest([shared, runs[0].data.fingerprint])][runs[0].settings["selector"]["name"]] = (
            runs
        )
    curves = {key: _Curves(runs) for key, runs in sorted(pools.items())}
    uses = Counter(slug(dataset_label(own.first)) for own in curves.values())
    for key, own in curves.items():
        name = slug(dataset_label(own.first))
        name = f"labelling_{name}" + (f"-{key[:8]}" if uses[name] > 1 else "")
        yield _accuracy_table(name, own)
        if own.runs.keys() & {OURS, RANDOM}:
            yield _spreading_table(f"{name}_spreading", own)


def _accuracy_table(name: str, curves: _Curves) -> Table:
    rows, values = [], []
    for title, strategy, score in curves.lines():
        rows.append([title])
        for count in curves.counts():
            mean, std = curves.curve(strategy, score)[count]
            multiple = curves.multiple(mean, count)
            rows[-1].append(plus_minus(mean, std) + (multiple and f" ({multiple}×)"))
            values.append(_values(title, count, accuracy=mean, std=std, multiple=multiple))
    title = f"Choosing what to label: {dataset_label(curves.first)}"
    note = f"Held-out accuracy in percent of a logistic probe. {curves.note()} {_MULTIPLE}"
    header = ["Strategy", *curves.header()]
    return Table(name, title, header, rows, note, values, figure=lambda: _figure(curves, title))


def _spreading_table(name: str, curves: _Curves) -> Table:
    rows, values = [], []
    for strategy in filter(curves.runs.__contains__, (OURS, RANDOM)):
        for score, words in _SPREAD_SCORES.items():
            curve, title = curves.curve(strategy, score), STRATEGIES[strategy]
            rows.append([title, words, *(plus_minus(*point) for point in curve.values())])
            values += [_values(title, n, score=score, mean=m, std=s) for n, (m, s) in curve.items()]
    note = (
        "In percent, over the pool's unlabelled samples. The calibration error is the expected "
        f"one, over ten bins of equal width. {curves.note()}"
    )
    title = f"Spreading labels: {dataset_label(curves.first)}"
    return Table(name, title, ["Labels chosen by", "Score", *curves.header()], rows, note, values)


def _values(title: str, count: int, **numbers: Any) -> dict[str, Any]:
    rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in numbers.items()}
    return {"strategy": title, "labels": count, **rounded}


def _figure(curves: _Curves, title: str) -> Figure:
    from coreness.reporting import plots

    figure, (together, alone) = plots.panels(2, (5.6, 4))
    lines, counts = curves.lines(), curves.counts()
    for place, (label, strategy, score) in enumerate(lines):
        main = strategy in (OURS, RANDOM)
        colour = {OURS: plots.ACCENT, RANDOM: "black"}.get(strategy, f"C{(place + 2) % 10}")
        for axes in [together] * main + [alone] * (score == "accuracy"):
            curve = curves.curve(strategy, score)
            shown = [n for n in curve if n in counts or (axes is together and n > counts[-1])]
            axes.errorbar(
                shown,
                [curve[n][0] for n in shown],
                [curve[n][1] or 0 for n in shown],
                label=label,
                color=colour,
                linestyle="--" if axes is together and score == "accuracy" else "-",
                linewidth=2 if main else 1,
                marker="o" if main else plots.MARKERS[place % len(plots.MARKERS)],
                markersize=4,
            )
    longer = [n for n in curves.curve(RANDOM, "accuracy") if n > counts[-1]]
    for axes, heading in ((together, "With and without spreading"), (alone, "Choosing alone")):
        axes.set(title=heading, xlabel="labels", ylabel="accuracy (%)", xscale="log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        axes.set_xticks(counts if axes is alone else sorted({*counts[::2], *longer[2::3]}))
        axes.grid(alpha=0.3)
    if together.lines:
        together.legend(loc="lower right", handlelength=3.5)
    alone.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.suptitle(plots.plain(title))
    return figure
