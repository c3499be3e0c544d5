import subprocess
import sys
import tracemalloc

import networkx as nx
import numpy as np
import plain
import pytest
import torch
from numpy.testing import assert_array_equal
from scipy import sparse

import coreness
from coreness.numerics import intrinsics, products
from coreness.structure import candidates
from coreness.structure.graph import similarity_graph


def columns(found):
    return found.coreness, found.round, found.rd


@pytest.fixture(autouse=True, params=["blas", "int16"])
def small_tiles_by_either_route(request, monkeypatch):
    monkeypatch.setattr(intrinsics, "HAS_FAST_INT16", request.param == "int16")
    monkeypatch.setattr(candidates, "_WORTH_SCREENING", 0)
    monkeypatch.setattr(products, "TILE_ROWS", 48)
    monkeypatch.setattr(products, "TILE_COLUMNS", 100)


@pytest.mark.parametrize(
    "graph",
    [
        *(nx.gnp_random_graph(80, p, seed=i) for i, p in enumerate(np.geomspace(0.003, 0.9, 12))),
        nx.barabasi_albert_graph(400, 3, seed=0),
        nx.karate_club_graph(),
        nx.convert_node_labels_to_integers(nx.les_miserables_graph()),
        nx.path_graph(31),
        nx.complete_graph(6),
        nx.empty_graph(4),
    ],
)
def test_peel_equals_networkx(graph):
    found = coreness.peel(nx.to_scipy_sparse_array(graph))
    assert_array_equal(columns(found), plain.peel(graph))


def test_peel_reads_every_kind_of_matrix_alike_and_changes_none():
    graph = nx.karate_club_graph()
    dense = nx.to_numpy_array(graph) + np.eye(len(graph))  # weights and self-loops
    coo = sparse.coo_matrix(dense)
    stored_zero = sparse.csr_array(
        (np.append(coo.data, 0), (np.append(coo.row, 0), np.append(coo.col, 33)))
    )
    tensor = torch.tensor(dense)
    for matrix in (dense, coo, coo.tolil(), dense > 0, stored_zero, tensor, tensor.to_sparse()):
        assert_array_equal(columns(coreness.peel(matrix)), plain.peel(graph))
    assert stored_zero.nnz == coo.nnz + 1


def test_peel_names_an_edge_that_has_no_mirror(rng):
    for _ in range(50):
        dense = nx.to_numpy_array(nx.gnp_random_graph(9, 0.5, seed=int(rng.integers(99))))
        i, j = rng.choice(9, 2, replace=False)
        dense[i, j], dense[j, i] = 1, 0
        with pytest.raises(ValueError, match=rf"\({i}, {j}\) has no mirror"):
            coreness.peel(dense)


def test_rd_needs_64_bits():
    size = 200_000  # a hub beside a long path, which peels two nodes a round
    path = sparse.diags([1.0, 1.0], [-1, 1], (size, size))
    hub = np.ones((1, size))
    found = coreness.peel(sparse.block_array([[path, hub.T], [hub, None]]))
    assert found.rd[-1] == found.round.sum() > 2**31


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "options", [{"density": 0.01}, {"density": 0.3}, {"density": 1}, {"threshold": 0.4}]
)
def test_rk_core_equals_the_plain_route(seed, options):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rng.integers(3, 330), rng.integers(3, 20))).astype(np.float32)
    found = coreness.rk_core(rows, **options)
    assert_array_equal([*columns(found), found.rank], plain.rk_core(rows.astype(float), **options))


def test_rk_core_on_real_images_is_per_class_and_in_input_order(fashion):
    images, labels = fashion.test.images, fashion.test.labels
    found = coreness.rk_core(images, labels, density=0.05)
    for label in range(10):
        own = labels == label
        expected = plain.rk_core(images[own].reshape(100, -1).astype(float), density=0.05)
        assert_array_equal([values[own] for values in (*columns(found), found.rank)], expected)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "options", [{"density": 0.02}, {"density": 0.4}, {"threshold": 0.5}, {"threshold": -0.1}]
)
def test_ties_copies_and_zero_rows_match_the_plain_route(seed, options):
    rows = np.random.default_rng(seed).integers(-1, 3, size=(120, 2 + seed % 4))
    graph = plain.similarity_graph(rows.astype(float), **options)
    assert_array_equal(columns(coreness.rk_core(rows, **options)), plain.peel(graph))
    found = similarity_graph(rows, options.get("density"), options.get("threshold"))
    assert_array_equal(found.degrees(), [graph.degree[v] for v in graph])


def test_similarities_too_close_for_float32_are_still_ordered(rng):
    rows = 1 + 1e-3 * rng.normal(size=(200, 16))
    assert_array_equal(columns(coreness.rk_core(rows, density=0.1)), plain.rk_core(rows, 0.1)[:3])


def test_a_sample_that_overrates_the_threshold_costs_no_edge(rng):
    rows = rng.normal(size=(400, 6))
    rows[::2] = 1 + 0.01 * rows[::2]  # the rows that the first guess is made from are all alike
    assert_array_equal(columns(coreness.rk_core(rows, density=0.1)), plain.rk_core(rows, 0.1)[:3])


@pytest.mark.parametrize(("size", "degree"), [(80, 8), (1000, 50)])
def test_default_mean_degree_is_50_and_at_most_a_tenth_of_the_class(rng, size, degree):
    found = similarity_graph(rng.normal(size=(size, 6)), None, None)
    assert found.degrees().mean() == pytest.approx(degree, rel=0.02)


def test_rank_does_not_depend_on_file_order(rng):
    rows, order = rng.normal(size=(300, 8)), rng.permutation(300)
    found = coreness.rk_core(rows, density=0.002)
    assert (found.coreness == 0).mean() > 0.3
    assert_array_equal(coreness.rk_core(rows[order], density=0.002).rank, found.rank[order])


def test_identical_rows_form_a_clique_without_its_edges_being_held():
    found = coreness.rk_core(np.ones((50_000, 4)))
    assert set(found.coreness) == {49_999}
    assert abs(np.corrcoef(found.rank, np.arange(50_000))[0, 1]) < 0.05


def test_the_dense_matrix_is_never_held(rng, monkeypatch):
    monkeypatch.setattr(products, "TILE_COLUMNS", 4096)
    rows = rng.normal(size=(12_000, 8)).astype(np.float32)
    coreness.rk_core(rows[:50])
    tracemalloc.start()
    coreness.rk_core(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) ** 2 * 4 / 5


def test_tensors_and_string_labels_give_the_same_result(rng):
    rows = torch.tensor(rng.normal(size=(90, 5))).bfloat16().requires_grad_()
    labels = rng.integers(3, size=90)
    expected = coreness.rk_core(
        rows.detach().float().numpy(), np.array(list("abc"))[labels].tolist()
    )
    assert_array_equal(coreness.rk_core(rows, torch.tensor(labels)).rank, expected.rank)


def test_a_class_of_one():
    found = coreness.rk_core([[1.0, 2.0]])
    assert_array_equal([*columns(found), found.rank], [[0], [1], [1], [0]])


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, "features row 1 holds NaN"),
        ([1, 2], {}, "one non-empty row per sample"),
        ([["a"]], {}, "real numbers"),
        ([[1], [2]], {"labels": [0]}, r"labels must have shape \(2,\)"),
        ([[1], [2]], {"labels": [0, np.nan]}, "label of row 1 is missing"),
        ([[1], [2]], {"labels": ["a", None]}, "label of row 1 is missing"),
        ([[1], [2]], {"labels": ["a", float("nan")]}, "label of row 1 is missing"),
        ([[1], [2]], {"density": 0}, r"density must be a number in \(0, 1\]"),
        ([[1], [2]], {"density": 0.1, "threshold": 0.9}, "not both"),
    ],
)
def test_bad_input_is_named(features, options, message):
    with pytest.raises(ValueError, match=message):
        coreness.rk_core(features, **options)


@pytest.mark.parametrize("options", [{"density": 0.9}, {"threshold": -1}])
def test_a_graph_too_large_to_hold_is_refused(rng, monkeypatch, options):
    monkeypatch.setattr(candidates, "MAX_EDGES", 1000)
    with pytest.raises(ValueError, match="more than 1,000 edges"):
        coreness.rk_core(rng.normal(size=(100, 3)), **options)


def test_the_array_api_loads_no_heavy_library():
    script = (
        "import sys, coreness; assert 'numpy' not in sys.modules\n"
        "coreness.select([[1., 0], [0, 1], [1, 1]], fraction=1); coreness.homogeneous_clusters\n"
        "print(*{'torch', 'hydra', 'wandb', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_only_a_class_larger_than_the_part_size_is_peeled_in_parts(rng):
    features = rng.normal(size=(1500, 6)) + 1.5
    labels = np.arange(1500) < 300
    exact, in_parts = (coreness.rk_core(features, labels, part_size=size) for size in (None, 300))
    for name, column in vars(exact).items():
        assert (getattr(in_parts, name) == column)[labels].all()
    assert sorted(in_parts.rank[~labels]) == list(range(1200))
    assert 0.9 < np.corrcoef(exact.rank[~labels], in_parts.rank[~labels])[0, 1] < 0.999
