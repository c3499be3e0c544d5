"""The neighbour graph, against every pair's distance."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from coreness.signals import neighbour_graph
from coreness.signals.neighbour_graph import cosine_neighbours


@pytest.fixture(params=["exact", "index"])
def search(request, monkeypatch):
    if request.param == "index":
        monkeypatch.setattr(neighbour_graph, "EXACT_LIMIT", 0)
    return cosine_neighbours


def all_distances(features, rows=None):
    unit = features - features.mean(axis=0, dtype=np.float64)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    table = cdist(unit[:rows], unit)
    np.fill_diagonal(table, np.inf)
    return table


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_nearest_rows_are_found_among_many_identical_ones(search, dtype, rng):
    features = (rng.normal(size=(400, 12)) + 3).astype(dtype)
    features[100:200], features[[7, 300, 301]] = features[0], features[5]
    graph, table = search(features), all_distances(features)
    assert np.allclose(graph["distances"], np.sort(table)[:, :20], atol=1e-5)
    assert np.allclose(np.take_along_axis(table, graph["found"], 1), graph["distances"], atol=1e-5)
    assert all(len(set(row)) == 20 for row in graph["found"])
    assert not graph["distances"][100:200].any()
    assert graph["found"][300, :3].tolist() == [5, 7, 301]


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_tiny_set_gives_each_row_all_the_others(search, size, rng):
    for features in (rng.normal(size=(size, 3)), np.ones((size, 3))):
        found = search(features.astype(np.float32))["found"]
        assert np.sort(found).tolist() == [[j for j in range(size) if j != i] for i in range(size)]


def test_the_index_finds_copies_across_its_borders_and_repeats_itself(monkeypatch, rng):
    monkeypatch.setattr(neighbour_graph, "EXACT_LIMIT", 0)
    features = rng.normal(size=(8000, 8)).astype(np.float32)
    features[4000:] = features[:4000] + 0.01 * rng.normal(size=(4000, 8))
    found = cosine_neighbours(features)["found"]
    assert (found[:4000, 0] == np.arange(4000, 8000)).all()
    true = np.argsort(all_distances(features, 100))[:, :20]
    assert (found[:100, :, None] == true[:, None, :]).any(axis=1).mean() > 0.99
    assert (cosine_neighbours(features)["found"] == found).all()
