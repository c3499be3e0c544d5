"""A linear classifier for each fold of a set, so that a row is scored by one that never saw it.

Only a few classes are scored for each row, its candidates. Training and scoring then take the same
time and memory for a thousand classes as for ten.
"""

import numpy as np

from coreness.audit.labelled_set import LabelledSet
from coreness.foundation.arrays import Array, as_float32
from coreness.numerics.compiling import compiled
from coreness.numerics.logistic import principal_axes
from coreness.numerics.products import squared_norms

_TRAINING_ROWS, _LEAST_PER_CLASS = 100_000, 20
_ROWS_FOR_AXES, _MOST_AXES = 20_000, 512
_SHRINKAGE = 0.5
_BIAS_INPUT = 0.2
_START_LENGTH = 10
_EPOCHS, _STEP = 3, 2.0
_RANDOM_RIVALS = 2


class FoldProbe:
    """It starts as the classes' means, in coordinates where the features are nearly white."""

    def __init__(self, data: LabelledSet, folds: Array) -> None:
        from scipy.sparse import csr_array

        self._unit, self._folds = data.unit, folds
        classes, fold_count = data.class_count, folds.max() + 1
        self.rows = data.sample(_per_class(np.bincount(data.labels[~data.held_out])))
        """The rows that it learns from."""
        self._basis = _whitening(data.unit[np.sort(self.rows[:_ROWS_FOR_AXES])], len(self.rows))
        self._inputs = np.full((len(self.rows), self._basis.shape[1] + 1), _BIAS_INPUT, np.float32)
        for block in data.unit.blocks(np.arange(len(self.rows))):
            self._inputs[block, :-1] = data.unit[self.rows[block]] @ self._basis

        cells = folds[self.rows] * classes + data.labels[self.rows]
        ones, places = np.ones(len(cells), np.float32), np.arange(len(cells))
        members = csr_array((ones, (cells, places)), (fold_count * classes, len(cells)))
        sums = (members @ self._inputs).reshape(fold_count, classes, -1)
        self._means = sums.sum(axis=0) - sums
        self._means[..., -1] = 0
        lengths = np.linalg.norm(self._means, axis=2, keepdims=True)
        self._means *= _START_LENGTH / np.maximum(lengths, 1e-3)
        self._weights = self._means

    def likeliest(self, count: int) -> Array:
        """For each row, so many classes that score highest. The last of them scores lowest."""
        best = np.empty((len(self._unit), count), np.int32)
        for fold, weights in enumerate(self._on_features()):
            for block in self._unit.blocks(np.flatnonzero(self._folds == fold)):
                scores = self._unit[block] @ weights[:, :-1].T
                best[block] = np.argpartition(-scores, count - 1)[:, :count]
        return best

    def scores(self, candidates: Array) -> Array:
        """Logits that leave out how common each class is."""
        scores, weights = np.empty(candidates.shape, np.float32), self._on_features()
        for block in self._unit.blocks(np.arange(len(candidates))):
            scores[block] = _scores(
                self._unit[block], self._folds[block], candidates[block], weights
            )
        return scores

    def train(self, candidates: Array, targets: Array, start: float) -> None:
        """Fit the probabilities `targets` of `self.rows`, from `start` times the means."""
        classes, rng = self._means.shape[1], np.random.default_rng(0)
        offsets = as_float32(
            np.log(np.bincount(candidates.ravel(), targets.ravel(), classes) + 0.5)
        )
        rivals = _RANDOM_RIVALS * (classes > candidates.shape[1])
        self._weights = self._means * np.float32(start)
        for fold, weights in enumerate(self._weights):
            others = np.flatnonzero(self._folds[self.rows] != fold)
            order = np.concatenate([rng.permutation(others) for _ in range(_EPOCHS)])
            drawn = rng.integers(classes, size=(len(order), rivals))
            _descend(self._inputs, order, candidates, drawn, targets, offsets, weights)

    def _on_features(self) -> Array:
        """The weights as they apply to unit rows, with the bias last."""
        bias = self._weights[..., -1:] * np.float32(_BIAS_INPUT)
        return np.concatenate([self._weights[..., :-1] @ self._basis.T, bias], axis=2)


def _per_class(sizes: Array) -> int:
    """The most rows that a class may give, for about `_TRAINING_ROWS` in all."""
    sizes = np.sort(sizes)
    even_shares = (_TRAINING_ROWS - (np.cumsum(sizes) - sizes)) // np.arange(len(sizes), 0, -1)
    return max(_LEAST_PER_CLASS, even_shares.max())


def _whitening(rows: Array, size: int) -> Array:
    """A basis that evens out the rows' spread, and less so where `size` rows are few."""
    axes, scatter = principal_axes(rows)
    if not scatter.any():
        return np.zeros((rows.shape[1], 1), np.float32)
    floor = scatter.sum() * (_SHRINKAGE / rows.shape[1] + 2 / size)
    basis = as_float32((axes / np.sqrt(scatter + floor))[:, -_MOST_AXES:])
    return basis / np.sqrt(squared_norms(rows[:2000] @ basis).mean() + 1e-30)


@compiled(fastmath=True)
def _scores(rows: Array, folds: Array, candidates: Array, weights: Array) -> Array:
    scores = np.empty(candidates.shape, np.float32)
    for i, row in enumerate(rows):
        for place, candidate in enumerate(candidates[i]):
            own = weights[folds[i], candidate]
            total = own[-1]
            for k in range(len(row)):
                total += own[k] * row[k]
            scores[i, place] = total
    return scores


@compiled(fastmath=True)
def _descend(
    inputs: Array,
    order: Array,
    candidates: Array,
    drawn: Array,
    targets: Array,
    offsets: Array,
    weights: Array,
) -> None:
    """Stochastic gradient descent on the cross-entropy, with a step that falls to 0.

    The classes in `drawn` stand for all that are not candidates.
    """
    known, width = candidates.shape[1], candidates.shape[1] + drawn.shape[1]
    classes, odds = np.empty(width, np.int64), np.empty(width, np.float32)
    stands_for = min(10.0, len(weights) / _RANDOM_RIVALS)
    for step, i in enumerate(order):
        row, total = inputs[i], 0.0
        for place in range(width):
            own = candidates[i, place] if place < known else drawn[step, place - known]
            logit = offsets[own]
            for k in range(len(row)):
                logit += weights[own, k] * row[k]
            classes[place], odds[place] = own, logit
        highest = odds.max()
        for place in range(width):
            odds[place] = np.exp(max(odds[place] - highest, -40))
            if place >= known:
                odds[place] *= 0 if classes[place] in candidates[i] else stands_for
            total += odds[place]
        rate = _STEP * (1 - step / len(order))
        for place in range(width):
            error = (targets[i, place] if place < known else 0) - odds[place] / total
            if abs(error) > 1e-3:
                change, own = np.float32(rate * error), classes[place]
                for k in range(len(row)):
                    weights[own, k] += change * row[k]
