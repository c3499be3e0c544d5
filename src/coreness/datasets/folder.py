"""A user's own images or embeddings, as a dataset for runs and sweeps."""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from coreness.datasets.base import Dataset
from coreness.foundation.checks import check_whole
from coreness.sources.description import describe
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.sources.splits import HELD_OUT_SHARE, Data
from coreness.storage.cache import Cache

log = logging.getLogger(__name__)

_SET_BY_COMMANDS = "needs_labels", "reports_unreadable"
_OPTIONS = [own.name for own in fields(Reading) if own.name not in _SET_BY_COMMANDS]


@dataclass(frozen=True)
class Folder(Dataset, name="folder"):
    """Any source that coreness-select reads, with the same options."""

    path: str | None = None
    labels: str | None = None
    """For embeddings, the file of their labels."""
    size: int = 224
    skip_unreadable: bool = False
    images: str | None = None
    path_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    group_column: str | None = None
    group_pattern: str | None = None
    layout: str | None = None
    label_pattern: str | None = None
    label_separator: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("dataset.size", self.size, 16)

    def settings(self) -> dict[str, Any]:
        # The fingerprint identifies the samples, wherever they lie and however they were read.
        placed = ("path", *_OPTIONS)
        return {key: value for key, value in super().settings().items() if key not in placed}

    def read(self, root: Path, cache: Cache) -> Data:
        if self.path is None:
            raise ValueError("dataset=folder needs dataset.path=FOLDER, TABLE or EMBEDDINGS")
        options = {name: getattr(self, name) for name in _OPTIONS}
        for name in ("labels", "images"):
            options[name] = options[name] and Path(options[name]).expanduser()
        samples = open_source(self.path, Reading(**options), self.size, cache)
        log.info("%s", "\n".join(describe(samples)))
        data = replace(samples.data, title=Path(self.path).expanduser().resolve().name)
        return data if len(data.test) or self.validation else data.holding_out(HELD_OUT_SHARE)
