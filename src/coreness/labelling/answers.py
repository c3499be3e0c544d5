"""The labels that are known so far, from a sequence in which None or NaN is unknown."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, encode_labels, to_numpy

MOST_CLASSES = 2000


@dataclass(frozen=True)
class Answers:
    rows: Array
    """The labelled rows, ascending."""
    classes: Array
    """The distinct labels, sorted."""
    targets: Array
    """The position in `classes` of each labelled row's label."""

    @classmethod
    def of(cls, labels: Any, size: int) -> Answers:
        if labels is None:
            return cls(*np.empty((3, 0), np.int64))
        from pandas import isna

        # NumPy would turn a NaN among strings into the label "nan".
        values = np.array(labels, object) if isinstance(labels, list | tuple) else to_numpy(labels)
        if values.shape != (size,):
            raise ValueError(
                f"labels must have shape ({size},), one per sample, with None where the label is "
                f"unknown; got {values.shape}"
            )
        rows = np.flatnonzero(~isna(values))
        known = values[rows].tolist() if values.dtype == object else values[rows]
        if len({isinstance(label, str) for label in known}) > 1:
            raise ValueError("labels must be all numbers or all text, apart from the unknown ones")
        classes, targets = encode_labels(known, len(rows))
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"labels holds {len(classes):,} classes, and the limit is {MOST_CLASSES:,}"
            )
        return cls(rows, classes, targets)
