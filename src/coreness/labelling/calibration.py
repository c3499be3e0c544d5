"""From a classifier's scores to the chance that its prediction is right."""

from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array
from coreness.labelling.classifier import ABSENT, softmax

LIKELIEST = 5

# A logistic regression, fitted to predictions on the training rows of CIFAR-10, CIFAR-100, MNIST,
# Fashion-MNIST and eleven ImageNet classes. A pool's own labels then shift and scale its result.
_BIAS, _MARGIN, _OWN_VOTE, _RIVAL_VOTE, _FEW_LABELS = -1.72, 1.05, 2.79, -1.26, 0.54
_LARGEST_MARGIN = 40
_SHIFT_SPREAD, _SCALE_SPREAD = 0.6, 0.3
_RUNNER_UP_SCALE = 0.5
_BINS = 10


@dataclass(frozen=True)
class Predictions:
    likeliest: Array
    """For each point, up to five classes, the likeliest first."""
    odds: Array
    """The log-odds that the first is right, on a typical pool."""
    shares: Array
    """If it is wrong but the right class has been seen, the chance of each of the others."""

    @classmethod
    def of(cls, votes: Array, logits: Array, sizes: Array) -> Predictions:
        """`sizes` holds the number of labels that the classifier had for each class."""
        from scipy.special import logsumexp

        likeliest = np.argsort(-logits, axis=1, kind="stable")[:, :LIKELIEST]
        best = np.arange(len(logits)), likeliest[:, 0]
        top, own_vote = logits[best], votes[best]
        logits, votes = logits.copy(), votes.copy()
        logits[best], votes[best] = ABSENT, -0.2
        margin = np.minimum(top - logsumexp(logits, axis=1), _LARGEST_MARGIN)
        odds = (
            _BIAS
            + _MARGIN * np.arcsinh(margin / 2) * (np.count_nonzero(sizes) > 1)
            + _OWN_VOTE * own_vote
            + _RIVAL_VOTE * votes.max(axis=1)
            + _FEW_LABELS / sizes[best[1]]
        )
        shares = softmax(_RUNNER_UP_SCALE * logits) * (sizes > 0)
        return cls(likeliest, odds, np.take_along_axis(shares, likeliest[:, 1:], axis=1))


def fit_calibration(odds: Array, right: Array) -> Array:
    """The shift and the scale of the log-odds that fit these outcomes. Few leave them near 0, 1."""
    from scipy.optimize import minimize
    from scipy.special import expit

    inputs, usual = np.stack([np.ones(len(odds)), odds], axis=1), np.array([0.0, 1.0])
    precisions = np.array([_SHIFT_SPREAD, _SCALE_SPREAD]) ** -2

    def loss_and_gradient(line: Array) -> tuple[float, Array]:
        fitted, pull = inputs @ line, precisions * (line - usual)
        loss = (np.logaddexp(0, fitted) - right * fitted).sum() + pull @ (line - usual) / 2
        return loss, inputs.T @ (expit(fitted) - right) + pull

    return minimize(loss_and_gradient, usual, jac=True, bounds=[(None, None), (0, None)]).x


def calibration_error(confidence: Array, right: Array) -> float:
    """The expected calibration error over ten bins of equal width, from 0 to 1."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / max(len(right), 1))
