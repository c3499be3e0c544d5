"""Per-sample gradients of the last layer, which are never formed.

With r = softmax - onehot and h the features, a gradient is the outer product of r and (h, 1).
So <gi, gj> = (ri . rj)(hi . hj + 1), and a sum of gradients is one small matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics.gpu import row_products
from coreness.numerics.products import TILE_ROWS, squared_norms
from coreness.training.dynamics import log_softmax

_NEGLIGIBLE = 1e-15  # float32 products of smaller values are subnormal, and slow


def residuals(logits: Array, targets: Array) -> Array:
    """softmax - onehot. The label's entry is minus the others' sum, which survives saturation."""
    errors = np.exp(log_softmax(logits.astype(np.float64)))
    own = np.arange(len(targets)), targets
    errors[own] = 0
    errors[own] = -errors.sum(axis=1)
    return errors


def _unit(rows: Array) -> Array:
    largest = np.abs(rows).max(axis=1, keepdims=True)
    scaled = rows / np.where(largest > 0, largest, 1)  # tiny values would square to zero
    return scaled / np.maximum(np.sqrt(squared_norms(scaled))[:, None], 1)


def _float32(errors: Array) -> Array:
    return np.where(np.abs(errors) < _NEGLIGIBLE, 0, errors).astype(np.float32)


@dataclass(frozen=True)
class Gradients:
    """Sample i's gradient is the outer product of errors[i] and inputs[i]."""

    errors: Array
    inputs: Array

    @classmethod
    def of(cls, features: Array, errors: Array, *, unit: bool = False) -> Self:
        """The gradients up to one common factor; or each at `unit` length, a zero one left zero."""
        inputs = np.ones((len(features), features.shape[1] + 1), np.float32)
        inputs[:, :-1] = features
        if unit:
            inputs /= np.sqrt(squared_norms(inputs))[:, None]
            return cls(_float32(_unit(errors)), inputs)
        return cls.scaled(errors, inputs)

    @classmethod
    def scaled(cls, errors: Array, inputs: Array) -> Self:
        return cls(_float32(errors / (np.abs(errors).max() or 1)), inputs)

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, samples: Array | slice) -> Gradients:
        return Gradients(self.errors[samples], self.inputs[samples])

    def squared_norms(self) -> Array:
        return squared_norms(self.errors) * squared_norms(self.inputs)

    def products(self, other: Gradients) -> Array:
        """The inner product of each of these gradients with each of `other`."""
        products = self.inputs @ other.inputs.T
        for top in range(0, len(self), TILE_ROWS):
            band = slice(top, top + TILE_ROWS)
            products[band] *= self.errors[band] @ other.errors.T
        return products

    def row_products(self, count: int) -> Callable[[int], Array]:
        """For up to `count` calls: every gradient's inner product with one of them."""
        inputs, errors = row_products(self.inputs, count), row_products(self.errors, count)
        return lambda sample: inputs(sample) * errors(sample)

    def total(self, weights: Array | float = 1.0) -> Array:
        """The weighted sum of the gradients, as a (classes, features + 1) matrix."""
        return (self.errors.T * np.asarray(weights, np.float32)) @ self.inputs

    def along(self, direction: Array) -> Array:
        """Every gradient's inner product with a matrix such as `total` gives."""
        return np.einsum("ij,ij->i", self.inputs @ direction.T, self.errors)
