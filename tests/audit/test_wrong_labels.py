"""Wrong labels, planted where the truth is known."""

import numpy as np
import pytest
from samples import blobs
from sklearn.metrics import average_precision_score, f1_score

from coreness.audit.label_scores import score_labels
from coreness.audit.wrong_labels import judge_labels
from coreness.signals.neighbour_graph import cosine_neighbours


def mislabelled(labels, rows, rng):
    given, count = labels.copy(), labels.max() + 1
    given[rows] = (labels[rows] + rng.integers(1, count, len(labels))[rows]) % count
    return given


def judged(features, labels, groups=None, held_out=None):
    return judge_labels(features, labels, cosine_neighbours(features), groups, held_out)


@pytest.mark.parametrize(
    ("count", "share"), [(10, 0.09), (10, 0.17), (10, 0.4), (2, 0.1), (100, 0.1)]
)
def test_the_noisier_a_set_is_the_more_is_flagged(count, share, rng):
    features, truth = blobs([1500 // count] * count, width=32, spread=1.4 if count == 10 else 1)[:2]
    wrong = rng.random(len(truth)) < share
    scores = score_labels(features, mislabelled(truth, wrong, rng))
    assert f1_score(wrong, scores.flagged) > 0.9
    assert average_precision_score(wrong, scores.doubt) > 0.97
    assert (scores.suggested == truth).mean() > 0.95


def test_errors_that_fall_on_unclear_samples_are_flagged(rng):
    """People mostly name the class that a sample next resembles, and sometimes slip."""
    features, truth, _ = blobs([400] * 10, width=32, spread=1.5)
    means = np.stack([features[truth == label].mean(axis=0) for label in range(10)])
    squares = ((features[:, None] - means) ** 2).sum(axis=2)
    labels = (rng.gumbel(size=squares.shape) - squares / 14).argmax(axis=1)
    labels = mislabelled(labels, rng.random(len(truth)) < 0.03, rng)
    assert f1_score(labels != truth, score_labels(features, labels).flagged) > 0.8


def test_right_labels_in_rare_classes_are_doubted_no_more_than_others():
    features, labels = blobs([250] * 10 + [8] * 10, width=32, spread=1.8)[:2]
    flagged = score_labels(features, labels).flagged
    assert flagged[labels >= 10].sum() <= 1
    assert flagged.mean() < 0.015


def test_held_out_labels_are_checked_and_never_change_a_training_row(rng):
    features, truth = blobs([150] * 8, width=32)[:2]
    held_out = np.arange(len(truth)) % 4 == 0
    wrong = rng.choice(np.flatnonzero(held_out), 50, replace=False)
    labels = mislabelled(truth, wrong, rng)
    noisy, clean = judged(features, labels, None, held_out), judged(features, truth, None, held_out)
    assert set(np.flatnonzero(noisy["flagged"])) == set(wrong)
    assert (noisy["suggested"] == truth).all()
    for name in noisy:
        assert (noisy[name] == clean[name])[~held_out].all()


def test_copies_do_not_vouch_for_their_shared_label(rng):
    features, labels = blobs([60] * 4, width=32)[:2]
    features[:40], labels[:40] = features[0] + 0.01 * rng.normal(size=(40, 32)), 2
    groups = np.maximum(np.arange(240), 39)
    assert np.flatnonzero(judged(features, labels, groups)["flagged"]).tolist() == list(range(40))
    assert np.flatnonzero(score_labels(features, labels).flagged).tolist() == list(range(40))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_set_of_few_groups_is_judged_across_them(count):
    features, labels, _ = blobs([30] * 3, width=32, spread=0.7)
    labels[0] = 1
    flagged = judged(features, labels, np.arange(90) % count)["flagged"]
    assert np.flatnonzero(flagged).tolist() == [0] * (count > 1)


def test_a_class_with_nothing_to_compare_it_with_is_not_doubted():
    features, labels = blobs([1, 30, 30, 1, 30, 5], width=32)[:2]
    groups, held_out = np.maximum(np.arange(97), 30), labels == 5
    groups[0], labels[40] = 0, 4
    found = judged(features, labels, groups, held_out)
    assert np.flatnonzero(found["flagged"]).tolist() == [40]
    assert not found["doubt"][np.isin(labels, [0, 1, 3, 5])].any()


@pytest.mark.parametrize("sizes", [[1], [2], [1, 1], [2, 2], [3, 1, 2], [20], [4, 4, 4]])
def test_tiny_clean_sets_are_left_alone(sizes):
    features, labels = blobs(sizes, width=32, spread=0.5)[:2]
    for rows in (features, np.ones_like(features)):
        scores = score_labels(rows, labels)
        assert ((scores.doubt >= 0) & (scores.doubt <= 0.5)).all()
        assert (scores.suggested == labels).all()


def test_suggestions_are_the_callers_own_labels_and_repeat():
    features, labels = blobs([10] * 3, width=32, spread=0.5)[:2]
    names = np.array(["dog", "cat", "émeu"])[labels].tolist()
    scores = score_labels(features, ["cat", *names[1:]])
    assert scores.suggested.tolist() == names
    assert np.flatnonzero(scores.flagged).tolist() == [0]
    assert (score_labels(features, ["cat", *names[1:]]).doubt == scores.doubt).all()


@pytest.mark.parametrize(
    ("labels", "message"), [(None, "got None"), ([0, 1], "shape"), ([0, None, 1], "row 1")]
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        score_labels(np.eye(3), labels)
