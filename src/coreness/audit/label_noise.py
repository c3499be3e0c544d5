"""How the labels of one split go wrong, and so what each of its rows is likely to be.

Every table here has a row for each sample and a column for each of its candidate classes. The first
candidate is the given label.
"""

import numpy as np

from coreness.audit.labelled_set import places_within
from coreness.foundation.arrays import Array, as_float32

_CLEAR_IN_CLASS, _CLEAR_IN_SET = 0.4, 0.3
_LEAST_RATE = 0.01
_CLASS_PRIOR = 100  # a class's own rate takes over from the set's after about so many clear rows
_SPREAD_PRIORS = (5, 20, 80, 320, 1280)
_SHARPER, _MORE_OFTEN = 1.3, 1.0
_SLIPS = 0.015
_LEAN_OF_PEOPLE, _LEAN_OF_OWN_ERRORS = 0.12, 0.02
_RARE = 15
_FITTED_ROWS = 8000


class LabelNoise:
    def __init__(self, candidates: Array, support: Array, class_count: int) -> None:
        """`support` is how many rows the scores of each candidate were learnt from."""
        self._candidates, self._given, self._classes = candidates, candidates[:, 0], class_count
        self._some = slice(None, None, max(1, len(candidates) // _FITTED_ROWS))
        pairs = self._given[:, None] * np.int64(class_count) + candidates
        self._pairs = np.searchsorted(np.unique(pairs), pairs).astype(np.int32)
        self._sizes = as_float32(np.bincount(self._given, minlength=class_count) + 1)

        # Scores learnt from a few rows miss much of their class, so they count for less against it.
        known = as_float32(support / (support + _RARE))
        self._trust = np.minimum(1, known[:, :1] / np.maximum(known, 1e-6))

        self.beliefs = np.full(candidates.shape, 0.1 / candidates.shape[1], np.float32)
        """The probability that each candidate is the true class."""
        self.beliefs[:, 0] += 0.9
        self.chances = self.beliefs
        """The chance that a sample of each candidate class gets the given label."""
        self.log_sizes = np.log(self._sizes)[candidates]
        self._confused = 0.0

    def estimate(self, scores: Array) -> None:
        """Learn how often labels are wrong from the clear rows, and what they become from all."""
        rates = self._rates(scores + self.log_sizes)
        self.chances = rates[self._candidates] * self._spread()
        self.chances[:, 0] = 1 - rates[self._given]
        sizes = np.bincount(self._candidates.ravel(), self.beliefs.ravel(), self._classes) + 1
        self.log_sizes = as_float32(np.log(sizes))[self._candidates]

    def log_odds(self, scores: Array, sharpen: bool = True) -> Array:
        """Of each candidate against the given label, by Bayes' rule.

        People err most on the samples that look unclear, so the clear rows understate their errors,
        and scores fitted to their labels are less sure than they should be. Both are made up for,
        as far as the errors seen are confusions and not random.
        """
        confused = self._confused * sharpen
        odds = (scores - scores[:, :1]) * self._trust * np.float32(1 + _SHARPER * confused)
        odds += self.log_sizes + np.log(self.chances)
        odds[:, 1:] += np.float32(np.log1p(_MORE_OFTEN * confused))
        return odds - odds[:, :1]

    def _rates(self, logits: Array) -> Array:
        """The share of each class's clearest rows that have another label."""
        rows, best = np.arange(len(logits)), logits.argmax(axis=1)
        looks_like = self._candidates[rows, best]
        margins = logits[rows, best] - np.partition(logits, -2)[:, -2]
        order = np.argsort(-margins, kind="stable")
        in_class = places_within(looks_like[order]) / np.bincount(looks_like)[looks_like[order]]
        clear = order[(in_class < _CLEAR_IN_CLASS) & (rows < _CLEAR_IN_SET * len(rows))]
        wrong = clear[best[clear] > 0]
        rate = (len(wrong) + 1) / (len(clear) + 30)
        self._confused = self._by_people(logits[wrong] - self.log_sizes[wrong], rate)
        errors, counts = (
            np.bincount(looks_like[r], minlength=self._classes) for r in (wrong, clear)
        )
        rates = (errors + _CLASS_PRIOR * rate) / (counts + _CLASS_PRIOR)
        return as_float32(np.maximum(rates, _LEAST_RATE))

    def _by_people(self, scores: Array, rate: float) -> float:
        """From 0 to 1, how far these wrong labels, which occur at `rate`, look like people's.

        People name one of the few classes that a sample most resembles more often than chance does.
        They also make some plain slips. Without any, the errors are probably the classifier's own.
        """
        from scipy.special import expit, xlogy

        if self._classes == 2:
            return 0.5 * min(1, rate / (2 * _SLIPS))
        few = np.clip((self._classes - 1) // 3, 1, 3)
        near = ((scores > scores[:, :1]).sum(axis=1) <= few).sum()
        chance = few / (self._classes - 1)
        leans = np.array([_LEAN_OF_PEOPLE * np.log10(self._classes), _LEAN_OF_OWN_ERRORS])
        shares = chance + (1 - chance) * np.minimum(leans, 0.3)
        people, random = xlogy(near, shares) + xlogy(len(scores) - near, 1 - shares)
        slips = rate * (len(scores) - near + 1) / (len(scores) + 2)
        return float(expit(people - random) * min(1, slips / _SLIPS))

    def _spread(self) -> Array:
        """The share of each candidate's wrong labels that are the given one, by the other rows."""
        wrong = self.beliefs.copy()
        wrong[:, 0] = 0
        alike, total = (
            np.maximum(as_float32(np.bincount(ids.ravel(), wrong.ravel()))[ids] - wrong, 0)
            for ids in (self._pairs, self._candidates)
        )
        sizes = self._sizes
        even = sizes[self._given, None] / (sizes.sum() - sizes)[self._candidates]

        def shares(prior: int, rows: slice) -> Array:
            return (alike[rows] + prior * even[rows]) / (total[rows] + prior)

        some = self._some
        prior = max(_SPREAD_PRIORS, key=lambda p: (wrong[some] * np.log(shares(p, some))).sum())
        return shares(prior, slice(None))
