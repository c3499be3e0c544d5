"""How many of the predicted labels are right, and whether more answers still raise that."""

from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array
from coreness.labelling.pool import Pool
from coreness.labelling.spreading import Guess, spread_labels

FEWEST_DRAWN = 10
SMALL_GAIN = 0.01

_Z = 1.96
_SUREST = 0.98
_FAR = 15.0  # a shift of the log-odds that makes every chance 0 or 1
_FEWEST_PER_CLASS = 5


@dataclass(frozen=True)
class Accuracy:
    """The share of predicted labels that are right, with the bounds of its 95% interval."""

    value: float
    low: float
    high: float
    drawn: int
    """The number of randomly drawn answers that it rests on."""


@dataclass(frozen=True)
class Progress:
    """What the later half of the labels added to the earlier half."""

    gain: float
    """The share of the pool whose label it put right, less the share that it put wrong."""
    new_classes: int
    stopped_paying: bool


def estimate_accuracy(guess: Guess, drawn: Array, rest: Array) -> Accuracy | None:
    """The accuracy on the rows `rest`, from the labelled rows that were `drawn` at random.

    Each drawn row is predicted without its own label. The log-odds of all confidences are then
    shifted by one amount, so that the drawn rows are expected to be right as often as they were.
    The interval holds every shift that a score test doesn't reject. The confidences only narrow it
    and needn't be calibrated: if they are all equal, it is Wilson's interval with a
    continuity correction.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    if len(drawn) < FEWEST_DRAWN or not len(rest):
        return None
    right = guess.likeliest[drawn, 0] == guess.labels[drawn]
    odds = logit(np.clip(guess.chances[:, 0].astype(np.float64), 1 - _SUREST, _SUREST))

    def shift_where(score: float, widening: float = 1.0) -> float:
        def excess(shift: float) -> float:
            chances = expit(odds[drawn] + shift)
            spread = np.sqrt(widening * (chances * (1 - chances)).sum())
            return (right.sum() - np.sign(score) / 2 - chances.sum()) / spread - score

        if excess(-_FAR) * excess(_FAR) > 0:  # all were right, or all were wrong
            return np.inf * excess(_FAR)
        return brentq(excess, -_FAR, _FAR)

    # Confidences that promise more than they keep leave more variance than they account for.
    fitted = expit(odds[drawn] + np.clip(shift_where(0), -_FAR, _FAR))
    widening = max(1, ((right - fitted) ** 2).sum() / (fitted * (1 - fitted)).sum())
    widening *= 1 + len(drawn) / len(rest)  # the rest is a finite sample too
    shifts = (shift_where(score, widening) for score in (0, _Z, -_Z))
    value, low, high = (float(expit(odds[rest] + shift).mean()) for shift in shifts)
    return Accuracy(value, low, high, len(drawn))


def measure_progress(pool: Pool, now: Guess, rounds: Array) -> Progress | None:
    """Compare the predictions from the earlier half of the labels with those from all of them.

    `rounds` says when each row was labelled. Where a prediction changed, the gain is the new
    label's chance less the old one's. That shows gains far smaller than the drawn rows could.
    """
    labelled = np.flatnonzero(now.given)
    if len(labelled) < 2:
        return None
    ties = np.random.default_rng(0).random(len(labelled))
    half = labelled[np.lexsort([ties, rounds[labelled]])[: (len(labelled) + 1) // 2]]
    labels = np.full(len(pool), None)
    labels[half] = now.labels[half]
    before = spread_labels(pool, labels).labels
    old_chance = (now.chances * (now.likeliest == before[:, None])).sum(axis=1)
    gain = float(np.where(now.given, now.labels != before, now.chances[:, 0] - old_chance).mean())
    classes = len(set(now.labels[labelled]))
    new = classes - len(set(now.labels[half]))
    enough = classes > 1 and len(half) >= _FEWEST_PER_CLASS * classes
    stopped = enough and not new and gain < SMALL_GAIN
    return Progress(gain, new, stopped)
