"""The record of one run, and its JSON form in each format that has been released."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from coreness.storage.keys import digest

FORMAT = 2

Settings = dict[str, Any]
Revisions = dict[str, str | None]


@dataclass(frozen=True)
class DataSummary:
    fingerprint: str
    train: int
    test: int
    classes: list[str]
    per_class: list[int] | None = None
    """How many training samples each class has."""
    title: str | None = None
    """The name of the folder or file that a user's own data came from."""


@dataclass(frozen=True)
class Subset:
    kept: int
    per_class: list[int]
    details: dict[str, Any] = field(default_factory=dict)
    """What the selector worked out on the way. Each selector has its own."""


@dataclass(frozen=True)
class Accuracy:
    """In percent."""

    last: float
    best: float
    best_epoch: int
    per_class: list[float | None]


@dataclass(frozen=True)
class Seconds:
    selection: float
    proxy: float | None = None
    features: float | None = None
    training: float | None = None

    @property
    def own_selection(self) -> float:
        """Without the proxy's work, which the first run to need it counts under selection."""
        return self.selection - (self.proxy or 0) - (self.features or 0)


@dataclass(frozen=True)
class Hardware:
    device: str
    threads: int
    precision: str
    torch: str
    side_by_side: int | None = None
    compile: bool | None = None


@dataclass(frozen=True)
class Record:
    settings: Settings
    revisions: Revisions | None
    """The revision of each piece of code that made the run. Format 1 doesn't hold them."""
    protocol: str | None
    data: DataSummary
    selection: Subset
    status: str
    """selected, trained or diverged."""
    seconds: Seconds
    hardware: Hardware
    version: str
    created: str
    accuracy: Accuracy | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None
    outdated: str = field(default="", compare=False)
    """How the run's code differs from today's. `Records` fills this in, and it is never stored."""

    @property
    def name(self) -> str:
        return record_name(self.settings, self.revisions, self.data.fingerprint)

    def path(self, results: Path) -> Path:
        return results / "records" / f"{self.name}.json"

    def to_json(self) -> dict[str, Any]:
        fields = {"format": FORMAT, **asdict(self)}
        del fields["outdated"]
        fields["selection"] |= fields["selection"].pop("details")
        for part in ("data", "seconds", "hardware"):
            fields[part] = {k: value for k, value in fields[part].items() if value is not None}
        return fields

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Record:
        fields, details = dict(stored), dict(stored["selection"])
        if fields.pop("format") == 1:
            fields |= {"revisions": None, "settings": _from_format_1(stored["settings"])}
        parts: dict[str, Any] = {
            "data": DataSummary(**stored["data"]),
            "selection": Subset(details.pop("kept"), details.pop("per_class"), details),
            "seconds": Seconds(**stored["seconds"]),
            "hardware": Hardware(**stored["hardware"]),
            "accuracy": stored["accuracy"] and Accuracy(**stored["accuracy"]),
        }
        return cls(**fields | parts)


def record_name(settings: Settings, revisions: Revisions | None, fingerprint: str) -> str:
    """Equal runs of equal code share a name, which is their file's path without the suffix."""
    folder = f"{settings['dataset']['name']}-{fingerprint}"
    return f"{folder}/{settings['selector']['name']}-{stored_key(settings, revisions)}"


def stored_key(settings: Settings, revisions: Revisions | None) -> str:
    return digest(_to_format_1(settings) if revisions is None else [settings, revisions])


def _from_format_1(settings: Settings) -> Settings:
    """Format 1 has no `last_batch`, and its runs always kept a small last batch.

    The papers' recipes now say so. Our own, which have the triangle schedule, no longer do it, so
    their runs stay in the same tables as runs of earlier code.
    """
    found = {k: _from_format_1(v) if isinstance(v, dict) else v for k, v in settings.items()}
    keeps = "batch_size" in found and found.get("schedule", "triangle") != "triangle"
    return found | {"last_batch": "keep"} if keeps else found


def _to_format_1(settings: Settings) -> Settings:
    found = {k: _to_format_1(v) if isinstance(v, dict) else v for k, v in settings.items()}
    return {name: value for name, value in found.items() if name != "last_batch"}
