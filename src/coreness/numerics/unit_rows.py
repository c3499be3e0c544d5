"""Features about their mean and at unit length, without a second copy of them in memory."""

from collections.abc import Iterator

import numpy as np

from coreness.foundation.arrays import Array, as_float32
from coreness.numerics.compiling import compiled
from coreness.numerics.products import squared_norms

_BLOCK_VALUES = 1 << 21


class UnitRows:
    """Indexing gives float32 rows. The features are read in place, so they may be a memory map."""

    def __init__(self, features: Array) -> None:
        # Numba reads neither float16 nor the byte order of another machine.
        readable = features.dtype.isnative and features.dtype != np.float16
        self.features = np.asarray(features) if readable else as_float32(features)
        self.width = features.shape[1]
        self._centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._scales = np.ones(len(features), np.float32)
        for block in self.blocks(np.arange(len(features))):
            self._scales[block] = 1 / np.maximum(np.sqrt(squared_norms(self[block])), 1e-30)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Array) -> Array:
        unit = np.subtract(self.features[rows], self._centre, dtype=np.float32, order="C")
        unit *= self._scales[rows, None]
        return unit

    def blocks(self, rows: Array) -> Iterator[Array]:
        """`rows` in runs that are short enough to index with."""
        step = max(1, _BLOCK_VALUES // self.width)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def distances(self, rows: Array, others: Array) -> Array:
        """From each of `rows` to each in its row of `others`."""
        return _distances(self.features, self._centre, self._scales, self[rows], others)


@compiled(fastmath={"reassoc", "contract"})
def _distances(features: Array, centre: Array, scales: Array, own: Array, others: Array) -> Array:
    distances = np.empty(others.shape, np.float32)
    for i in range(len(others)):
        for place, other in enumerate(others[i]):
            total, scale = np.float32(0), scales[other]
            for k in range(len(centre)):
                change = (np.float32(features[other, k]) - centre[k]) * scale - own[i, k]
                total += change * change
            distances[i, place] = np.sqrt(total)
    return distances
