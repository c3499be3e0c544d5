"""The classifier that spreads labels: it learns from the answers, and then from its own guesses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array
from coreness.labelling.answers import MOST_CLASSES
from coreness.labelling.pool import Pool, similarity

ABSENT = -1e4
"""The logit of a class that has no label."""

_ANCHORS = MOST_CLASSES
_MOST_LABELLED = 15_000
_SAMPLE = 25_000
_BLOCK = 4096

_SHARPNESS = 1.5
_RIDGE = 0.2
_KERNEL_WEIGHT = 10.0
_LINEAR_WEIGHT = 0.3
_SHRINKAGE = 0.5
_ROUNDS = 2
_TEMPERING, _PULL = 0.6, 0.1


@dataclass(frozen=True)
class Classifier:
    pool: Pool
    anchors: Array
    """Labelled rows of `pool.smooth`, to which the kernel compares a point."""
    kernel_weights: Array
    linear_weights: Array
    bias: Array

    def scores(self, points: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Blocks of `points`, each with the kernel's votes and the final logits of all classes."""
        for start in range(0, len(points), _BLOCK):
            block = points[start : start + _BLOCK]
            near = similarity(self.pool.smooth[block], self.anchors, _SHARPNESS)
            votes = near @ self.kernel_weights
            linear = self.pool.plain[block] @ self.linear_weights + self.bias
            yield block, votes, _KERNEL_WEIGHT * votes + linear


class Learner:
    """Fits classifiers to labelled points, or to a part of them, with the shared work done once.

    Kernel ridge regression on the smooth points gives each point a first guess. A linear
    discriminant then learns the classes' means and their common spread from those guesses, which
    lets it use the whole pool, and the two vote together. Last, the borders between the classes
    are moved to suit the answers that lie near them.
    """

    def __init__(self, pool: Pool, points: Array, targets: Array) -> None:
        from scipy.linalg import cholesky, solve_triangular

        self.pool, self.classes = pool, int(targets.max()) + 1
        rng = np.random.default_rng(0)
        used = _classes_in_turn(targets, rng)[:_MOST_LABELLED]
        self.points, self.targets = points[used], targets[used]
        """The labelled points that it learns from, which are all unless there are very many."""
        others = rng.permutation(np.delete(np.arange(len(pool.rows)), self.points))
        sample = np.concatenate([self.points, others[: _SAMPLE - len(used)]])
        self._anchors = pool.smooth[self.points[:_ANCHORS]]
        self._plain = pool.plain[sample]
        self._near = similarity(pool.smooth[sample], self._anchors, _SHARPNESS)

        # In this basis, plain ridge regression is kernel ridge regression (Nyström's method).
        among = self._near[: len(self._anchors)].astype(np.float64)
        among[np.diag_indices_from(among)] += 1e-3
        self._root = cholesky(among, lower=True).astype(np.float32)
        self._basis = solve_triangular(self._root, self._near[: len(used)].T, lower=True).T
        self._gram = self._basis.T @ self._basis
        self._scatters: dict[int, Array] = {}

    def fit(self, hidden: Array | None = None, others: int | None = None) -> Classifier:
        """Learn without the labels that `hidden` marks, from up to `others` unlabelled points."""
        from threadpoolctl import threadpool_limits

        hidden = np.zeros(len(self.points), bool) if hidden is None else hidden
        # NumPy and SciPy each bring their own BLAS threads, which hold each other up when short
        # calls alternate. One thread is about three times as fast here.
        with threadpool_limits(1, "blas"):
            return self._fit(hidden, others)

    def _fit(self, hidden: Array, others: int | None) -> Classifier:
        from scipy.linalg import solve, solve_triangular

        known = np.flatnonzero(~hidden)
        wanted = np.eye(self.classes, dtype=np.float32)[self.targets[known]]
        gram = self._gram - self._basis[hidden].T @ self._basis[hidden]
        gram[np.diag_indices_from(gram)] += _RIDGE
        weights = solve(gram, self._basis[known].T @ wanted, assume_a="pos")
        weights = solve_triangular(self._root, weights, lower=True, trans="T")

        size = min(len(self._plain), len(self.points) + (others or _SAMPLE))
        plain, votes = self._plain[:size], self._near[:size] @ weights
        if size not in self._scatters:
            self._scatters[size] = plain.T @ plain
        absent = np.where(wanted.any(axis=0), 0, ABSENT).astype(np.float32)
        chances = softmax(_KERNEL_WEIGHT * votes + absent)
        for _ in range(_ROUNDS):
            chances[known] = wanted
            linear, bias = _discriminant(plain, self._scatters[size], chances)
            bias += absent
            logits = _KERNEL_WEIGHT * votes + plain @ linear + bias
            chances = softmax(logits)
        linear += _correction(plain[known], logits[known], wanted)
        return Classifier(self.pool, self._anchors, weights, linear, bias)


def softmax(logits: Array) -> Array:
    # Smaller chances would be subnormal numbers, which multiply slowly.
    chances = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _discriminant(rows: Array, scatter: Array, chances: Array) -> tuple[Array, Array]:
    """The weights and the bias of Gaussian classes that have one covariance."""
    from scipy.linalg import solve

    sizes = chances.sum(axis=0) + np.float32(1e-6)
    means = chances.T @ rows / sizes[:, None]
    within = (scatter - (means.T * sizes) @ means) / len(rows)
    within[np.diag_indices_from(within)] += _SHRINKAGE * np.trace(scatter) / rows.size + 1e-9
    weights = _LINEAR_WEIGHT * solve(within, means.T, assume_a="pos")
    # A class that the first guesses gave too much of the pool hands some of it back.
    return weights, -np.einsum("ij,ji->i", means, weights) / 2 - np.log(sizes)


def _correction(rows: Array, logits: Array, wanted: Array) -> Array:
    """Weights to add, from a logistic regression on the answers that starts at these logits."""
    from scipy.optimize import minimize

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(rows.shape[1], -1).astype(np.float32)
        chances = softmax(_TEMPERING * logits + rows @ weights)
        loss = _PULL * (flat @ flat) / 2 - np.log((chances * wanted).sum(axis=1)).sum(dtype=float)
        return loss, (rows.T @ (chances - wanted)).ravel() + _PULL * flat

    start, options = np.zeros(rows.shape[1] * wanted.shape[1]), {"maxiter": 8, "maxcor": 3}
    fit = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
    return fit.x.reshape(rows.shape[1], -1).astype(np.float32) / _TEMPERING


def _classes_in_turn(targets: Array, rng: np.random.Generator) -> Array:
    """An order with one of every class first, then a second of every class, and so on."""
    shuffled = rng.permutation(len(targets))
    by_class = shuffled[np.argsort(targets[shuffled], kind="stable")]
    turns = np.arange(len(targets)) - np.searchsorted(targets[by_class], targets[by_class])
    return by_class[np.argsort(turns, kind="stable")]
