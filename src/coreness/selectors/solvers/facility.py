"""Greedy facility location: pick so that every sample has a similar pick."""

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics.compiling import compiled
from coreness.numerics.covering import greedy_cover


def facility_location(similarity: Array, count: int) -> Array:
    """Maximise the sum over columns of the largest similarity to a picked row.

    The first pick is the row of largest sum, so shifting or scaling the similarities changes
    nothing. Ties go to the earlier row.
    """
    weights = np.ones(similarity.shape[1], similarity.dtype)
    return greedy_cover(similarity, weights, weights * similarity.min(), count)


@compiled(fastmath=True)
def to_negative_distances(products: Array, row_norms: Array, column_norms: Array) -> Array:
    """Turn inner products into minus the distances, in place, given the squared norms."""
    for i in range(products.shape[0]):
        for j in range(products.shape[1]):
            square = row_norms[i] + column_norms[j] - (products[i, j] + products[i, j])
            products[i, j] = -np.sqrt(max(square, np.float32(0)))
    return products
