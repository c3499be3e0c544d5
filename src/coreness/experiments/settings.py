"""Everything that one job is told, and the part of it that decides the job's result."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from coreness.datasets import DATASETS, Dataset
from coreness.foundation.checks import check_choice, check_device, check_range, check_whole
from coreness.labelling.simulation.settings import Labelling
from coreness.models import MODELS, Model
from coreness.selectors import SELECTORS, Selector
from coreness.selectors.base import selector_label
from coreness.signals.proxies import Proxy, TrainedProxy, proxy_revisions
from coreness.storage.keys import unless_default
from coreness.training.recipe import RECIPE_CODE, Recipe
from coreness.training.soft_labels import SOFT_LABELS_CODE

TASKS = ("train", "select", "figures", "report", "compare", "label", "log", "dashboard")
ON_RECORDS = ("report", "log", "dashboard")
"""The tasks that read only the records, and no data."""
PARTS = (
    "curves",
    "rivals",
    "ablation",
    "models",
    "flaws",
    "soft",
    "soft_vgg1",
    "sampling",
    "resnet",
    "soft_resnet",
    "sampling_resnet",
)


@dataclass(frozen=True)
class Roots:
    data: Path
    cache: Path
    results: Path

    def __post_init__(self) -> None:
        for name, path in vars(self).items():
            object.__setattr__(self, name, Path(path).expanduser())


@dataclass(frozen=True)
class Tracking:
    mode: str = "offline"
    project: str = "coreness"
    entity: str | None = None

    def __post_init__(self) -> None:
        check_choice("tracking.mode", self.mode, ("offline", "online", "none"))


@dataclass(frozen=True)
class Protocol:
    """What must be equal for two accuracies to be compared."""

    model: Model
    recipe: Recipe
    proxy: Proxy

    def with_augment(self, augment: bool) -> Protocol:
        return replace(self, recipe=replace(self.recipe, augment=augment))


@dataclass(frozen=True)
class Cell:
    """One entry of a table: a run, but for its seed."""

    dataset: Dataset
    selector: Selector
    fraction: float | None
    protocol: Protocol
    control: bool = False
    trains: bool = True
    soft_labels: bool = False

    def settings(self) -> dict[str, Any]:
        """All that affects the result and nothing else, so that equal runs share one record."""
        protocol, fraction = self.protocol, self.selector.resolve_fraction(self.fraction)
        has_proxy = self.selector.uses_proxy() or self.soft_labels
        return {
            "dataset": self.dataset.settings(),
            "selector": self.selector.settings(),
            "fraction": fraction,
            "control": self.control and fraction != 1,
            "proxy": protocol.proxy.settings() if has_proxy else None,
            "model": protocol.model.settings() if self.trains else None,
            "recipe": protocol.recipe.settings() if self.trains else None,
            **unless_default(self, "soft_labels"),
        }

    def protocol_name(self, protocols: dict[str, Protocol]) -> str | None:
        """A protocol that gives these settings, with or without its augmentation, else "custom"."""
        if not self.trains:
            return None
        for name, protocol in protocols.items():
            variants = protocol, protocol.with_augment(False)
            if any(replace(self, protocol=p).settings() == self.settings() for p in variants):
                return name
        return "custom"


def current_revisions(settings: dict[str, Any]) -> dict[str, str | None]:
    """Today's revision of each piece of code that a run with these settings depends on."""
    revisions = {
        "dataset": DATASETS.code_of(settings["dataset"]["name"]),
        "selector": SELECTORS.code_of(settings["selector"]["name"]),
    }
    if settings["control"]:
        revisions["control"] = SELECTORS.code_of("random")
    if settings.get("soft_labels"):
        revisions["soft_labels"] = SOFT_LABELS_CODE
    if settings["model"]:
        revisions |= {"model": MODELS.code_of(settings["model"]["name"]), "recipe": RECIPE_CODE}
    return revisions | (proxy_revisions(settings["proxy"]) if settings["proxy"] else {})


@dataclass(frozen=True, kw_only=True)
class Config:
    dataset: Dataset
    selector: Selector
    model: Model
    recipe: Recipe
    proxy: Proxy
    roots: Roots
    tracking: Tracking = field(default_factory=Tracking)
    labelling: Labelling = field(default_factory=Labelling)
    fraction: float | None = None
    seed: int = 0
    control: bool = False
    soft_labels: bool = False
    task: str = "train"
    device: str = "auto"
    side_by_side: int | None = None
    compile: bool = False
    keep_model: bool = False
    group: str = "runs"
    class_name: str | None = None
    part: str = "curves"
    filter: str | None = None
    names: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("part", self.part, PARTS)
        check_whole("seed", self.seed, 0)
        if self.filter and self.task not in ("report", "log"):
            raise ValueError("filter chooses among the records, so it needs task=report or log")
        if self.fraction is not None:
            check_range("fraction", self.fraction, "(0, 1]")
        self.selector.resolve_fraction(self.fraction)
        for component in (self.dataset, self.selector):
            component.settings()  # this reads any file that it names
        check_device(self.device)
        if self.side_by_side is not None:
            check_whole("side_by_side", self.side_by_side, 1)
        if self.task == "label" and isinstance(self.proxy, TrainedProxy):
            raise ValueError(
                "task=label needs features that were made without the labels, and this proxy is "
                "trained on them; use proxy=pretrained, or proxy=raw for embeddings"
            )
        if self.soft_labels:
            self.selector.check_soft_labels()
        if self.selector.needs_network and not isinstance(self.proxy, TrainedProxy):
            raise ValueError(f"{self.selector.name} needs a proxy that is trained on the dataset")

    @property
    def cell(self) -> Cell:
        protocol = Protocol(self.model, self.recipe, self.proxy)
        kind = self.control, self.task == "train", self.soft_labels
        return Cell(self.dataset, self.selector, self.fraction, protocol, *kind)

    def running(self, cell: Cell) -> Config:
        """The job that trains `cell` with this one's seed, folders and device."""
        own = {k: v for k, v in vars(cell).items() if k not in ("protocol", "trains")}
        return replace(self, task="train", **own, **vars(cell.protocol))

    def settings(self) -> dict[str, Any]:
        return self.cell.settings() | {"seed": self.seed}

    def __str__(self) -> str:
        if self.task == "label":
            return f"{self.dataset.name} {self.labelling.strategy} seed {self.seed}"
        return f"{cell_name(self.settings())} seed {self.seed}"


def cell_name(settings: dict[str, Any]) -> str:
    """What the log and W&B call a run, but for its seed. A labelling run has fewer settings."""
    words = [settings["dataset"]["name"], selector_label(settings["selector"])]
    if settings.get("fraction"):
        words.append(f"{100 * settings['fraction']:g}%")
    if settings.get("control"):
        words.append("control")
    if settings.get("soft_labels"):
        words.append("soft labels")
    if settings.get("model"):
        words.append(settings["model"]["name"] + "+augment" * settings["recipe"]["augment"])
    return " ".join(words)
