"""An image with several labels counts toward each."""

from collections import Counter

import numpy as np
import pytest

from coreness.curation.several_labels import dues, with_every_class
from coreness.selectors import SELECTORS
from coreness.selectors.request import Request, Selection
from coreness.signals.base import ArraySignals


def request_for(sets, rng, fraction, **rows):
    sizes = Counter(label for own in sets for label in own)
    rarest = [min(own, key=sizes.get) for own in sets]
    return Request(ArraySignals(rng.normal(size=(len(sets), 4)), rarest, None, 0), fraction, **rows)


def test_a_class_that_only_appears_beside_rarer_ones_gets_as_many_as_they_do(rng):
    sets = [("common",)] * 60
    for name in "abcd":
        sets += [(name,)] * 6 + [(name, "beside")] * 4
    picked = Selection.of([*range(16), 60, 61, 70, 71, 80, 81, 90, 91], np.arange(1, 25))
    mended = with_every_class(picked, request_for(sets, rng, 0.24), sets)
    counts = Counter(label for row in mended.indices for label in sets[row])
    assert (counts["beside"], counts["common"], len(mended.indices)) == (3, 13, 24)
    assert mended.weights.mean() == pytest.approx(1)
    unsized = with_every_class(picked, request_for(sets, rng, None), sets)
    assert len(unsized.indices) == 27 and set(picked.indices) < set(unsized.indices)


@pytest.mark.parametrize("seed", range(20))
def test_every_due_is_met_within_the_budget_and_the_rows_asked_for(seed):
    rng = np.random.default_rng(seed)
    chance = (tail := 1 / np.arange(1, 13) ** 2) / tail.sum()
    sets = [tuple(set(rng.choice(12, rng.integers(1, 5), p=chance))) for _ in range(300)]
    include, exclude = np.split(rng.permutation(300)[:60], [2])
    request = request_for(sets, rng, rng.uniform(0.06, 0.4), include=include, exclude=exclude)
    picked = SELECTORS.make("random", {}, "method").choose(request)
    rows = with_every_class(picked, request, sets).indices
    assert len(rows) == len(picked.indices)
    assert set(include) <= set(rows) and not set(exclude) & set(rows)
    has = np.array([np.isin(np.arange(12), own) for own in sets])
    has = has[:, has.any(axis=0)]
    owed = np.clip(has.sum(axis=0) * len(rows) // 300, 1, len(rows) // has.shape[1])
    assert (has[rows].sum(axis=0) >= np.minimum(owed, has[request.allowed()].sum(axis=0))).all()


def test_a_hidden_class_is_owed_what_rarer_ones_got_but_no_more_than_an_equal_share():
    sizes, counts = np.array([1000, 10, 20, 30]), np.array([20, 8, 8, 0])
    assert dues(sizes, counts, sizes == 30, 36, 1030).tolist() == [9, 1, 1, 8]
