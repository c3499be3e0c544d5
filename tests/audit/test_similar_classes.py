"""Pairs of classes that look like one."""

import numpy as np
import pytest
from samples import blobs

from coreness.audit.similar_classes import find_similar_classes
from coreness.audit.wrong_labels import judge_labels
from coreness.signals.neighbour_graph import cosine_neighbours


@pytest.mark.parametrize("share", [0.15, 0.4])
def test_a_class_under_two_names_is_one_finding_and_not_many_doubts(share, rng):
    features, labels, _ = blobs([300, 100, 100, 100], width=32)
    labels[(labels == 0) & (rng.random(600) < share)] = 4
    labels[-1] = 4
    graph = cosine_neighbours(features)
    found = find_similar_classes(features, labels, graph)
    assert found["pairs"].tolist() == [[4, 0]]
    assert 0.8 <= found["scores"][0] <= 1
    assert np.flatnonzero(judge_labels(features, labels, graph)["flagged"]).tolist() == [599]


@pytest.mark.parametrize(
    ("sizes", "spread", "wrong"),
    [
        ([1], 1, 0),
        ([4] * 30, 1, 0),
        ([200, 200], 3, 0),
        ([250, 8, 8], 2, 0),
        ([100] * 10, 1, 0.4),
        ([100] * 10, 100, 0),
    ],
)
def test_small_overlapping_noisy_or_shapeless_classes_make_no_pair(sizes, spread, wrong, rng):
    features, labels, _ = blobs(sizes, width=32, spread=spread)
    labels = np.where(rng.random(len(labels)) < wrong, rng.permutation(labels), labels)
    assert not len(find_similar_classes(features, labels, cosine_neighbours(features))["pairs"])
