"""What a user can ask of a selection, checked before any work. Importing this loads no NumPy."""

import re
from numbers import Integral, Real

DEFAULT_METHOD = "cover"
DEFAULT_MODEL = "vit_small_patch14_dinov2.lvd142m"
DEFAULT_SIZE, SMALL_SIZE = 210, 112
THUMBNAIL = 64
"""The side in pixels of the images that a verifying network sees."""
DEFAULT_TOLERANCE = 1.0
SUMMARY_LOG = "coreness.summary"
"""The logger of what a run understood and wrote. A command prints it, even if it is quiet."""
EXPORTS = ("copy", "symlink", "hardlink")
FINDINGS = {
    "leak": ("leak between splits", "leaks between splits"),
    "conflict": ("group of copies with different labels", "groups of copies with different labels"),
    "duplicate": ("group of near-duplicates", "groups of near-duplicates"),
    "label": ("likely wrong label", "likely wrong labels"),
    "outlier": ("outlier", "outliers"),
    "quality": ("blank, dark, blurred or tiny image", "blank, dark, blurred or tiny images"),
    "classes": ("pair of classes that look like one", "pairs of classes that look like one"),
    "unreadable": ("unreadable image", "unreadable images"),
}
"""Each kind of finding, the most harmful first, and what one and several are called."""
VERIFIERS = ("linear", "convnet", "resnet18")

Keep = float | int | None
"""A fraction, a count, or None for auto."""


def parse_keep(keep: object) -> Keep:
    value = keep
    if isinstance(keep, str):
        text = keep.strip().lower()
        if text == "auto":
            return None
        if found := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%?)", text):
            number = found[1]
            value = float(number) / 100 if found[2] else float(number)
            value = int(number) if text.isdigit() else value
    if isinstance(value, Integral):
        if not isinstance(value, bool) and int(value) > 0:
            return int(value)
    elif isinstance(value, Real) and 0 < float(value) <= 1:
        return float(value)
    raise ValueError(
        f"keep must be a share such as 10% or 0.1, a count such as 500, or auto; got {keep!r}"
    )
