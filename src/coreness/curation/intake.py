"""What every command for a user's images starts with: a source, and the model that embeds it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from coreness.curation.features import check_model, choose_model, sized_for, with_cached_precision
from coreness.curation.options import DEFAULT_MODEL, THUMBNAIL
from coreness.embedding.fan_out import Launch
from coreness.embedding.stored import embed
from coreness.foundation.arrays import Array
from coreness.foundation.checks import check_device
from coreness.signals.proxies import TimmProxy
from coreness.sources.array_files import ARRAY_SUFFIXES
from coreness.sources.image_files import ImageFiles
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
    launch: Launch | None = None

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
        precision: str = "auto",
        device: str = "auto",
        launcher: str | None = None,
        jobs: int | None = None,
        slurm: Mapping[str, Any] | Iterable[str] = (),
        **reading: Any,
    ) -> Intake:
        """From the commands' input options. The others are the fields of `Reading`."""
        check_device(device)
        for name, file in (("labels", labels), ("images", images)):
            reading[name] = None if file is None else absolute(file)
        launch = Launch.of(launcher, jobs, slurm)
        proxy = choose_model(str(model), architecture, size, precision)
        return cls(source, Reading(**reading), proxy, device, default_cache(), launch)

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
        """Checking many images takes long, so a model that can't be used is refused first."""
        if all(path.exists() and path.suffix.lower() not in ARRAY_SUFFIXES for path in self.places):
            check_model(self.proxy, self.cache)
        return open_source(self.source, self.reading, THUMBNAIL, self.cache)

    def features(
        self, samples: Samples, rows: Array | None = None
    ) -> tuple[Array, dict[str, Any] | None]:
        """The features of those readable rows, by default `samples.rows`, and their network.

        The network's settings name the size and the precision that were used. They are None if the
        source holds embeddings.
        """
        rows = samples.rows if rows is None else rows
        if not isinstance(samples.images, ImageFiles):
            given = samples.images[:, 0, 0]  # a memory map stays on disk if it can
            return given if np.array_equal(rows, np.arange(len(given))) else given[rows], None
        images, proxy = samples.images.take(rows), sized_for(self.proxy, samples)
        proxy = self._settled(with_cached_precision(proxy, images, self.cache))
        if self.launch:
            self.launch.fill(proxy.embedder(), images, self.cache, self.device)
        return embed(proxy.embedder(), images, self.cache, self.device), proxy.network_settings()

    def _settled(self, proxy: TimmProxy) -> TimmProxy:
        """A cluster's nodes may be unlike this machine, so there the device alone decides."""
        if proxy.precision == "auto" and self.launch and self.launch.launcher == "slurm":
            on_cpu = "int8" if proxy.has_int8 else "fp32"
            return proxy.changed(precision=on_cpu if self.device == "cpu" else "bf16")
        return proxy.on(self.device)


def absolute(path: File) -> Path:
    return Path(path).expanduser().absolute()
