"""How firmly each sample belongs to its class, judged from the other samples' features."""

import numpy as np

from coreness.foundation.arrays import Array, as_float32

_RIDGE = 0.3  # times the mean variance of a feature
_MOST_COLUMNS = 2048
_BLOCK_VALUES = 1 << 22


def held_out_margins(features: Array, labels: Array) -> Array:
    """A sample's score for its label minus its best other score, from a classifier without it.

    The classifier is ridge regression on the labels, with each class weighing the same. Leaving
    one sample out of it has a closed form, so nothing is memorised however few samples there are.
    """
    if features.shape[1] > _MOST_COLUMNS:
        features = _folded(features)
    size, width = features.shape
    counts = np.bincount(labels)
    weights = (size / len(counts) / counts).astype(np.float32)[labels]
    step = max(1, _BLOCK_VALUES // max(width, len(counts)))
    blocks = [slice(start, start + step) for start in range(0, size, step)]
    centre = sum(weights[b] @ as_float32(features[b]) / size for b in blocks)

    scatter, sums = np.zeros((width, width)), np.zeros((len(counts), width))
    for block in blocks:
        root = np.sqrt(weights[block])[:, None]
        rows = (as_float32(features[block]) - centre) * root
        scatter += rows.T @ rows
        _add_rows(sums, labels[block], rows * root)
    ridge = _RIDGE * np.trace(scatter) / width or 1.0
    inverse = np.linalg.inv(scatter + ridge * np.eye(width))
    solution, inverse = as_float32(inverse @ sums.T), as_float32(inverse)

    margins = np.empty(size, np.float32)
    for block in blocks:
        rows = as_float32(features[block]) - centre
        leverage = weights[block] * (1 / size + np.einsum("ij,ij->i", rows @ inverse, rows))
        scores, own = rows @ solution, (np.arange(len(rows)), labels[block])
        score = scores[own] - leverage
        scores[own] = -np.inf
        margins[block] = (score - scores.max(axis=1)) / np.maximum(1 - leverage, 1e-6)
    return margins


def _folded(features: Array) -> Array:
    """Columns added up under random signs, which keeps inner products on average."""
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), int(features.shape[1]))
    folded = np.zeros((len(features), _MOST_COLUMNS), np.float32)
    for start in range(0, features.shape[1], _MOST_COLUMNS):
        columns = slice(start, start + _MOST_COLUMNS)
        folded[:, : len(signs[columns])] += features[:, columns] * signs[columns]
    return folded


def _add_rows(sums: Array, labels: Array, rows: Array) -> None:
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    sums[present] += np.add.reduceat(rows[order], starts)
