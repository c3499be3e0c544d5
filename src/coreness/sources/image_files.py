"""Images that stay where they are until a batch needs them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from coreness.foundation.arrays import Array
from coreness.foundation.hardware import core_count
from coreness.foundation.progress import progress
from coreness.sources.intensity import Scale, shared_scales, value_range
from coreness.sources.pixels import (
    PIXELS_CODE,
    Decoded,
    UnreadableError,
    central_square,
    decode,
    to_picture,
)
from coreness.sources.stores import Store
from coreness.storage.cache import Cache
from coreness.storage.shards import cached_rows

MARKS = np.dtype(
    [
        ("digest", "<u8"),
        ("width", "<u4"),
        ("height", "<u4"),
        ("bytes", "<u4"),
        ("kind", "u1"),
        ("low", "<f8"),
        ("high", "<f8"),
    ]
)
"""What is noted of each image when it is checked. The digest is eight bytes of the file's SHA-256,
or 0 if it can't be read. The last three are its `value_range`."""

_BLOCK = 256


@dataclass(frozen=True)
class ImageFiles:
    """Indexes like an array of shape (n, size, size, 3), of each image's central square."""

    rows: Array
    """Each image's row in its source."""
    digests: Array
    """For each image, a number that changes whenever its picture may have."""
    size: int
    picture: Callable[[int, int], Image.Image]
    """From a row and a side to the whole upright RGB picture, which may be reduced as far as that
    side. It gives the image that has the digest, or raises."""

    @classmethod
    def of(cls, marks: Array, size: int, read: Callable[[int, int], Decoded]) -> ImageFiles:
        """Every image of a source, on one scale of intensity."""
        scales = shared_scales(marks["kind"], marks["low"], marks["high"])
        digests = marks["digest"].copy()
        for kind, scale in scales.items():
            digests[marks["kind"] == kind] ^= np.uint64(digest_of(repr(scale).encode()))
        return cls(np.arange(len(marks)), digests, size, partial(_picture, read, scales))

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.rows), self.size, self.size, 3

    def take(self, indices: Array) -> ImageFiles:
        return replace(self, rows=self.rows[indices], digests=self.digests[indices])

    def __add__(self, other: ImageFiles) -> ImageFiles:
        """The images of both, which must come from one source."""
        digests = np.concatenate([self.digests, other.digests])
        return replace(self, rows=np.concatenate([self.rows, other.rows]), digests=digests)

    def __getitem__(self, indices: Array) -> Array:
        return np.stack(self.map(partial(central_square, size=self.size), indices, self.size))

    def map[T](self, function: Callable[[Image.Image], T], indices: Array, side: int) -> list[T]:
        """`function` of the pictures at those positions, on every core."""
        rows = self.rows[indices]
        order = np.argsort(rows, kind="stable")  # a compressed archive reads only forwards
        found = in_threads(lambda row: function(self.picture(row, side)), rows[order].tolist())
        return [found[place] for place in np.argsort(order).tolist()]


def _picture(
    read: Callable[[int, int], Decoded], scales: dict[int, Scale], row: int, side: int
) -> Image.Image:
    return to_picture(read(row, side), scales)


def in_threads[T](function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor(core_count()) as pool:  # Pillow releases the GIL while it decodes
        return list(pool.map(function, items))


def short_hash(content: hashlib._Hash) -> int:
    return int.from_bytes(content.digest()[:8], "little")


def digest_of(content: bytes) -> int:
    return short_hash(hashlib.sha256(content))


def marks_of(image: Decoded, digest: int, length: int) -> tuple[Any, ...]:
    return digest, *image.size, length, *value_range(image.values)


def check_files(store: Store, size: int, cache: Cache) -> tuple[ImageFiles, Array, dict[int, str]]:
    """The images, each file's `MARKS`, and by row why a file can't be read.

    A broken file must not surface hours into a run, so each is decoded once. It isn't again
    until it is touched.
    """

    def checked(rows: Array) -> Iterator[Array]:
        with progress("checking", len(rows), "file") as bar:
            for start in range(0, len(rows), _BLOCK):
                found = in_threads(partial(_check, store), rows[start : start + _BLOCK].tolist())
                yield np.array([marks for marks, _ in found], MARKS)
                bar.update(len(found))

    states = store.states()
    key = {"root": str(store.root), "marks": MARKS.descr, "code": PIXELS_CODE}
    marks = cached_rows(cache, "files", key, states, checked)
    causes = {}
    # The cause of a failure may have passed, and files with no state share one stored row.
    for row in np.flatnonzero((marks["digest"] == 0) | (states == 0)).tolist():
        marks[row], cause = _check(store, row)
        if cause:
            causes[row] = cause
    read = partial(_read_unchanged, store, marks["digest"])
    return ImageFiles.of(marks, size, read), marks, causes


def _read_unchanged(store: Store, digests: Array, row: int, side: int) -> Decoded:
    """The features of a file that was edited after its check would go under its old digest."""
    try:
        if digest_of(content := store.content(row)) == digests[row]:
            return decode(content, side)
    except FileNotFoundError:
        pass
    raise ValueError(f"{store.names[row]} was changed while coreness was running; run it again")


def _check(store: Store, row: int) -> tuple[tuple[Any, ...], str | None]:
    try:
        content = store.content(row)
        return marks_of(decode(content, 1), digest_of(content), len(content)), None
    except FileNotFoundError:
        cause = "missing"
    except (OSError, UnreadableError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    return tuple(np.zeros((), MARKS).item()), cause
