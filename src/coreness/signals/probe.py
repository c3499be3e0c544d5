"""A linear classifier on fixed features, for callers who have no logits of their own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array
from coreness.training.dynamics import log_softmax

EPOCHS = 12
_MOMENTUM = 0.9
_SCALE = 3.0  # root-mean-square row length; with a step of 1 this converges without overshooting


@dataclass(frozen=True)
class Logits:
    """Computed for a range of samples at a time, since all may not fit in memory."""

    rows: Array
    weights: Array
    """Their last row is the bias."""

    def __getitem__(self, block: slice | Array) -> Array:
        return self.rows[block] @ self.weights[:-1] + self.weights[-1]


def probe_logits(features: Array, labels: Array, seed: int) -> Iterator[Logits]:
    """Fit a softmax classifier by SGD, and yield every sample's logits after each epoch."""
    rows, rng = _standardised(features), np.random.default_rng(seed)
    weights = np.zeros((rows.shape[1] + 1, int(labels.max()) + 1), np.float32)
    velocity = np.zeros_like(weights)
    batches = max(min(len(rows) // 16, 20), len(rows) // 256, 1)
    for epoch in range(EPOCHS):
        rate = 1 - epoch / EPOCHS
        for batch in np.array_split(rng.permutation(len(rows)), batches):
            inputs = rows[batch]
            errors = np.exp(log_softmax(inputs @ weights[:-1] + weights[-1]))
            errors[np.arange(len(batch)), labels[batch]] -= 1
            errors /= len(batch)
            velocity *= _MOMENTUM
            velocity[:-1] += inputs.T @ errors
            velocity[-1] += errors.sum(axis=0)
            weights -= rate * velocity
        yield Logits(rows, weights.copy())


def fitted_logits(features: Array, weights: Array) -> Logits:
    """The logits of a probe that was fitted to these features before."""
    return Logits(_standardised(features), weights)


def _standardised(features: Array) -> Array:
    rows = features.astype(np.float32)
    rows -= rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->", rows, rows, dtype=np.float64) / len(rows))
    rows *= np.float32(_SCALE / spread if spread > 0 else 0)
    return rows
