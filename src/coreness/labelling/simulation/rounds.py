"""One simulated labelling: a strategy asks round by round, and a probe is scored after each."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.foundation.revisions import code_revision
from coreness.labelling.calibration import calibration_error
from coreness.labelling.choosing import choose_to_label
from coreness.labelling.pool import Pool
from coreness.labelling.simulation import rivals
from coreness.labelling.simulation.settings import OURS, RANDOM, Labelling
from coreness.labelling.spreading import spread_labels
from coreness.numerics.logistic import fit_logistic
from coreness.numerics.unit_rows import UnitRows

LABELLING_CODE = code_revision(1, __name__)
"""Raise the number when a strategy or the spreading begins to give other results."""

_ONE_ORDER = (RANDOM, "kcenter", "probcover", "maxherding", "rkcore", "rkcore_stratified")
"""These read no label, and choose the same rows in one round as in several."""
_RANDOM_GOES_ON = (1.5, 2, 3, 4, 6, 10)
"""Times the last budget. The data multiples are read off Random's curve, so that must be longer."""


@dataclass(frozen=True)
class Problem:
    """No strategy sees the test rows, or a label that it did not ask for."""

    features: Array
    labels: Array
    test_features: Array
    test_labels: Array

    @cached_property
    def pool(self) -> Pool:
        return Pool.of(self.features)

    @property
    def classes(self) -> int:
        return len(np.unique(self.labels))

    def answers(self, rows: Array) -> Array:
        known = np.full(len(self.labels), np.nan)
        known[rows] = self.labels[rows]
        return known

    def probe_accuracy(self, rows: Array | slice, labels: Array) -> float:
        probe = fit_logistic(self.features[rows], labels)
        return _percent(probe.predict(self.test_features) == self.test_labels)


def simulate(problem: Problem, settings: Labelling, seed: int) -> tuple[Array, list[dict], float]:
    """The rows in the order chosen, the scores after each round, and the seconds spent choosing."""
    size, classes, last = len(problem.labels), problem.classes, settings.budgets[-1]
    counts = [budget * classes for budget in settings.budgets if budget * classes < size]
    if not counts:
        raise ValueError(
            f"the pool has {size:,} samples in {classes:,} classes, which leaves none unlabelled "
            "at the first of labelling.budgets"
        )
    spread = counts if settings.strategy in (OURS, RANDOM) else []
    if settings.strategy == RANDOM:
        longer = (min(round(times * last * classes), size) for times in _RANDOM_GOES_ON)
        counts = sorted({max(classes // 2, 1), *counts, *longer})
    started = time.process_time()
    order = chosen_order(problem, settings.strategy, counts, seed)
    seconds = time.process_time() - started
    return order, [dict(_scores(problem, order[:n], n in spread)) for n in counts], seconds


def chosen_order(problem: Problem, strategy: str, counts: list[int], seed: int) -> Array:
    """The rows that a strategy asks for in rounds that end at these `counts`."""
    rng, order = np.random.default_rng(seed), np.empty(0, np.int64)
    if strategy == OURS:
        for count in counts:
            more = choose_to_label(problem.pool, count - len(order), problem.answers(order), seed)
            order = np.append(order, more)
        return order
    shuffle = rng.permutation(len(problem.labels))
    points, labels = UnitRows(problem.features)[shuffle], problem.labels[shuffle]
    for count in counts[-1:] if strategy in _ONE_ORDER else counts:
        state = rivals.State(points, order, labels[order], problem.classes, rng)
        order = np.append(order, getattr(rivals, strategy)(state, count - len(order)))
    return shuffle[order]


def _scores(problem: Problem, rows: Array, spread: bool) -> Iterator[tuple[str, Any]]:
    yield "labels", len(rows)
    yield "classes_seen", len(np.unique(problem.labels[rows]))
    yield "accuracy", problem.probe_accuracy(rows, problem.labels[rows])
    if spread:
        guess = spread_labels(problem.pool, problem.answers(rows))
        right = (guess.labels == problem.labels)[~guess.given]
        yield "spread_accuracy", problem.probe_accuracy(slice(None), guess.labels)
        yield "predicted_right", _percent(right)
        yield "mean_confidence", _percent(guess.confidence[~guess.given])
        yield (
            "calibration_error",
            _percent(calibration_error(guess.confidence[~guess.given], right)),
        )


def _percent(shares: Array | float) -> float:
    return round(100 * float(np.mean(shares)), 3)
