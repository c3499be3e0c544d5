import numpy as np
import pytest
from scipy.stats import binomtest

from coreness.curation.rounds.estimate import estimate_accuracy, measure_progress
from coreness.curation.rounds.questions import ask
from coreness.labelling.pool import Pool
from coreness.labelling.spreading import Guess, spread_labels


def guess_of(right, confidence):
    """Every row is truly of class 1."""
    ones = np.ones(len(right), int)
    return Guess(ones, confidence, ones > 0, right.astype(int)[:, None], confidence[:, None])


@pytest.mark.parametrize("hits", [0, 7, 19, 20])
def test_equal_confidences_give_wilsons_interval(hits):
    guess = guess_of(np.arange(20) < hits, np.full(20, 0.7))
    found = estimate_accuracy(guess, np.arange(20), np.zeros(100_000, int))
    wilson = binomtest(hits, 20).proportion_ci(method="wilsoncc")
    assert (found.value, found.low, found.high) == pytest.approx((hits / 20, *wilson), abs=1e-3)
    assert estimate_accuracy(guess, np.arange(9), np.arange(20)) is None


@pytest.mark.parametrize("kind", ["calibrated", "meaningless"])
def test_the_interval_holds_whatever_the_confidences_are_worth(kind, rng):
    held, widths = [], []
    for _ in range(150):
        confidence = rng.beta(0.6, 0.25, 1000)
        right = rng.random(1000) < (confidence if kind == "calibrated" else 0.6)
        found = estimate_accuracy(guess_of(right, confidence), np.arange(40), np.arange(40, 1000))
        held.append(found.low <= right[40:].mean() <= found.high)
        widths.append(found.high - found.low)
    assert np.mean(held) >= 0.92
    assert np.mean(widths) < (0.27 if kind == "calibrated" else 0.5)


def test_random_questions_are_uniform_spread_out_and_never_copies(rng):
    pool = Pool.of(rng.normal(size=(60, 8)), None, np.arange(60) // 2)
    left, seen = np.arange(20, 60), []
    for seed in range(30):
        rows, drawn = ask(pool, None, left, 10, 0.5, seed)
        assert drawn.tolist() == [False, True] * 5
        assert len(set(rows // 2)) == 10 and rows.min() >= 20
        seen += rows[drawn].tolist()
    assert len(set(seen)) >= 36
    assert len(ask(pool, None, left, 50, 0.2, 0)[0]) == 20


def test_labels_stop_paying_only_when_they_change_nothing_and_find_no_class(rng):
    truth = np.arange(300) % 3
    pool = Pool.of(8 * np.eye(3, 16)[truth] + rng.normal(size=(300, 16)))

    def progress(rows, rounds):
        labels = [truth[row] if row in rows else None for row in range(300)]
        return measure_progress(pool, spread_labels(pool, labels), rounds)

    assert progress(np.arange(60), np.arange(300)).stopped_paying
    assert not progress(np.arange(6), np.arange(300)).stopped_paying
    assert not progress(np.arange(0, 120, 3), np.arange(300)).stopped_paying  # one class only
    late = progress(np.arange(60), truth)
    assert (late.new_classes, late.stopped_paying) == (1, False)
    assert late.gain == pytest.approx(1 / 3, abs=0.05)
