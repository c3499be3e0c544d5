"""One scale for a set's images that have more than 8 bits a channel, or floats.

Scaling each by its own values would give one scene other pixels whenever a hot spot enters it.
"""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from coreness.foundation.arrays import Array

BYTES, INTEGERS, FLOATS = range(3)
"""The kinds of value that an image holds."""

_WHITES = {INTEGERS: (255, 1023, 4095, 16383, 65535), FLOATS: (1, 255, 1023, 4095, 16383, 65535)}
_STRAY = 0.001
"""The share of an image's values, and ten times that of a set's images, that may be clipped."""
_STEPS = 16


class Scale(NamedTuple):
    black: float
    white: float


def value_range(values: Image.Image | Array) -> tuple[int, float, float]:
    """An image's kind, and its least and greatest values apart from dead and hot pixels."""
    if isinstance(values, Image.Image):
        return BYTES, 0, 255
    some = values.ravel()[:: max(1, values.size // 65_536) | 1]
    if not len(some := some[np.isfinite(some)]):
        raise ValueError("every pixel is NaN or infinite")
    low, high = np.quantile(some, [_STRAY, 1 - _STRAY], method="nearest").tolist()
    return FLOATS if values.dtype.kind == "f" else INTEGERS, low, high


def shared_scales(kinds: Array, lows: Array, highs: Array) -> dict[int, Scale]:
    """For each kind of value among the images, what becomes black and what white.

    That is a usual range, such as 12 bits, if the set fills half of it. Otherwise it is the set's
    own, as for thermal images, rounded outward so that a few new images seldom change it.
    """
    scales = {}
    for kind in _WHITES.keys() & set(np.unique(kinds).tolist()):
        low = float(np.quantile(lows[kinds == kind], 10 * _STRAY, method="lower"))
        high = float(np.quantile(highs[kinds == kind], 1 - 10 * _STRAY, method="higher"))
        white = next((white for white in _WHITES[kind] if high <= white), math.inf)
        if low >= 0 and white < math.inf and (high - low >= white / 2 or high == low):
            scales[kind] = Scale(0, white)
        else:
            step = 2.0 ** math.floor(math.log2((high - low or abs(high)) / _STEPS))
            scales[kind] = Scale(math.floor(low / step) * step, (high // step + 1) * step)
    return scales


def to_bytes(values: Array, scales: dict[int, Scale]) -> Array:
    """A value that is missing (NaN) becomes black."""
    black, white = scales[FLOATS if values.dtype.kind == "f" else INTEGERS]
    levels = (values.astype(np.float64) - black) * (255 / (white - black))
    return np.nan_to_num(levels).clip(0, 255).round().astype(np.uint8)
