"""Duplicates and doubted labels."""

import pytest
from samples import blobs
from select_files import write_embeddings

import coreness
from coreness.audit import duplicates
from coreness.signals import neighbour_graph
from coreness.signals.neighbour_graph import cosine_neighbours


@pytest.mark.parametrize("width", [2, 4, 8, 64])
def test_unrelated_points_are_no_duplicates_in_any_dimension(width, rng):
    features = rng.normal(size=(900, width))
    features[1] = features[0]
    groups = duplicates.duplicate_groups(**cosine_neighbours(features), sketches=None)
    assert groups[0] == groups[1]
    assert len(set(groups)) > 892


@pytest.mark.parametrize("limit", [10_000, 100])
def test_planted_copies_and_wrong_labels_are_found(limit, monkeypatch, rng):
    monkeypatch.setattr(neighbour_graph, "EXACT_LIMIT", limit)
    features, labels, _ = blobs([100] * 3, width=64, spread=0.7)
    features[[1, 2]] = features[0] + 0.03 * rng.normal(size=(2, 64))
    features[110:140] = features[110]
    labels[[50, 250]] = 1, 0
    found = coreness.select_images(write_embeddings(features, labels)).findings
    groups = [[sample["row"] for sample in f["samples"]] for f in found["duplicate"]]
    assert sorted(groups) == [[0, 1, 2], list(range(110, 140))]
    assert {(f["samples"][0]["row"], f["suggested"]) for f in found["label"]} == {
        (50, "0"),
        (250, "2"),
    }
