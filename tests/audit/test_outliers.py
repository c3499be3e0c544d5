"""Samples that belong to no class."""

import numpy as np
import pytest
from samples import blobs

from coreness.audit.outliers import find_outliers
from coreness.signals.neighbour_graph import cosine_neighbours


def flagged(features, labels, groups=None, held_out=None):
    found = find_outliers(features, labels, cosine_neighbours(features), groups, held_out)
    assert ((found["score"] >= 0) & (found["score"] <= 1)).all()
    return np.flatnonzero(found["flagged"]).tolist()


@pytest.mark.parametrize(
    "sizes", [[1], [2], [1, 1], [3, 2], [300], [200, 200], [250, 250, 8, 8, 1], [10] * 50]
)
def test_a_clean_set_has_none(sizes):
    features, labels, _ = blobs(sizes, width=128)
    assert flagged(features, labels) == []
    assert flagged(np.ones_like(features), labels) == []


def test_a_wrong_label_is_no_outlier():
    features, labels, _ = blobs([100] * 5, width=128)
    labels[::10] = (labels[::10] + 1) % 5
    assert flagged(features, labels) == []


@pytest.mark.parametrize("together", [False, True], ids=["singly", "as a batch"])
@pytest.mark.parametrize("rows", [range(25), range(0, 1000, 40)], ids=["one class", "any class"])
def test_foreign_samples_are_found(together, rows, rng):
    features, labels, _ = blobs([200] * 5, width=128, seed=1)
    features[rows] = rng.normal(size=(25, 128)) + together * 2 * rng.normal(size=128)
    assert flagged(features, labels) == list(rows)


def test_copies_and_held_out_samples_do_not_hide_an_outlier(rng):
    features, labels, _ = blobs([100] * 3, width=128, seed=1)
    features[:60], features[-1] = 2 * rng.normal(size=(2, 128))
    rows = np.arange(300)
    assert flagged(features, labels, np.maximum(rows, 59), rows > 280) == [*range(60), 299]
