"""Whole pictures, made small enough to lie inside a page, and cached image by image."""

import base64
import io
from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image

from coreness.foundation.arrays import Array
from coreness.foundation.progress import progress
from coreness.sources.image_files import ImageFiles
from coreness.sources.pixels import PIXELS_CODE
from coreness.storage.cache import Cache
from coreness.storage.shards import cached_rows

SIDES = (32, 48, 64, 96, 128, 192, 256, 384, 512)

_REVISION = 1
_BLOCK = 256
_BEST_QUALITY, _QUALITIES = 95, (75, 50, 25, 0)


def most_bytes(side: int) -> int:
    """The most room that one thumbnail takes in a page. A busy picture loses quality to fit."""
    return side * side // 3 + 10 * side


def side_within(budget: int, count: int, most: int) -> int:
    """The largest side, up to `most`, at which `count` thumbnails fit, or else the smallest."""
    fitting = [side for side in SIDES if side <= most and count * most_bytes(side) <= budget]
    return max(fitting, default=SIDES[0])


def thumbnails(images: ImageFiles, side: int, cache: Cache) -> list[str]:
    """Each image as WebP in base64, at most `side` pixels wide and high. See `webp` in dom.js."""
    if not len(images.rows):
        return []

    def made(positions: Array) -> Iterator[Array]:
        with progress("thumbnails", len(positions), "image") as bar:
            for start in range(0, len(positions), _BLOCK):
                block = images.map(partial(_webp, side=side), positions[start:][:_BLOCK], side)
                yield np.array(block, f"S{most_bytes(side)}")
                bar.update(len(block))

    key = {"side": side, "revision": _REVISION, "code": PIXELS_CODE}
    # They are made in the source's order, since some archives can only be read forwards.
    rows = cached_rows(cache, "thumbnails", key, images.digests, made, images.rows)
    return [text.decode() for text in rows.tolist()]


def _webp(picture: Image.Image, side: int) -> bytes:
    # A picture of few pixels is shown enlarged, where any loss is plain to see.
    qualities = (_BEST_QUALITY, *_QUALITIES) if 2 * max(picture.size) <= side else _QUALITIES
    scale = min(1, side / max(picture.size))
    while True:
        size = max(1, round(scale * picture.width)), max(1, round(scale * picture.height))
        small = picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
        for quality in qualities:
            small.save(file := io.BytesIO(), "WEBP", quality=quality, method=2)
            if len(text := base64.b64encode(file.getvalue())) <= most_bytes(side):
                return text
        scale *= 0.75
