from unittest.mock import Mock

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import coreness
from coreness.models import Convnet
from coreness.numerics.logistic import fit_logistic
from coreness.selectors import SELECTORS
from coreness.selectors.request import Request
from coreness.signals import base
from coreness.signals.base import ArraySignals
from coreness.signals.teacher import mean_logits
from coreness.training.batches import Batches
from coreness.training.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("method", ["cover", "random", "kcenter", "representative"])
def test_targets_are_the_softened_logits_of_the_same_picks(method):
    features, labels, logits = blobs([60, 40, 5])
    options = {"method": method, "logits": logits, "include": [3], "exclude": [0, 1, 70]}
    plain = coreness.select(features, labels, 0.2, **options)
    soft = coreness.select(features, labels, 0.2, soft_labels=True, **options)
    assert plain.targets is None
    assert_array_equal(soft.indices, plain.indices)
    last = logits.reshape(-1, 105, 3)[-1]
    assert_allclose(soft.targets, softmax(last[soft.indices] / 4, axis=1), atol=1e-6)


def test_excluded_rows_teach_nothing_and_a_class_of_them_keeps_its_column():
    features, labels, _ = blobs([40, 30, 30], width=16, spread=1)
    barred, spoilt = np.flatnonzero(labels == 1), features.copy()
    spoilt[barred] = features[0]
    first, second = (
        coreness.select(rows, labels, 0.2, exclude=barred, soft_labels=True)
        for rows in (features, spoilt)
    )
    assert_array_equal(first.targets, second.targets)
    assert_array_equal(first.targets[:, 1], 0)
    assert_array_equal(first.targets.argmax(1), labels[first.indices])
    alone = coreness.select(features, labels, 0.2, exclude=labels > 0, soft_labels=True)
    assert_array_equal(alone.targets, np.tile([1, 0, 0], (20, 1)))


def test_draws_from_the_same_rows_share_one_teacher_and_other_rows_get_their_own(monkeypatch):
    features, labels, _ = blobs([40, 30, 30], width=16, spread=2)
    draws = [("ccs", []), ("random", []), ("cover", [0, 1]), ("random", [0, 1]), ("random", [2, 3])]

    def targets(signals, method, barred):
        request = Request(signals, 0.2, 0, np.empty(0, int), np.array(barred, int), True)
        return SELECTORS[method]().choose(request).targets

    apart = [targets(ArraySignals(features, labels, None, 0), *draw) for draw in draws]
    monkeypatch.setattr(base, "probe_logits", fit := Mock(wraps=base.probe_logits))
    shared = ArraySignals(features, labels, None, 0)
    for draw, wanted in zip(draws, apart, strict=True):
        assert_array_equal(targets(shared, *draw), wanted)
    assert fit.call_count == 3


def test_a_probe_learns_more_from_them_than_from_the_labels():
    features, labels, _ = blobs([600] * 10, width=32, spread=2.5)
    kept = coreness.select(features[::2], labels[::2], 0.03, method="random", soft_labels=True)
    hard, soft = (
        fit_logistic(features[::2][kept.indices], labels[::2][kept.indices], targets)
        for targets in (None, kept.targets)
    )
    right = [np.mean(own.predict(features[1::2]) == labels[1::2]) for own in (hard, soft)]
    assert right[1] > right[0] + 0.05


def test_the_probe_does_not_bury_rare_classes_and_holds_no_logits_of_other_rows(monkeypatch):
    monkeypatch.setattr("coreness.signals.base.LOGIT_LIMIT", 10)
    features, labels, _ = blobs([900] * 4, width=16, spread=2.5)
    seen = np.r_[:600, 900:1500, 1800:1820, 2700:2720]
    unseen = np.arange(3600) % 900 >= 600
    kept = coreness.select(features[seen], labels[seen], 0.1, soft_labels=True)
    rows = seen[kept.indices]
    hard, soft = (
        np.mean(
            fit_logistic(features[rows], labels[rows], t).predict(features[unseen])
            == labels[unseen]
        )
        for t in (None, kept.targets)
    )
    assert soft > hard


def test_the_probe_on_soft_labels_is_scikit_learns_on_weighted_copies(rng):
    features, labels, _ = blobs([30, 20, 10], spread=2)
    soft = rng.dirichlet(np.ones(3), 60).astype(np.float32)
    rows = features - features.mean(0)
    rows /= np.sqrt((rows**2).mean())
    plain = LogisticRegression(tol=1e-8).fit(
        np.repeat(rows, 3, axis=0), np.tile(range(3), 60), soft.ravel()
    )
    found = softmax(fit_logistic(features, labels, soft).logits(features), axis=1)
    assert_allclose(found, plain.predict_proba(rows), atol=0.01)


def test_they_are_refused_without_a_teacher_and_for_synthetic_samples():
    features, labels, _ = blobs([20, 20])
    for given in (None, np.zeros(40)):
        with pytest.raises(ValueError, match="two or more classes, or logits"):
            coreness.select(features, given, 0.2, soft_labels=True)
    with pytest.raises(ValueError, match="rhc makes new samples"):
        coreness.select(features, labels, method="rhc", soft_labels=True)


@pytest.mark.parametrize(("augment", "mirror"), [(True, True), (True, False), (False, True)])
def test_a_trained_teacher_averages_its_logits_over_crops(fashion, augment, mirror):
    split, network = fashion.train.take(np.arange(5)), Convnet(4).build(fashion.domain).eval()
    padded = np.pad(split.images, ((0, 0), (3, 3), (3, 3), (0, 0)))
    shifts = (1, 3, 5) if augment else (3,)
    views = [padded[:, y : y + 28, x : x + 28] for y in shifts for x in shifts]
    views += [view[:, :, ::-1] for view in views if augment and mirror]
    with torch.no_grad():
        logits = [network(torch.tensor(v.copy()).permute(0, 3, 1, 2) / 255) for v in views]
    recipe = Recipe(augment=augment, precision="fp32")
    found = mean_logits(network, Batches(split, torch.device("cpu")), recipe, mirror)
    assert_allclose(found, np.mean([own.numpy() for own in logits], axis=0), atol=1e-5)
