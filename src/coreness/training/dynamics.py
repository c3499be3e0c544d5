"""How each sample fared in each epoch of training, in numbers that don't grow with the classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from coreness.foundation.arrays import Array

_BLOCK = 4096


class Rows(Protocol):
    """An array, or something that computes some of its rows when asked."""

    def __getitem__(self, block: slice | Array, /) -> Array: ...


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _summary(logits: Array, targets: Array) -> Array:
    logs, samples = log_softmax(logits.astype(np.float64)), np.arange(len(targets))
    own = logs[samples, targets]
    logs[samples, targets] = -np.inf
    rival = logs.max(axis=1)
    return np.array([np.exp(own), np.exp(own) - np.exp(rival), own - rival], np.float32)


@dataclass(frozen=True)
class Dynamics:
    """Each array is (epochs, samples)."""

    confidence: Array
    """The probability of the sample's label."""
    margin: Array
    """That probability minus the largest other one; positive where the prediction is right."""
    logit_margin: Array
    """The same difference between logits, which doesn't saturate."""

    @classmethod
    def from_logits(cls, epochs: Iterable[Rows], targets: Array) -> Self:
        """Summarise one (samples, classes) array per epoch; `targets` are the labels' columns."""
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(targets), _BLOCK)]
        summaries = [
            np.hstack([_summary(logits[block], targets[block]) for block in blocks])
            for logits in epochs
        ]
        return cls(*np.stack(summaries, axis=1))

    def take(self, samples: Array) -> Dynamics:
        return Dynamics(*(values[:, samples] for values in vars(self).values()))

    @property
    def aum(self) -> Array:
        """Area under the margin: low for hard or mislabelled samples."""
        return self.margin.sum(axis=0, dtype=np.float64)

    @property
    def forgetting(self) -> Array:
        """Flips from right to wrong. A sample that was never right counts one per epoch."""
        right = self.logit_margin > 0
        flips = (right[:-1] & ~right[1:]).sum(axis=0)
        return np.where(right.any(axis=0), flips, len(right))
