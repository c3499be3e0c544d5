"""The samples as points among which the classes lie further apart than in the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.audit.duplicates import duplicate_groups
from coreness.foundation.arrays import Array, Arrays, as_float32, as_rows
from coreness.signals.neighbour_graph import cosine_neighbours


@dataclass(frozen=True)
class Pool:
    """What choosing and spreading both start from. It doesn't depend on any label."""

    points: Array
    """One unit row for each sample."""
    copies: Array
    """For each sample, a number that it shares with its near-copies."""

    @classmethod
    def of(cls, features: Any, graph: Arrays | None = None, copies: Array | None = None) -> "Pool":
        """`graph` is from `cosine_neighbours`. Without `copies`, the features alone tell them."""
        from scipy.sparse import csr_array, eye_array

        if isinstance(features, Pool):
            return features
        features = as_rows(features)
        graph = graph or cosine_neighbours(features)
        found, size = graph["found"][:, :15], len(features)
        if copies is None:
            copies = duplicate_groups(found, graph["distances"][:, :15], None)
        starts = np.arange(size + 1) * found.shape[1]
        links = csr_array((np.ones(found.size, np.float32), found.ravel(), starts), (size, size))
        links = links + links.T + eye_array(size, dtype=np.float32)
        points = _unit(as_float32(features) - features.mean(axis=0, dtype=np.float32))
        for _ in range(2):
            points = _unit(links @ points)
        return cls(points, np.unique(copies, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.copies)


def similarity(points: Array, others: Array) -> Array:
    return np.exp(3 * (points @ others.T - 1))


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-30))
