"""One cached pass over the images, which notes what the audit needs of each."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from coreness.foundation.arrays import Array
from coreness.foundation.progress import progress
from coreness.foundation.revisions import code_revision
from coreness.sources.image_files import ImageFiles
from coreness.sources.pixels import PIXELS_CODE
from coreness.storage.cache import Cache
from coreness.storage.shards import cached_rows

SIDE = 32
SKETCH = np.dtype(
    [
        ("grey", "u1", (SIDE, SIDE)),
        ("colour", "u1", (2,)),
        ("contrast", "u1"),
        ("light", "u1"),
        ("sharpness", "<f4"),
    ]
)
"""The whole picture squeezed into a square, its mean Cb and Cr, the range of its most varied
channel, the level of its brightest parts, and its `_sharpness`."""

_CODE = code_revision(1, __name__)
JUDGED_AT = 224
_BLOCK = 256


def sketches_of(images: ImageFiles, cache: Cache) -> Array:
    def drawn(positions: Array) -> Iterator[Array]:
        with progress("sketching", len(positions), "image") as bar:
            for start in range(0, len(positions), _BLOCK):
                found = images.map(_sketch, positions[start : start + _BLOCK], JUDGED_AT)
                yield np.array(found, SKETCH)
                bar.update(len(found))

    key = {"code": _CODE, "pixels": PIXELS_CODE}
    return cached_rows(cache, "sketches", key, images.digests, drawn)


def grey_square(picture: Image.Image, side: int) -> Array:
    return np.asarray(picture.convert("L").resize((side, side), reducing_gap=3))


def _sketch(picture: Image.Image) -> tuple[Array, Array, int, int, float]:
    if (scale := JUDGED_AT / (picture.width * picture.height) ** 0.5) < 1:
        size = max(1, round(scale * picture.width)), max(1, round(scale * picture.height))
        picture = picture.resize(size, reducing_gap=2)
    small = picture.reduce(max(1, min(picture.size) // 56))  # this averages a sensor's noise away
    values = np.asarray(small).reshape(-1, 3).T.copy()
    colour = np.asarray(small.resize((1, 1), Image.Resampling.BOX).convert("YCbCr"))[0, 0, 1:]
    light = np.sort(values.max(axis=0), kind="stable")[values.shape[1] * 99 // 100]
    grey = picture.convert("L")
    return grey_square(grey, SIDE), colour, np.ptp(values, axis=1).max(), light, _sharpness(grey)


def _sharpness(grey: Image.Image) -> float:
    """How much the strongest bends in brightness exceed those at half the scale.

    Only the strongest count, so a sharp subject before a blurred background is sharp.
    """
    if min(grey.size) < 8:
        return np.nan
    return _strongest_bends(grey) / max(_strongest_bends(grey.reduce(2)), 1)


def _strongest_bends(grey: Image.Image) -> float:
    v = np.asarray(grey, np.int16)
    bends = np.abs(v[1:-1, :-2] + v[1:-1, 2:] + v[:-2, 1:-1] + v[2:, 1:-1] - 4 * v[1:-1, 1:-1])
    return float(np.sort(bends, axis=None)[-1 - bends.size // 100 :].mean())
