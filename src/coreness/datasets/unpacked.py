"""A benchmark set from class folders of image files, as clusters with no network often keep it."""

from pathlib import Path

import numpy as np

from coreness.foundation.arrays import Array, Arrays
from coreness.foundation.progress import progress
from coreness.sources.common_names import split_of
from coreness.sources.folders import list_folder
from coreness.sources.headings import plain
from coreness.sources.image_files import digest_of
from coreness.sources.listing import Reading
from coreness.sources.pixels import PIXELS_CODE, UnreadableError, decode, to_picture
from coreness.sources.splits import Data, Domain, Split
from coreness.sources.stores import Store
from coreness.storage.cache import Cache


def find_unpacked(root: Path, name: str) -> Path | None:
    """A folder with a training split, named as the set is in any spelling, or as mnist_png is."""
    named = (own for own in root.glob("*/") if plain(own.name).removesuffix("png") == plain(name))
    with_split = (
        own for own in named if any(split_of(inner.name) == "train" for inner in own.glob("*/"))
    )
    return min(with_split, default=None)


def read_unpacked(
    folder: Path, name: str, domain: Domain, sizes: tuple[int, int], cache: Cache
) -> Data:
    """In ImageFolder's order. The pixels are cached until a file is touched."""
    listing = list_folder(folder, Reading())
    names = [entry.labels[0] for entry in listing.entries]
    classes, labels = np.unique(names, return_inverse=True)
    count = len(names) - listing.unindexed
    found = count, listing.unindexed, len(classes)
    if found != (expected := (*sizes, domain.classes)):
        counts = "{:,} training and {:,} test images in {:,} classes"
        raise ValueError(
            f"{folder} has {counts.format(*found)}, but {name} has {counts.format(*expected)}; "
            "complete it, or read it with dataset=folder"
        )
    key = {"files": digest_of(listing.store.states().tobytes()), "code": PIXELS_CODE}
    images = cache.get("unpacked", key, lambda: _decoded(listing.store, domain))["images"]
    train, test = Split(images[:count], labels[:count]), Split(images[count:], labels[count:])
    return Data(train, test, classes.tolist(), domain, title=f"{name} from class folders")


def _decoded(store: Store, domain: Domain) -> Arrays:
    images = np.empty((len(store.names), *domain.shape), np.uint8)
    with progress("reading", len(images), "file") as bar:
        for row in range(len(images)):
            images[row] = _pixels(store, row, *domain.shape)
            bar.update(1)
    return {"images": images}


def _pixels(store: Store, row: int, height: int, width: int, channels: int) -> Array:
    try:
        image = decode(store.content(row), max(height, width))
    except (OSError, UnreadableError) as error:
        raise ValueError(f"{store.path(row)} cannot be read: {error}") from None
    if image.size != (width, height) or isinstance(image.values, np.ndarray):
        raise ValueError(f"{store.path(row)} is not an 8-bit image of {width}×{height} pixels")
    return np.asarray(to_picture(image, {}))[..., :channels]
