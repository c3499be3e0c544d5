"""What every command for a user's images starts with: a source, and the model that embeds it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from coreness.curation.features import choose_model
from coreness.curation.options import DEFAULT_MODEL, THUMBNAIL
from coreness.foundation.checks import check_device
from coreness.signals.proxies import TimmProxy
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source, places_read
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache, default_cache

File = str | PathLike[str]


@dataclass(frozen=True)
class Intake:
    source: Any
    reading: Reading
    proxy: TimmProxy
    device: str
    cache: Cache

    @classmethod
    def of(
        cls,
        source: Any,
        *,
        labels: File | None = None,
        images: File | None = None,
        model: File = DEFAULT_MODEL,
        architecture: str | None = None,
        size: int | None = None,
        device: str = "auto",
        **reading: Any,
    ) -> "Intake":
        """From the commands' input options. The others are the fields of `Reading`."""
        check_device(device)
        for name, file in (("labels", labels), ("images", images)):
            reading[name] = None if file is None else absolute(file)
        proxy = choose_model(str(model), architecture, size)
        return cls(source, Reading(**reading), proxy, device, default_cache())

    @property
    def places(self) -> list[Path]:
        """The files and folders that are read, which no output may replace."""
        given = self.source, self.reading.labels, self.reading.images
        return [place for own in given for place in places_read(own)]

    @property
    def title(self) -> str:
        places = places_read(self.source)
        return places[0].resolve().name if places else type(self.source).__name__

    def samples(self) -> Samples:
        return open_source(self.source, self.reading, THUMBNAIL, self.cache)


def absolute(path: File) -> Path:
    return Path(path).expanduser().absolute()
