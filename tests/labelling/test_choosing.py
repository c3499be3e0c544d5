"""Which rows are chosen, on plain, redundant, imbalanced and tiny pools."""

import numpy as np
import pytest
from samples import blobs

import coreness
from coreness.labelling import clusters
from coreness.labelling.balancing import balancing_picks
from coreness.labelling.choosing import choose_to_label
from coreness.labelling.pool import Pool
from coreness.numerics.covering import greedy_cover
from coreness.signals.neighbour_graph import cosine_neighbours

FEATURES, LABELS, _ = blobs([50] * 8, width=32, spread=0.8)
POOL = Pool.of(FEATURES)


def known(labels, rows):
    return [int(label) if row in rows else None for row, label in enumerate(labels)]


def test_the_first_round_finds_every_class_before_it_repeats_one():
    assert sorted(LABELS[choose_to_label(POOL, 8)]) == list(range(8))
    assert len(set(LABELS[choose_to_label(POOL, 24)[:8]])) == 8


def test_features_a_graph_and_a_pool_give_the_same_rows():
    expected = choose_to_label(POOL, 10, seed=3)
    assert np.array_equal(choose_to_label(FEATURES, 10, seed=3), expected)
    graph = cosine_neighbours(FEATURES)
    assert np.array_equal(choose_to_label(FEATURES, 10, None, 3, graph=graph), expected)


def test_a_later_round_looks_for_the_classes_that_have_no_label():
    features, labels, _ = blobs([200, 200, 190, 6], width=32, spread=0.8)
    answered = known(labels, range(0, 590, 40))
    assert 3 in labels[choose_to_label(features, 5, answered)]


def test_a_later_round_asks_where_the_answers_leave_doubt(rng):
    features, labels, _ = blobs([200, 200], width=32, spread=0.8)
    labels[:200] = np.where(features[:200, 0] > np.median(features[:200, 0]), 0, 2)
    picks = choose_to_label(features, 20, known(labels, rng.permutation(400)[:40]))
    assert (picks < 200).sum() >= 15


def test_near_copies_come_only_when_nothing_else_is_left(rng):
    originals = np.concatenate([np.arange(100), np.repeat(np.arange(20), 4), np.full(60, 20)])
    features = FEATURES[::4][originals] + 0.01 * rng.normal(size=(240, 32))
    labels = known(LABELS[::4][originals], [0, 19, 20, 70])
    order = choose_to_label(features, 1000, labels, exclude=[1, 50])
    assert sorted(order) == sorted({*range(240)} - {0, 19, 20, 70, 1, 50})
    assert sorted(originals[order[:94]]) == sorted({*range(100)} - {0, 19, 20, 70, 1, 50})


def test_a_skipped_row_keeps_the_round_away_from_its_cluster():
    skipped = choose_to_label(POOL, 8)[:2]
    assert not np.isin(LABELS[choose_to_label(POOL, 6, exclude=skipped)], LABELS[skipped]).any()


def test_a_large_excluded_part_does_not_count_as_labelled():
    picks = choose_to_label(POOL, 8, exclude=np.arange(400) % 2 == 0)
    assert (picks % 2).all()
    assert sorted(LABELS[picks]) == list(range(8))


def test_a_large_count_is_shared_among_regions(monkeypatch):
    monkeypatch.setattr(clusters, "_PICKS_PER_REGION", 12)
    for count in (40, 399):
        picks = choose_to_label(POOL, count)
        assert len(set(picks)) == count
        assert np.bincount(LABELS[picks], minlength=8).min() >= 2


@pytest.mark.parametrize("size", [1, 2, 3, 7])
@pytest.mark.parametrize("scale", [0, 1])
def test_a_tiny_pool_gives_what_it_has(size, scale):
    features, labels = scale * FEATURES[:size], ["a", "b", *[None] * 5][:size]
    assert sorted(choose_to_label(features, 10)) == list(range(size))
    assert sorted(choose_to_label(features, 10, labels)) == list(range(2, size))
    assert len(choose_to_label(features, 0)) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": -1}, "count must be a whole number"),
        ({"count": 0.1}, "count must be a whole number"),
        ({"labels": ["a"]}, r"labels must have shape \(400,\)"),
        ({"labels": ["a", 1, *[None] * 398]}, "all numbers or all text"),
        ({"exclude": [400]}, "exclude names row 400"),
        ({"graph": {"found": np.zeros((3, 2), int)}}, "graph has 3 rows"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        choose_to_label(FEATURES, **{"count": 3} | arguments)


def test_the_lazy_cover_is_the_plain_greedy_one(rng):
    near, weights, covered = (rng.random(shape, np.float32) for shape in ((30, 50), 50, 50))
    found = greedy_cover(near, weights, covered / 2, 8)
    for step, pick in enumerate(found):
        best = np.max([covered / 2, *near[found[:step]]], axis=0)
        assert pick == (np.maximum(near - best, 0) @ weights).argmax()


def test_balancing_fills_the_smallest_class_with_sure_rows_that_mend_its_mean():
    rows = np.array([[-1], [0], [0], [0], [1], [-1], [0], [9], [0]], np.float32)
    free, predicted = np.arange(4, 9), np.array([0, 0, 0, 0, 1])
    chances, held = np.array([1, 1, 1, 0.01, 1]), (np.arange(4), np.array([0, 1, 1, 1]))
    assert balancing_picks(rows, free, predicted, chances, *held, 2).tolist() == [4, 6]


def test_select_without_labels_covers_rare_classes_and_adds_what_the_included_rows_lack():
    features, labels, _ = blobs([200, 100, 50, 30, 10, 10], width=32, spread=0.6)
    assert len(set(labels[coreness.select(features, None, 0.02).indices])) == 6
    kept = coreness.select(FEATURES, None, 0.02, include=[0, 50, 100], exclude=[399]).indices
    assert kept[:3].tolist() == [0, 50, 100]
    assert LABELS[kept].tolist() == list(range(8))
