"""The way from the report to the images' own files, which a browser shows at their full size."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from coreness.foundation.arrays import Array
from coreness.sources.intensity import BYTES
from coreness.sources.samples import Samples
from coreness.sources.stores import Files

_BROWSER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".avif", ".jfif", ".jpe", ".gif")


@dataclass(frozen=True)
class Originals:
    link: str | None
    """The relative address of the folder that the samples' names start from, if it has one."""
    viewable: Array
    """By row, whether a browser shows the file as coreness sees it."""

    def for_page(self) -> dict[str, Any]:
        return {"link": self.link, "viewable": self.viewable.astype(int).tolist()}


def originals_of(samples: Samples, folder: Path | None) -> Originals | None:
    """None unless the images are files of their own. `folder` is where the report will lie."""
    if not samples.listing or not isinstance(store := samples.listing.store, Files):
        return None
    assert samples.marks is not None
    known = np.array([name.lower().endswith(_BROWSER_SUFFIXES) for name in store.names])
    # A browser would show deep images without the set's scale of intensity.
    viewable = known & (samples.marks["kind"] == BYTES) & (samples.marks["digest"] != 0)
    return Originals(relative_link(folder, store.root) if folder else None, viewable)


def relative_link(folder: Path, target: Path) -> str | None:
    """None if the way leads through the top of the disk, as it would spell out a whole path."""
    # A browser resolves ".." by the address alone, so links on disk must stay as they were typed.
    start, end = (Path(os.path.abspath(path)) for path in (folder, target))  # noqa: PTH100
    if start.parts[:2] != end.parts[:2]:
        return None
    return quote(os.fsencode(Path(os.path.relpath(end, start)).as_posix())) + "/"
