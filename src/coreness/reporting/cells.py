"""From the runs of a cell to the numbers and words in a table."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import mean, multimode, stdev
from typing import Any

from coreness.datasets.base import ALTERATIONS
from coreness.experiments.record import Record
from coreness.numerics.intervals import half_width
from coreness.selectors.base import selector_label
from coreness.storage.keys import digest

NOT_RUN = "not run"
OUTDATED = "†"
INTERVALS = "half of its 95% interval over"


@dataclass(frozen=True)
class Runs:
    """The runs of one cell, which differ only in seed."""

    records: list[Record]
    paper: str = "-"
    """What a paper reports for this cell."""

    def __bool__(self) -> bool:
        return bool(self.records)

    def scores(self, epoch: str = "last") -> list[float]:
        return [getattr(record.accuracy, epoch) for record in self.records if record.accuracy]

    def gaps_to(self, other: Runs) -> list[float]:
        """The lead over `other`, for each seed that both have trained."""
        own, rival = (
            {run.settings["seed"]: run.accuracy.last for run in cell.records if run.accuracy}
            for cell in (self, other)
        )
        return [own[seed] - rival[seed] for seed in sorted(own.keys() & rival.keys())]

    @property
    def mean(self) -> float | None:
        return mean(self.scores()) if self.scores() else None

    @property
    def std(self) -> float | None:
        return stdev(self.scores()) if len(self.scores()) > 1 else None

    @property
    def diverged(self) -> int:
        return sum(record.status == "diverged" for record in self.records)

    @property
    def outdated(self) -> str:
        return self.records[0].outdated if self.records else ""

    def text(self, among: Iterable[Runs], digits: int = 1) -> str:
        """Mean ± std, with a remark if seeds diverged or their number is not the table's usual."""
        return self._remarked(plus_minus(self.mean, self.std, digits), among)

    def interval(self, among: Iterable[Runs], mark: str = "") -> str:
        """The same, but ± half of the mean's 95% interval."""
        return self._remarked(plus_minus(self.mean, half_width(self.scores()), 2) + mark, among)

    def _remarked(self, text: str, among: Iterable[Runs]) -> str:
        mark = OUTDATED if self.outdated else ""
        if self.mean is None:
            return f"diverged{mark}" if self.diverged else NOT_RUN
        text += mark
        if self.diverged:
            return f"{text} ({self.diverged} of {len(self.records)} diverged)"
        usual = len(self.records) == _usual_seeds(among)
        return text if usual else f"{text} (n={len(self.records)})"

    def values(self, prefix: str = "") -> dict[str, Any]:
        values = {
            "status": "run" if self.scores() else "diverged" if self.diverged else NOT_RUN,
            "accuracy": self.mean,
            "std": self.std,
            "best_epoch_accuracy": mean(self.scores("best")) if self.scores() else None,
            "seeds": len(self.scores()),
            "diverged": self.diverged,
            "earlier_code": self.outdated,
        }
        return {prefix + key: value for key, value in values.items()}


def gain(runs: Runs, baseline: Runs) -> tuple[str, dict[str, float | None]]:
    """The difference of two cells ± half of its 95% interval, as text and as numbers."""
    if runs.mean is None or baseline.mean is None:
        return "", {}
    gap, spread = runs.mean - baseline.mean, half_width(runs.scores(), baseline.scores())
    return signed(gap, spread), {"difference": gap, "difference_half_width": spread}


def signed(gap: float, spread: float | None) -> str:
    return ("+" if gap >= 0 else "") + plus_minus(gap, spread, 2)


def _usual_seeds(cells: Iterable[Runs]) -> int:
    return max(multimode(len(runs.records) for runs in cells if runs), default=0)


def plus_minus(centre: float | None, spread: float | None, digits: int = 1) -> str:
    if centre is None:
        return "-"
    return f"{centre:.{digits}f}" + ("" if spread is None else f" ± {spread:.{digits}f}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def method_label(record: Record) -> str:
    """The selector, with those of its options that are not the default."""
    settings = record.settings["selector"]
    if name := record.selection.details.get("file"):
        settings = settings | {"file": f"{name}@{settings.get('file', '')[:6]}"}
    return selector_label(settings)


def model_label(settings: dict[str, Any]) -> str:
    if settings["name"] != "timm":
        return str(settings["name"])
    size = f" at {settings['size']} px" if settings["size"] else ""
    return f"timm's {'pretrained ' * settings['pretrained']}{settings['architecture']}{size}"


def proxy_label(settings: dict[str, Any]) -> str:
    if settings["name"] == "trained":
        epochs = _count(settings["recipe"]["epochs"], "epoch")
        label = f"{model_label(settings['model'])} after {epochs}"
    elif settings["name"] == "timm":
        label = settings["model"] + (" with own weights" if settings["weights"] else "")
        label += f" at {settings['size']} px" if "size" in settings else ""
    elif settings["name"] == "raw":
        label = "none, the inputs are the features"
    else:
        label = f"{model_label(settings['model'])} checkpoint"
    return label if settings["layer"] == "last" else f"{label}, {settings['layer']}"


def _training(settings: dict[str, Any]) -> str:
    recipe = settings["recipe"]
    if "root_steps" in recipe:
        length = f"{recipe['root_steps']:g} steps times the square root of the samples kept"
    elif recipe["steps"]:
        length = _count(recipe["steps"], "step")
    else:
        length = _count(recipe["epochs"], "epoch")
    if "step_share" in recipe:
        length = f"{recipe['step_share']:.0%} of the steps of {length}"
    kept = ", keeping a small last batch" if recipe.get("last_batch") == "keep" else ""
    return f"{model_label(settings['model'])} trained for {length}{kept}"


def provenance(cells: Collection[Runs], spread: str = "standard deviation of") -> str:
    """How the accuracies in a table came about. Refuses a table over two versions of a dataset."""
    records = [record for runs in cells for record in runs.records]
    if not records:
        return "No accuracy has been measured yet."
    versions = defaultdict(set)
    for record in records:
        versions[record.settings["dataset"]["name"], digest(record.settings["dataset"])].add(
            record.data.fingerprint
        )
    for (name, _), found in versions.items():
        if len(found) > 1:
            folders = " and ".join(f"records/{name}-{version}" for version in sorted(found))
            raise ValueError(f"{folders} come from different data; move one away to get a table")

    def each(values: Iterable[Any]) -> str:
        return ", ".join(map(str, sorted(set(values))))

    first = records[0].settings
    trainings = "; ".join(sorted({_training(record.settings) for record in records}))
    seeds = _usual_seeds(cells)
    most = max(len(runs.records) for runs in cells)
    if seeds > 1:
        spread = f"mean ± {spread} {seeds} seeds"
    else:
        spread = "one seed" if most == 1 else f"one seed, or mean ± {spread} n seeds where marked"
    if seeds > 1 and any(len(runs.records) not in (0, seeds) for runs in cells):
        spread += ", or n where marked"
    split = "validation" if first["dataset"]["validation"] else "test"
    proxies = each(proxy_label(r.settings["proxy"]) for r in records if r.settings["proxy"])
    hardware = each(f"{r.hardware.device} ({r.hardware.precision})" for r in records)
    return (
        f"Last-epoch {split} accuracy in percent of {trainings}; "
        f"{spread}. " + (f"Proxy: {proxies}. " if proxies else "") + f"Hardware: {hardware}."
    ) + (_copies_note(records) + outdated_note(cells))


def _copies_note(records: list[Record]) -> str:
    """Of the benchmark sets, only a copy in class folders has a title."""
    benchmarks = (r.data for r in records if r.settings["dataset"]["name"] != "folder")
    return "".join(
        f" Indices refer to {title} (data {fingerprint}), in ImageFolder's order and not the "
        "official one."
        for title, fingerprint in sorted({(d.title, d.fingerprint) for d in benchmarks if d.title})
    )


def outdated_note(cells: Iterable[Runs]) -> str:
    causes = sorted({runs.outdated for runs in cells} - {""})
    return f" {OUTDATED} Made by earlier code: {'; '.join(causes)}." if causes else ""


def dataset_label(record: Record) -> str:
    """The dataset's name, or the user's own name for it, with whatever was done to it."""
    dataset = record.settings["dataset"]
    changes = {k: dataset[k] for k in ("validation", *ALTERATIONS) if dataset.get(k)}
    words = (
        f"{k}={v:g}" if isinstance(v, float) else f"{k}={str(v)[:12]}" for k, v in changes.items()
    )
    return " ".join([record.data.title or dataset["name"], *words])
