"""Images that show too little: blank, very dark, blurred or tiny ones."""

import numpy as np

from coreness.audit.sketches import sketches_of
from coreness.foundation.arrays import Array
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache


def poor_images(images: ImageFiles, marks: Array, cache: Cache) -> dict[int, str]:
    """By position, the first of "blank", "tiny", "dark" and "blurred" that an image is."""
    sketches = sketches_of(images, cache)
    shorter_side = np.minimum(marks["width"], marks["height"])
    faults = {
        "blank": _low(sketches["contrast"], 6, 1 / 4) | (sketches["contrast"] == 0),
        "tiny": _low(shorter_side, 100, 1 / 3),
        "dark": _low(sketches["light"], 45, 1 / 3),
        "blurred": _low(sketches["sharpness"], 0.5, 0.55),
    }
    causes: dict[int, str] = {}
    for cause, found in faults.items():
        causes = dict.fromkeys(np.flatnonzero(found).tolist(), cause) | causes
    return dict(sorted(causes.items()))


def _low(values: Array, limit: float, share: float) -> Array:
    """Under `limit`, and under a `share` of the set's lower quartile.

    What a quarter of the images have in common is the nature of the set, and no fault.
    """
    known = values[~np.isnan(values)]
    usual = np.quantile(known, 0.25, method="higher") if len(known) else 0
    return values < min(limit, share * usual)
