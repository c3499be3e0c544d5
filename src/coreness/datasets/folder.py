"""A user's own images or embeddings, as a dataset for runs and sweeps."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coreness.datasets.base import Dataset
from coreness.foundation.checks import check_whole
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.sources.splits import HELD_OUT_SHARE, Data
from coreness.storage.cache import Cache


@dataclass(frozen=True)
class Folder(Dataset, name="folder"):
    """Class sub-folders, a table of paths and labels, or embeddings."""

    path: str | None = None
    labels: str | None = None
    """For embeddings, the file of their labels."""
    size: int = 224
    skip_unreadable: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("dataset.size", self.size, 16)

    def settings(self) -> dict[str, Any]:
        # The fingerprint identifies the samples, wherever they lie.
        placed = ("path", "labels", "skip_unreadable")
        return {key: value for key, value in super().settings().items() if key not in placed}

    def read(self, root: Path, cache: Cache) -> Data:
        if self.path is None:
            raise ValueError("dataset=folder needs dataset.path=FOLDER, TABLE or EMBEDDINGS")
        labels = None if self.labels is None else Path(self.labels).expanduser()
        data = open_source(
            self.path, Reading(labels, skip_unreadable=self.skip_unreadable), self.size, cache
        ).data
        data = replace(data, title=Path(self.path).expanduser().resolve().name)
        return data if len(data.test) or self.validation else data.holding_out(HELD_OUT_SHARE)
