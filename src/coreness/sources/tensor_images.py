"""From the array or tensor that a dataset gives back to the picture that it was made from."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from coreness.foundation.arrays import Array, to_numpy

_NORMALISERS = {"Normalize", "ImageClassification"}
"""torchvision's transform in either version, and the preset that `weights.transforms()` gives."""

_OVERSHOOT = 0.03
"""How far pixels may lie outside their range on average, as they do after bicubic resizing."""

NORMALISED = (
    "and an image of floats must lie in [0, 1] or [0, 255]. It looks normalised, and only "
    "torchvision's Normalize can be undone. Pass the dataset without its normalisation"
)


@contextmanager
def undoing_normalize() -> Iterator[list[Array]]:
    """Reverses each Normalize that this thread calls, and lists the images that were restored.

    Watching the calls finds a transform wherever it is: in a Subset, in one part of a
    ConcatDataset, or in a function. The user's objects are not changed.
    """
    restored: list[Array] = []
    if "torchvision" not in sys.modules:
        yield restored
        return
    import torch

    thread = threading.get_ident()

    def undo(module: Any, inputs: Any, output: Any) -> Any:
        names = {c.__name__ for c in type(module).__mro__ if c.__module__.startswith("torchvision")}
        if threading.get_ident() != thread or not names & _NORMALISERS:
            return None
        mean, std = (to_numpy(values).ravel().astype(float) for values in (module.mean, module.std))
        inverse = (-mean / std).tolist(), (1 / std).tolist(), getattr(module, "inplace", False)
        if type(output) is torch.Tensor:
            from torchvision.transforms.functional import normalize

            output = normalize(output, *inverse)
        else:  # version 2 transforms also take an image with its label or its boxes
            from torchvision.transforms.v2 import Normalize

            output = Normalize(*inverse).forward(output)
        if isinstance(output, torch.Tensor):
            restored.append(to_numpy(output).copy())
        return output

    with torch.nn.modules.module.register_module_forward_hook(undo):
        yield restored


def as_image(image: Any, restored: Array | None) -> tuple[Image.Image | Array, float | None]:
    """The picture, and its greatest value if it was read as floats in [0, 255].

    Integers that don't fit in bytes stay an array, as their scale depends on the other images.
    A `restored` image shows the range, since RandomErasing may have added noise of any size later.
    """
    if isinstance(image, Image.Image):
        return image, None
    values = to_numpy(image)
    if values.ndim == 3 and values.shape[0] <= 4 < values.shape[2]:
        values = values.transpose(1, 2, 0)
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            f"an image has 1, 3 or 4 channels; got shape {values.shape}. "
            "For features, use coreness.select"
        )
    if values.dtype.kind != "f":
        deep = values.dtype.itemsize > 1 and values.shape[2:] != (4,)
        return values if deep else Image.fromarray(values.astype(np.uint8)), None
    if not np.isfinite(values).all():
        raise ValueError("a pixel is NaN or infinite")
    original = values if restored is None else restored
    low, high = float(original.min()), float(original.max())
    white = 1 if high <= 1.5 else 255
    allowed = _OVERSHOOT * min(max(high, 1), white)
    if max(-low, high - white) > allowed and _outside(original, white).mean() > allowed:
        raise ValueError(f"its pixels run from {low:.3g} to {high:.3g}, {NORMALISED}")
    if restored is not None and np.mean(_outside(values, white) > allowed) > 0.5:
        raise ValueError(f"its pixels are scaled again after Normalize, {NORMALISED}")
    pixels = values.astype(np.float32).clip(0, white) * (255 / white)
    return Image.fromarray(pixels.round().astype(np.uint8)), high if white == 255 else None


def _outside(values: Array, white: int) -> Array:
    """How far each value lies outside the range from 0 to `white`."""
    return np.maximum(-values, values - white).clip(0)
