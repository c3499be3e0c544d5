"""The images of a torch Dataset, or of any sequence of (image, label) pairs.

A dataset with random augmentation gives another image each time that an item is drawn. Features
and thumbnails are stored under the digest of the first draw, so every later read must give that
draw again. Seeding does that for most datasets, and the draws of the others are kept in a file.
"""

import logging
import pickle
import random
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from coreness.foundation.arrays import Array, to_numpy
from coreness.foundation.progress import progress
from coreness.sources.image_files import MARKS, ImageFiles, digest_of, marks_of
from coreness.sources.pixels import Decoded, decoded
from coreness.sources.tensor_images import NORMALISED, as_image, undoing_normalize

log = logging.getLogger(__name__)

_TRIALS = 64
"""How many items are drawn twice, to learn whether seeding makes the dataset repeat itself."""
_DARKEST_PEAK = 8
"""Floats that stay under this in every image are not in [0, 255], but normalised and bright."""

_lock = threading.Lock()  # the generators belong to the process, and a dataset may hold one file


class _Draw(NamedTuple):
    image: Decoded
    digest: int
    label: Any
    peak: float | None


def read_items(
    dataset: Any, size: int, scratch: Path
) -> tuple[ImageFiles, Array, list[Any], dict[int, str]]:
    """The images, their marks and labels, and by position why an item can't be read.

    Draws that can't be repeated are kept in a temporary file in the folder `scratch`.
    """
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")) or not len(dataset):
        raise ValueError(
            "the source must be a path, or a non-empty dataset that has a length and can be "
            f"indexed; got {type(dataset).__name__}"
        )
    marks, labels, causes, peaks = np.zeros(len(dataset), MARKS), [], {}, []
    with _drawing(dataset) as draw, progress("checking", len(dataset), "image") as bar:
        kept = None if _repeats(draw, len(dataset)) else _KeptDraws(scratch)
        for index in range(len(dataset)):
            try:
                image, digest, label, peak = draw(index)
            except OSError as error:
                label, causes[index] = "", str(error)
            else:
                marks[index] = marks_of(image, digest, 0)
                if peak is not None:
                    peaks.append(peak)
                if kept is not None:
                    kept[index] = image
            labels.append(label)
            bar.update()
    if peaks and max(peaks) < _DARKEST_PEAK:
        raise ValueError(f"the dataset's pixels reach {max(peaks):.3g}, {NORMALISED}")

    def read(index: int, side: int) -> Decoded:
        if kept is not None:
            return kept[index]
        with _drawing(dataset) as draw:
            again = draw(index)
        if again.digest != marks["digest"][index]:
            raise ValueError(
                f"dataset[{index}] now gives another image than when it was checked. Its data has "
                "changed, or it has a random augmentation that can't be seeded; pass it without one"
            )
        return again.image

    return ImageFiles.of(marks, size, read), marks, labels, causes


def _repeats(draw: Callable[[int], _Draw], count: int) -> bool:
    for index in np.linspace(0, count - 1, _TRIALS).astype(int).tolist():
        with suppress(OSError):  # unreadable items are listed later
            if draw(index).digest != draw(index).digest:
                log.info("The dataset is random in its own way, so one draw of it is kept on disk")
                return False
    return True


@contextmanager
def _drawing(dataset: Any) -> Iterator[Callable[[int], _Draw]]:
    """Gives a function that draws an item with its index as the seed.

    It seeds the global generators of Python, NumPy and torch, whose states are put back after.
    """
    generators: list[tuple[Any, Any, Any]] = [
        (random.seed, random.getstate, random.setstate),
        (np.random.seed, np.random.get_state, np.random.set_state),
    ]
    if torch := sys.modules.get("torch"):
        own = torch.default_generator
        generators.append((own.manual_seed, own.get_state, own.set_state))

    def draw(index: int) -> _Draw:
        for reseed, _, _ in generators:
            reseed(index)
        restored.clear()
        try:
            pixels, label = _pair(dataset[index])
            image, peak = as_image(pixels, restored[0] if restored else None)
        except ValueError as error:
            raise ValueError(f"dataset[{index}]: {error}") from None
        if isinstance(image, Image.Image):
            form: Any = image.mode, image.size
            palette = bytes(image.getpalette() or ())
        else:
            form, palette = (image.dtype.str, image.shape), b""
        digest = digest_of(repr(form).encode() + image.tobytes() + palette)
        # The image is copied, since a dataset may reuse its buffer for the next item.
        return _Draw(decoded(image.copy()), digest, label, peak)

    with _lock, undoing_normalize() as restored, ExitStack() as afterwards:
        for _, get_state, set_state in generators:
            afterwards.callback(set_state, get_state())
        yield draw


def _pair(item: Any) -> tuple[Any, Any]:
    if isinstance(item, dict) and item.keys() >= {"image", "label"}:
        item = item["image"], item["label"]
    if not isinstance(item, tuple | list) or len(item) < 2 or to_numpy(item[1]).size != 1:
        raise ValueError("an item must be (image, one label), or a dict of image and label")
    return item[0], to_numpy(item[1]).item()


class _KeptDraws:
    """Images by index, in a file that has no name and that vanishes with this object."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: dict[int, int] = {}

    def __setitem__(self, index: int, image: Decoded) -> None:
        self._starts[index] = self._file.tell()
        pickle.dump(image, self._file)

    def __getitem__(self, index: int) -> Decoded:
        with _lock:
            self._file.seek(self._starts[index])
            return pickle.load(self._file)
