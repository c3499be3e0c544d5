"""Wrong labels, planted where the truth is known."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from coreness.audit.label_scores import score_labels
from coreness.audit.wrong_labels import judge_labels
from coreness.signals.neighbour_graph import cosine_neighbours


def classes(sizes, rng, width=32, spread=1.0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = spread * rng.normal(size=(len(labels), width))
    return (rng.normal(size=(len(sizes), width))[labels] + noise).astype(np.float32), labels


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
    features, truth = classes([1500 // count] * count, rng, spread=1.4 if count == 10 else 1)
    wrong = rng.random(len(truth)) < share
    scores = score_labels(features, mislabelled(truth, wrong, rng))
    assert f1_score(wrong, scores.flagged) > 0.9
    assert average_precision_score(wrong, scores.doubt) > 0.97
    assert (scores.suggested == truth).mean() > 0.95


def test_right_labels_in_rare_classes_are_doubted_no_more_than_others(rng):
    features, labels = classes([250] * 10 + [8] * 10, rng, spread=1.8)
    flagged = score_labels(features, labels).flagged
    assert flagged[labels >= 10].sum() <= 1
    assert flagged.mean() < 0.015


def test_held_out_labels_are_checked_and_never_change_a_training_row(rng):
    features, truth = classes([150] * 8, rng)
    held_out = np.arange(len(truth)) % 4 == 0
    wrong = rng.choice(np.flatnonzero(held_out), 50, replace=False)
    labels = mislabelled(truth, wrong, rng)
    noisy, clean = judged(features, labels, None, held_out), judged(features, truth, None, held_out)
    assert set(np.flatnonzero(noisy["flagged"])) == set(wrong)
    assert (noisy["suggested"] == truth).all()
    for name in noisy:
        assert (noisy[name] == clean[name])[~held_out].all()


def test_copies_do_not_vouch_for_their_shared_label(rng):
    features, labels = classes([60] * 4, rng)
    features[:40], labels[:40] = features[0] + 0.01 * rng.normal(size=(40, 32)), 2
    groups = np.maximum(np.arange(240), 39)
    assert np.flatnonzero(judged(features, labels, groups)["flagged"]).tolist() == list(range(40))
    assert np.flatnonzero(score_labels(features, labels).flagged).tolist() == list(range(40))


def test_a_class_with_nothing_to_compare_it_with_is_not_doubted(rng):
    features, labels = classes([1, 30, 30, 1, 30, 5], rng)
    groups, held_out = np.maximum(np.arange(97), 30), labels == 5
    groups[0], labels[40] = 0, 4
    found = judged(features, labels, groups, held_out)
    assert np.flatnonzero(found["flagged"]).tolist() == [40]
    assert not found["doubt"][np.isin(labels, [0, 1, 3, 5])].any()


@pytest.mark.parametrize("sizes", [[1], [2], [1, 1], [2, 2], [3, 1, 2], [20], [4, 4, 4]])
def test_tiny_clean_sets_are_left_alone(sizes, rng):
    features, labels = classes(sizes, rng, spread=0.5)
    for rows in (features, np.ones_like(features)):
        scores = score_labels(rows, labels)
        assert ((scores.doubt >= 0) & (scores.doubt <= 0.5)).all()
        assert (scores.suggested == labels).all()


def test_suggestions_are_the_callers_own_labels_and_repeat(rng):
    features, labels = classes([10] * 3, rng, spread=0.5)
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
