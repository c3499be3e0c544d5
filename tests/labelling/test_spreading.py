"""Predicted labels, their confidence, and what a labelled row is predicted as."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs

from coreness.labelling import classifier
from coreness.labelling.calibration import calibration_error
from coreness.labelling.choosing import choose_to_label
from coreness.labelling.pool import Pool, similarity
from coreness.labelling.spreading import spread_labels
from coreness.numerics.logistic import fit_logistic

FEATURES, LABELS, _ = blobs([150] * 6, width=24, spread=1.8)
POOL = Pool.of(FEATURES)


def known(rows, labels=LABELS):
    values = np.full(len(labels), np.nan)
    values[rows] = labels[rows]
    return values


def test_spreading_beats_a_probe_on_the_labelled_rows():
    rows = np.arange(0, 900, 50)
    probe = fit_logistic(FEATURES[rows], LABELS[rows]).predict(FEATURES)
    guess = spread_labels(POOL, known(rows))
    assert (guess.labels == LABELS).mean() > (probe == LABELS).mean() + 0.1
    assert np.flatnonzero(guess.given).tolist() == rows.tolist()
    assert (guess.confidence[rows] == 1).all()
    assert (np.diff(guess.chances) <= 0).all()
    assert guess.chances.sum(axis=1).max() <= 1 + 1e-6
    assert np.array_equal(guess.likeliest[~guess.given, 0], guess.labels[~guess.given])


@pytest.mark.parametrize(("noise", "limit"), [(0, 0.08), (0.4, 0.15)])
@pytest.mark.parametrize("chosen", [False, True])
def test_the_confidence_follows_the_accuracy(noise, limit, chosen, rng):
    labels = np.where(rng.random(900) < noise, rng.integers(6, size=900), LABELS)
    rows = rng.permutation(900)[:150]
    if chosen:
        rows = choose_to_label(POOL, 50)
        rows = np.append(rows, choose_to_label(POOL, 100, known(rows, labels)))
    guess = spread_labels(POOL, known(rows, labels))
    right = (guess.labels == labels)[~guess.given]
    assert calibration_error(guess.confidence[~guess.given], right) < limit


def test_the_calibration_error_adds_up_the_gaps_of_the_bins():
    confidence, right = np.array([0.25, 0.25, 1, 1]), np.array([True, False, True, False])
    assert calibration_error(confidence, right) == (0.5 + 1) / 4


def test_a_wrong_label_stays_but_has_no_say_in_its_own_row_even_through_a_copy():
    features, labels, _ = blobs([60] * 3, width=24, spread=0.5)
    features[1] = features[2] = features[0]
    given = known(np.arange(0, 180, 6), labels)
    given[[0, 1]] = 2
    guess = spread_labels(features, given)
    assert guess.labels[:4].tolist() == [2, 2, 2, 0]
    assert guess.likeliest[:2, 0].tolist() == [0, 0]
    assert guess.chances[0, 0] > 0.8
    assert not guess.given[2]


@pytest.mark.parametrize(
    "labels",
    [
        ["007", None, None, "nan", float("nan"), None],
        np.array([-1, None, None, 10**12, None, None]),
        pd.Series(["b", None, None, "a", None, None], dtype="string"),
        (True, None, None, False, None, None),
    ],
)
def test_labels_come_back_as_the_values_that_were_given(labels):
    features = np.repeat(np.eye(2), 3, axis=0) + np.linspace(0, 0.1, 6)[:, None]
    assert spread_labels(features, labels).labels.tolist() == [labels[0]] * 3 + [labels[3]] * 3


def test_one_label_gives_everything_its_class_without_being_sure():
    guess = spread_labels(POOL, known([0]))
    assert (guess.labels == 0).all()
    assert guess.confidence[1:].mean() < 0.5
    assert spread_labels(FEATURES[:1], ["a"]).labels.tolist() == ["a"]
    assert spread_labels(np.zeros((3, 2)), ["a", "b", None]).confidence[2] < 0.5


def test_no_label_or_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="no known label"):
        spread_labels(FEATURES, [None] * 900)
    with pytest.raises(ValueError, match="2,001 classes, and the limit is 2,000"):
        spread_labels(np.ones((2001, 2)), np.arange(2001))


def test_the_votes_are_those_of_kernel_ridge_regression_without_the_hidden_labels():
    rows = np.arange(0, 900, 20)
    learner = classifier.Learner(POOL, rows, LABELS[rows])
    hidden = np.arange(len(rows)) % 4 == 0
    ((_, votes, _),) = learner.fit(hidden).scores(np.arange(900))
    shown = learner.points[~hidden]
    near = similarity(POOL.smooth, POOL.smooth[shown], classifier._SHARPNESS)
    ridged = near[shown] + classifier._RIDGE * np.eye(len(shown))
    assert np.allclose(votes, near @ np.linalg.solve(ridged, np.eye(6)[LABELS[shown]]), atol=0.01)


def test_more_labels_than_it_learns_from_lose_no_class(monkeypatch):
    monkeypatch.setattr(classifier, "_ANCHORS", 12)
    monkeypatch.setattr(classifier, "_MOST_LABELLED", 30)
    guess = spread_labels(POOL, known(np.r_[0:750, 750:753]))
    assert np.array_equal(guess.labels[:753], LABELS[:753])
    assert (guess.labels[753:] == 5).mean() > 0.5
