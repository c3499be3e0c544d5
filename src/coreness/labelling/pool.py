"""The samples as points among which the classes lie further apart than in the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.audit.feature_copies import FeatureCopies
from coreness.foundation.arrays import Array, Arrays, as_rows
from coreness.numerics.products import squared_norms
from coreness.numerics.unit_rows import UnitRows
from coreness.signals.neighbour_graph import cosine_neighbours

_NEIGHBOURS = 12
_MOST_AXES, _FEWEST_AXES = 384, 32
_MOST_VALUES = 64_000_000  # in each of the two arrays, so a large pool keeps fewer axes
_SAMPLE_VALUES = 1 << 23
_COLUMNS = 16
_SHRINKAGE = 0.1
_OWN_SHARE = 0.4
_STEPS = 2


@dataclass(frozen=True)
class Pool:
    """What choosing and spreading both start from. It doesn't depend on any label.

    Near-copies share one point, so a picture counts once however often it was saved.
    """

    copies: Array
    """For each sample, the number of its point."""
    rows: Array
    """For each point, the sample that it was made from."""
    plain: Array
    """Each point's centred unit features, along their principal axes."""
    smooth: Array
    """The same, whitened and then averaged over the neighbour graph. Each row has length 1."""

    @classmethod
    def of(cls, features: Any, graph: Arrays | None = None, copies: Any = None) -> Pool:
        """`graph` is from `cosine_neighbours`, and `copies` holds an id that near-copies share.

        Either is worked out from the features if it isn't given. A pool is returned as it is.
        """
        if isinstance(features, Pool):
            return features
        features = as_rows(features)
        graph = graph or cosine_neighbours(features)
        for name, given in (("graph", graph["found"]), ("copies", copies)):
            if given is not None and len(given) != len(features):
                raise ValueError(f"{name} has {len(given):,} rows, and features {len(features):,}")
        if copies is None:
            copies = FeatureCopies(features, graph).centres()
        _, rows, copies = np.unique(copies, return_index=True, return_inverse=True)
        # In a small pool a class has few members, so fewer neighbours are of the same class.
        count = min(_NEIGHBOURS, round(len(rows) ** 0.5 / 3))
        found = copies[graph["found"][rows, :count]]
        del graph
        plain = _on_principal_axes(UnitRows(features), rows)
        if len(rows) < 0.9 * len(features) and count:  # copies crowd out the other neighbours
            found = cosine_neighbours(plain, count)["found"]
        return cls(copies, rows, plain, _smoothed(plain, found))

    def __len__(self) -> int:
        return len(self.copies)


def row_count(features: Any) -> int:
    """Of features or of a pool, so that other arguments can be checked before the long work."""
    return len(features if isinstance(features, Pool) else as_rows(features))


def similarity(points: Array, others: Array, sharpness: float) -> Array:
    """A Gaussian kernel on unit rows: 1 for equal ones, and less the further apart they lie."""
    values = points @ others.T
    values -= 1
    values *= sharpness
    return np.exp(values, out=values)


def unit_length(rows: Array) -> Array:
    """Scale the rows in place. A row of zeros stays as it is."""
    rows /= np.maximum(np.sqrt(squared_norms(rows)), 1e-12)[:, None]
    return rows


def _on_principal_axes(unit: UnitRows, rows: Array) -> Array:
    from scipy.linalg import eigh

    rng = np.random.default_rng(0)
    sample = unit[np.sort(rng.permutation(rows)[: max(_SAMPLE_VALUES // unit.width, 1000)])]
    width = min(_MOST_AXES, max(_MOST_VALUES // len(rows), _FEWEST_AXES), *sample.shape)
    if unit.width > len(sample):  # the smaller of the two products gives the same axes
        axes = unit_length(eigh(sample @ sample.T)[1][:, -width:].T @ sample).T
    else:
        axes = eigh(sample.T @ sample)[1][:, -width:]
    plain = np.empty((len(rows), width), np.float32)
    for block in unit.blocks(np.arange(len(rows))):
        plain[block] = unit[rows[block]] @ axes
    centre = plain.mean(axis=0, dtype=np.float64)
    plain -= centre.astype(np.float32)
    return plain


def _smoothed(plain: Array, found: Array) -> Array:
    from scipy.sparse import csr_array, diags_array, eye_array

    size, count = found.shape
    starts = np.arange(size + 1, dtype=np.int32) * count
    links = csr_array(
        (np.ones(found.size, np.float32), found.astype(np.int32).ravel(), starts), (size, size)
    )
    links = links + links.T + eye_array(size, dtype=np.float32)
    walk = diags_array(1 / links.sum(axis=1)) @ links
    del links

    # Whitening lets the fine differences between classes count. It would let noise count too, so
    # each axis is also scaled by how much neighbours agree along it.
    sample = np.arange(0, size, -(-size * plain.shape[1] // _SAMPLE_VALUES))
    variances = np.mean(plain[sample] ** 2, axis=0)
    shared = np.mean(plain[sample] * (walk[sample] @ plain), axis=0)
    variances += _SHRINKAGE * variances.mean() + 1e-12
    points = unit_length(plain * (np.sqrt(np.maximum(shared, 0)) / variances))

    averaged = np.empty_like(points)
    for start in range(0, points.shape[1], _COLUMNS):  # narrow blocks need little memory
        columns = points[:, start : start + _COLUMNS]
        for _ in range(_STEPS):
            columns = walk @ columns
        averaged[:, start : start + _COLUMNS] = columns
    points *= _OWN_SHARE
    points += unit_length(averaged)
    return unit_length(points)
