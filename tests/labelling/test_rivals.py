"""The rivals pick what scikit-activeml's versions pick, or what their definitions say."""

from dataclasses import replace

import numpy as np
import pytest
from samples import blobs
from skactiveml import pool as peer
from skactiveml.base import SkactivemlClassifier

from coreness.labelling.classifier import softmax
from coreness.labelling.simulation import rivals
from coreness.numerics.unit_rows import UnitRows
from coreness.structure.hierarchy import rk_core

FEATURES, LABELS, _ = blobs([40] * 4, width=12, spread=1.2)
POINTS = UnitRows(FEATURES)[np.arange(160)]
LABELLED = np.arange(0, 160, 14)
KNOWN = np.where(np.isin(np.arange(160), LABELLED), LABELS, np.nan)


@pytest.fixture
def state(rng):
    return rivals.State(POINTS, LABELLED, LABELS[LABELLED], 4, rng)


class Probe(SkactivemlClassifier):
    """Our probe, for the peer."""

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return softmax(rivals.fit_logistic(POINTS[LABELLED], LABELS[LABELLED]).logits(X))


def clusterer(owners):
    """Both sides get the same clusters."""

    class Fixed:
        def __init__(self, n_clusters):
            pass

        def fit_predict(self, X):
            return owners

    return Fixed


def test_margin(state):
    expected = peer.UncertaintySampling("margin_sampling").query(
        POINTS, KNOWN, Probe(), batch_size=9
    )
    assert rivals.margin(state, 9).tolist() == expected.tolist()


def test_kcenter(state):
    expected = peer.CoreSet().query(POINTS, KNOWN, batch_size=9)
    assert rivals.kcenter(state, 9).tolist() == expected.tolist()


def test_maxherding(state):
    expected = peer.MaxHerding(metric_dict={"gamma": 1}).query(POINTS, KNOWN, batch_size=9)
    assert rivals.maxherding(state, 9).tolist() == expected.tolist()


def test_typiclust(state, monkeypatch):
    owners = np.repeat(np.arange(5), [50, 25, 30, 40, 15])
    monkeypatch.setattr(rivals, "kmeans_clusters", lambda *_: owners)
    known = np.where(np.isin(np.arange(160), [0, 80]), 0, np.nan)
    expected = peer.TypiClust(cluster_algo=clusterer(owners), k=20).query(
        POINTS, known, batch_size=3
    )
    assert rivals.typiclust(replace(state, labelled=np.array([0, 80])), 3).tolist() == list(
        expected
    )


def test_probcover(state, monkeypatch):
    monkeypatch.setattr(rivals, "kmeans_clusters", lambda *_: LABELS)
    other = peer.ProbCover(4, np.arange(0.3, 1, 0.0005), cluster_algo=clusterer(LABELS))
    known = KNOWN.copy()
    for pick in rivals.probcover(state, 6):  # balls often tie, so each pick need only be a best one
        gains = other.query(POINTS, known, return_utilities=True)[1][0]
        assert gains[pick] == np.nanmax(gains) > 1
        known[pick] = 0


def test_badge(state):
    class Peers(np.random.RandomState):
        def choice(self, size, p):
            drawn.append(p)
            return state.free.tolist().index(expected[len(drawn)])

    drawn = []
    expected, chances = peer.Badge(random_state=0).query(
        POINTS, KNOWN, Probe(), fit_clf=False, batch_size=5, return_utilities=True
    )
    assert rivals.badge(replace(state, rng=Peers()), 5).tolist() == list(expected)
    assert np.allclose(drawn, np.nan_to_num(chances[1:, state.free]), atol=1e-5)


def test_uncertainty_herding(state, monkeypatch):
    monkeypatch.setattr(rivals, "_TEMPERATURES", [2.0])
    chances = np.sort(softmax(state.logits() / 2), axis=1)
    squares = ((POINTS[:, None] - POINTS) ** 2).sum(axis=2)
    among = squares[np.ix_(LABELLED, LABELLED)]
    near, held = np.exp(-squares / among[among > 0].min()), list(LABELLED)
    for pick in rivals.uncertainty_herding(state, 6):
        covers = np.maximum(near, near[held].max(axis=0)) @ (1 - chances[:, -1] + chances[:, -2])
        assert pick == covers.argmax()
        held.append(pick)


def test_rkcore_starts_at_the_core_and_its_stratified_form_spans_the_hierarchy(state):
    state, rank = replace(state, labelled=LABELLED[:0]), rk_core(POINTS).rank
    assert rank[rivals.rkcore(state, 5)].tolist() == list(range(5))
    picks = rivals.rkcore_stratified(state, 40)
    assert len(set(picks)) == 40
    assert set(rank[picks[:10]] // 40) == {0, 1, 2, 3}
