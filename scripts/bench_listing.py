"""How long it takes to understand a folder or a table of 50,000 images, without checking them."""

import tempfile
import time
from pathlib import Path

import numpy as np
from timing import Results, seconds

from coreness.sources.description import describe
from coreness.sources.listing import Reading
from coreness.sources.opening import list_source
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache

_IMAGES, _CLASSES = 50_000, 1_000


def understand(source: Path) -> None:
    """The images are stand-ins of one pixel, as no file is opened."""
    listing = list_source(source, Reading(), Cache(source.parent / "cache"))
    labels = [entry.labels[0] for entry in listing.entries]
    held_out = np.array([entry.split != "train" for entry in listing.entries])
    samples = Samples(np.zeros((_IMAGES, 1, 1, 1)), labels, held_out, listing=listing)
    assert len(samples.data.train) + len(samples.data.test) == _IMAGES and describe(samples)


def main() -> None:
    results = Results("listing")
    with tempfile.TemporaryDirectory() as place:
        root, paths, ids = Path(place), ["path,label"], ["id,breed,is_valid"]
        for row in range(_IMAGES):
            label, held_out = f"n{row % _CLASSES:04}", row >= 0.9 * _IMAGES
            name = f"data/{'val' if held_out else 'train'}/{label}/{row}.jpg"
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
            paths.append(f"{name},{label}")
            ids.append(f"{row},{label},{held_out}")
        (root / "paths.csv").write_text("\n".join(paths))
        (root / "ids.csv").write_text("\n".join(ids))
        for source in (root / "data", root / "paths.csv", root / "ids.csv"):
            taken = seconds(lambda source=source: understand(source), clock=time.process_time)  # type: ignore[misc]
            results.add(source=source.name, images=_IMAGES, classes=_CLASSES, cpu_seconds=taken)


if __name__ == "__main__":
    main()
