"""What holds for every selector. A new one is found and tested without a change here."""

import re
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from samples import blobs

import coreness
from coreness.selectors import (
    SELECTORS,
    BudgetSelector,
    GreedySelector,
    Request,
    ScoreSelector,
    Selection,
    Selector,
    groups,
)
from coreness.selectors.budget import share_out
from coreness.selectors.contract import check_selector
from coreness.signals import base as signals_module
from coreness.signals.base import ArraySignals

EVERY = sorted(name for name in SELECTORS if not SELECTORS[name].needs_file)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("method", EVERY)
def test_the_contract(method):
    check_selector(method)


class IgnoresTheSeed(ScoreSelector):
    def score(self, group):
        return np.random.default_rng().random(len(group))


class WritesToItsInput(ScoreSelector):
    def score(self, group):
        group.signals.features[0] = 0
        return group.features[:, 0]


class TakesTheFirstRows(BudgetSelector):
    def pick(self, group, count):
        return np.argsort(group.members)[:count]


class DividesByZero(ScoreSelector):
    def score(self, group):
        with np.errstate(invalid="ignore"):
            return group.features[:, 0] / np.linalg.norm(group.features, axis=1)


class HidesItsNeedForLabels(ScoreSelector):
    def score(self, group):
        return group.dynamics.aum


class TiesWithoutLabels(ScoreSelector):
    def score(self, group):
        return group.features[:, 0] * (len(group.signals.classes) > 1)


class ReadsClassNames(ScoreSelector):
    def score(self, group):
        return group.features[:, len(str(group.signals.classes[0]))]


class ReordersWithTheCount(GreedySelector):
    def order(self, group, count):
        return np.argsort(group.features[:, 0], kind="stable")[-count:]


class LosesClasses(Selector):
    def select(self, signals, fraction, seed):
        return Selection.of(np.arange(round(fraction * len(signals.labels))))


class IgnoresTheBudgetSetting(HidesItsNeedForLabels):
    def select(self, signals, fraction, seed):
        return SELECTORS["random"]().select(signals, fraction, seed)


@dataclass(frozen=True)
class HoldsAFunction(TakesTheFirstRows):
    measure: object = np.abs


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (IgnoresTheSeed, "two runs differ"),
        (WritesToItsInput, "it wrote to its input"),
        (TakesTheFirstRows, r"equal rows, it keeps those at \[0, 1\]"),
        (DividesByZero, "on nothing but zeros: .* returned NaN"),
        (HidesItsNeedForLabels, "`needs_labels`.*\n.* it refused"),
        (TiesWithoutLabels, "all samples tie"),
        (ReadsClassNames, "they change under the names"),
        (ReordersWithTheCount, "a stored order gives other picks"),
        (LosesClasses, "a class has no sample"),
        (IgnoresTheBudgetSetting, "the equal shares are"),
        (HoldsAFunction, "stored as JSON"),
    ],
)
def test_the_contract_catches_a_broken_selector(broken, message):
    with pytest.raises(AssertionError, match=f"(?s)^{broken.__name__} breaks .*{message}"):
        check_selector(broken)


@pytest.mark.parametrize("method", EVERY)
def test_a_selector_declares_only_what_it_needs(method):
    features, _, logits = blobs([10, 10])
    selector = SELECTORS[method]()
    if selector.needs_labels or selector.needs_logits:
        signals = ArraySignals(features, None, logits if selector.needs_labels else None, 0)
        with pytest.raises(ValueError, match="needs labels"):
            selector.select(signals, 0.5, 0)  # which, unlike `choose`, ignores the declaration


@pytest.mark.parametrize("method", sorted({*EVERY} - {"cover", "full", "random", "representative"}))
def test_a_published_method_cites_its_paper(method):
    assert re.search(r"\([A-Z][\w .]+ 20\d\d[ab]?\)|RK-core paper", SELECTORS[method].__doc__)


def test_inputs_may_be_tensors():
    features, labels, logits = blobs([20, 30, 25])
    found, expected = (
        coreness.select(form(features), form(labels), logits=form(logits), method="d2").indices
        for form in (torch.tensor, np.asarray)
    )
    assert_array_equal(found, expected)


def test_nan_is_refused_with_its_row():
    features, labels, _ = blobs([10, 10])
    features[13, 2] = np.nan
    with pytest.raises(ValueError, match="features row 13 "):
        coreness.select(features, labels)


@pytest.mark.parametrize("method", ["random", "cover", "cwkc"])
def test_a_budget_below_the_number_of_classes_is_refused(method):
    features, labels, _ = blobs([10] * 5)
    with pytest.raises(
        ValueError, match=r"keeps 4 of 50 samples, fewer than the 5 classes; use at least 0\.1$"
    ):
        coreness.select(features, labels, 0.08, method=method)


@pytest.mark.parametrize("method", [m for m in EVERY if issubclass(SELECTORS[m], GreedySelector)])
def test_one_stored_order_serves_every_smaller_fraction(method, monkeypatch):
    signals, calls = ArraySignals(*blobs([50, 30]), 0), []
    signals.persistent = True
    order = SELECTORS[method].order
    monkeypatch.setattr(SELECTORS[method], "order", lambda *a: calls.append(a) or order(*a))
    for fraction in (0.5, 0.1, 0.3):
        SELECTORS[method]().choose(Request(signals, fraction))
    assert len(calls) == 2  # one for each class


@pytest.mark.parametrize("method", [m for m in EVERY if getattr(SELECTORS[m], "pairwise", False)])
@pytest.mark.parametrize("budget", ["proportional", "global"])
def test_groups_past_the_dense_limit_are_split(method, budget, monkeypatch):
    monkeypatch.setattr(groups, "DENSE_LIMIT", 25)
    features, labels, logits = blobs([130, 20, 50])
    order = SELECTORS[method].order

    def bounded(self, group, count):
        assert len(group) <= 25
        return order(self, group, count)

    monkeypatch.setattr(SELECTORS[method], "order", bounded)
    for rows in (features, np.ones_like(features)):
        for fraction in (0.015, 0.04, 0.2, 1.0):
            kept = coreness.select(
                rows, labels, fraction, method=method, logits=logits, budget=budget
            ).indices
            assert len(kept) == round(fraction * 200)
            assert set(labels[kept]) == {0, 1, 2}


def test_regions_are_compact(rng):
    features = 50 * np.array([[0, 0], [0, 1], [3, 0], [3, 1]])[np.arange(400) // 100] + rng.normal(
        size=(400, 2)
    )
    parts = groups.compact_parts(features, rng.permutation(400), 100)
    assert (
        sorted(sorted(part) for part in map(list, parts)) == np.arange(400).reshape(4, 100).tolist()
    )


def test_shares_are_their_quotas_rounded(rng):
    for _ in range(300):
        sizes = rng.integers(1, 60, rng.integers(1, 9))
        count = int(rng.integers(len(sizes), sizes.sum() + 1))
        for claims in (sizes, np.ones(len(sizes))):
            shares = share_out(count, claims, sizes, rng)
            assert shares.sum() == count
            assert ((shares >= 1) & (shares <= sizes)).all()
            quotas = count * claims / claims.sum()
            if ((quotas >= 1) & (quotas <= sizes)).all():
                assert np.abs(shares - quotas).max() < 1


def test_labels_are_column_numbers_when_logits_has_more_columns(rng):
    logits, labels = rng.normal(size=(40, 5)), np.repeat([1, 4], 20)
    kept = coreness.select(logits, labels, 0.05, method="el2n", logits=logits).indices
    errors = np.linalg.norm(torch.tensor(logits).softmax(1).numpy() - np.eye(5)[labels], axis=1)
    assert_array_equal(kept, [errors[:20].argmax(), 20 + errors[20:].argmax()])


def test_the_probe_finds_wrong_labels_from_features_alone(rng):
    features, labels, _ = blobs([200] * 3, spread=0.3)
    wrong = np.sort(np.concatenate([rng.choice(200, 6, replace=False) + 200 * c for c in range(3)]))
    labels[wrong] = (labels[wrong] + 1) % 3
    for method in ("el2n", "forgetting"):
        assert_array_equal(
            coreness.select(1e3 * features + 50, labels, 0.03, method=method).indices, wrong
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kcentre"}, "method must be one of"),
        ({"fraction": 0}, r"fraction must be a number in \(0, 1\]"),
        ({"fraction": 10}, "fraction must be"),
        ({"fraction": float("nan")}, "fraction must be"),
        ({"seed": -1}, "seed must be"),
        ({"method": "random", "density": 0.1}, "random has no option 'density'"),
        ({"method": "ccs", "budget": "even"}, "budget must be one of"),
        ({"logits": np.zeros((19, 2))}, r"logits must have shape \(20, classes\)"),
        ({"logits": np.zeros((20, 1))}, "1 columns for 2 distinct labels"),
        ({"logits": np.full((20, 2), np.inf)}, "logits row 0"),
        ({"method": "deepfool"}, "needs the network itself"),
        ({"method": "el2n", "repeats": 2, "logits": np.zeros((20, 2))}, "several proxies"),
    ],
)
def test_bad_arguments_are_named(options, message):
    features, labels, _ = blobs([10, 10])
    with pytest.raises(ValueError, match=message):
        coreness.select(features, labels, **options)


def test_many_classes_need_no_table_of_logits_or_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(signals_module, "LOGIT_LIMIT", 1_000_000)
    monkeypatch.setattr("coreness.training.dynamics._BLOCK", 256)
    features, labels, _ = blobs([20] * 400, epochs=1)
    with pytest.raises(ValueError, match="400 classes leave room for 2,500 samples"):
        coreness.select(features, labels, method="el2n")
    tracemalloc.start()
    assert len(coreness.select(features, labels, 0.25, method="ccs").indices) == 2000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 400 * 4  # one epoch's logits
