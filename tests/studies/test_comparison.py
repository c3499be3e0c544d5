import csv
from dataclasses import replace

import numpy as np
import pytest
from hydra import initialize
from made_records import record
from samples import composed
from scipy import stats

from coreness.datasets import Cifar10, FashionMini
from coreness.experiments import composition
from coreness.experiments.records import Records, write_record
from coreness.numerics.intervals import difference_interval, half_width, matching_fraction
from coreness.selectors.baselines import Random
from coreness.selectors.cover import Cover
from coreness.storage.cache import Cache
from coreness.studies.comparison import plan as comparison
from coreness.studies.comparison.tables import comparison_tables
from coreness.training.recipe import COMPARISON, Recipe


def test_intervals_agree_with_scipy(rng):
    first, second = rng.normal(size=3), 3 * rng.normal(size=5)
    for test, draws in (
        (stats.ttest_1samp(first, 0), [first]),
        (stats.ttest_ind(first, second, equal_var=False), [first, second]),
    ):
        assert half_width(*draws) == pytest.approx(np.ptp(test.confidence_interval()) / 2)
    assert half_width([1.0], second) is None


def test_the_interval_of_a_difference_holds_the_truth_19_times_in_20(rng):
    held = []
    for _ in range(600):
        hardness = rng.random(300)
        first = hardness < 0.8 + 0.005 * rng.normal(size=(5, 1))
        second = hardness < 0.7 + 0.04 * rng.normal(size=(5, 1))
        _, low, high = difference_interval(first, second)
        held.append(low < 0.1 < high)
    assert 0.92 < np.mean(held) < 0.98


def test_reading_a_curve():
    curve = {0.01: 50.0, 0.04: 60.0, 0.16: 71.0, 0.32: 69.0}
    assert matching_fraction(55, curve) == pytest.approx(0.02)
    assert matching_fraction(70, curve) == pytest.approx(0.16)  # the dip is levelled
    assert [matching_fraction(accuracy, curve) for accuracy in (49, 70.5)] == [0, np.inf]


def test_steps_follow_the_square_root_and_leave_other_keys_alone():
    assert [COMPARISON.total_steps(size) for size in (100, 10_000)] == [250, 2500]
    assert "root_steps" not in Recipe().settings()
    assert FashionMini().settings() == {"name": "fashion_mini", "validation": 0.0}
    with pytest.raises(ValueError, match="the other must be null"):
        replace(COMPARISON, steps=5)


def test_flaws_touch_the_training_split_alone(fashion, tmp_path):
    noisy, thin = (
        FashionMini(**flaw).load(tmp_path, Cache(tmp_path))
        for flaw in ({"flipped": 0.2}, {"imbalance": 50})
    )
    assert noisy.mislabelled.sum() == 1000
    assert (noisy.mislabelled == (noisy.train.labels != fashion.train.labels)).all()
    assert np.bincount(thin.train.labels)[[0, -1]].tolist() == [500, 10]
    assert noisy.test.fingerprint == thin.test.fingerprint == fashion.test.fingerprint


def test_the_comparison_tunes_on_validation_and_fills_its_tables(command, results, monkeypatch):
    small = ["recipe.root_steps=1", "model.width=4", "proxy.recipe.epochs=1", "proxy.model.width=2"]
    with initialize("pkg://coreness.conf", version_base="1.3"):
        protocol = composed(["protocol=compare", *small]).cell.protocol
        protocols = composition.protocols() | {"compare": protocol}
    monkeypatch.setattr("coreness.commands.jobs.protocols", lambda: protocols)
    monkeypatch.setitem(
        comparison.PLANS, "fashion_mini", comparison.Plan("Mini", (0.02,), (0.0, 0.9))
    )
    monkeypatch.setattr(comparison, "RANDOM_FRACTIONS", (0.02, 0.2))
    monkeypatch.setattr(comparison, "COVER_FRACTIONS", (0.02,))
    monkeypatch.setattr(comparison, "SELECTORS", {"ccs": comparison.SELECTORS["ccs"]})
    monkeypatch.setattr("coreness.experiments.estimate.training_seconds", lambda jobs: 1)
    grid = "dataset=fashion_mini", "part=curves,rivals", "seed=0,1"
    code, _, err = command("experiment=compare", *grid, *small[:2])
    assert code == 0, err
    assert command("task=report", "group=compare")[0] == 0

    def table(name):
        with (results / f"tables/compare_{name}.csv").open() as file:
            return list(csv.DictReader(file))

    trials = [r for r in Records(results).all if r.settings["dataset"]["validation"]]
    assert len(trials) == 2
    best = max(
        sorted(trials, key=lambda r: r.settings["selector"]["beta"]),
        key=lambda r: r.accuracy.last,
    )
    board = {row["selector"]: row for row in table("leaderboard")}
    assert float(board["ccs"]["beta"]) == best.settings["selector"]["beta"]
    assert {name: row["seeds"] for name, row in board.items()} == dict.fromkeys(
        ["cover", "random", "ccs"], "2"
    )
    first, last = table("multiples")
    curve = {0.02: float(first["random_accuracy"]), 0.2: float(last["random_accuracy"])}
    needed = np.clip(matching_fraction(float(first["accuracy"]), curve), 0.02, 0.2)
    assert first["multiple"].lstrip("<>") == f"{needed / 0.02:.1f}"
    assert float(table("time")[0]["proxy"]) > 0
    assert table("time")[0]["all_data_seeds"] == "2"
    assert (results / "figures/compare_multiples.png").exists()

    times, (paid,) = table("time"), (r for r in Records(results).all if _paid_for_the_proxy(r))
    elsewhere = replace(
        paid,
        settings=paid.settings | {"fraction": 0.7},
        seconds=replace(paid.seconds, proxy=0.0),
        hardware=replace(paid.hardware, device="another"),
    )
    write_record(results, elsewhere, {})
    assert command("task=report", "group=compare")[0] == 0
    assert table("time") == times


def table_of(name, made, hydra, results):
    """The table that these cells give, with an accuracy for each of their seeds."""
    for cell, accuracies in made.items():
        for seed, accuracy in enumerate(accuracies):
            record(results, replace(composed([]), seed=seed).running(cell), accuracy)
    tables = comparison_tables(Records(results), hydra.protocols())
    return next(table for table in tables if table.name == name)


@pytest.fixture
def on_cifar10(hydra):
    protocols = hydra.protocols()
    return comparison.Comparison(Cifar10(), protocols["compare"], protocols)


def test_soft_multiples_are_read_off_randoms_curve_with_its_own_labels(hydra, results, on_cifar10):
    short, _, longer, _ = on_cifar10.soft("soft")
    made = {on_cifar10.cell(Random(), 0.02): [50], on_cifar10.cell(Random(), 0.2): [70]}
    made |= {comparison.with_controls(short)["Random, soft"]: [60]}
    made |= {comparison.with_controls(longer)["cover, soft"]: [75]}
    rows = table_of("compare_soft", made, hydra, results).rows
    assert rows[0][2:5] + rows[0][-2:] == ["791", "50.00", "60.00", "3.2", ""]
    assert rows[2][2] == f"{COMPARISON.total_steps(4 * 1000):,}"
    assert rows[2][-3:] == ["75.00", "", ">10.0"]


def test_all_the_data_gets_a_subsets_steps_and_sampling_half_of_the_full_runs(
    hydra, results, on_cifar10
):
    same = on_cifar10.all_data_for(0.02)
    assert same.settings()["fraction"] == 1
    assert same.protocol.recipe.total_steps(50_000) == COMPARISON.total_steps(1000)
    cells = on_cifar10.samplings("sampling")
    full, *halves = (cell.protocol.recipe.total_steps(50_000) for cell in cells.values())
    assert halves == [round(full / 2)] * 4
    assert composed(["recipe=half"]).recipe == cells["By margins"].protocol.recipe
    made = {cells["The full run"]: [80], cells["Half as long"]: [70], cells["RS2"]: [73]}
    rows = table_of("compare_sampling", made, hydra, results).rows
    assert [row[-2:] for row in rows[:3]] == [["", ""], ["-10.00", ""], ["-7.00", "+3.00"]]


def test_resnets_soft_labels_have_a_row_for_each_teacher_and_resnets_own_curve(
    hydra, results, on_cifar10
):
    small, _, large, _ = map(comparison.with_controls, on_cifar10.soft("soft_resnet"))
    curve = {cell.fraction: cell for cell in on_cifar10.soft_curve("soft_resnet")}
    made = {curve[0.02]: [50], curve[0.2]: [70], on_cifar10.cell(Random(), 0.2): [90]}
    made |= {small["cover, soft"]: [60], large["cover, soft"]: [70]}
    assert all(
        cell.protocol.model.name == "resnet18" for cell in (*small.values(), *curve.values())
    )
    assert {*curve.values(), *large.values()} < {*on_cifar10.cells("soft_resnet", Records(results))}
    rows = table_of("compare_soft_resnet", made, hydra, results).rows
    assert [(row[2], row[3], row[-1]) for row in rows[::2]] == [
        ("convnet after 15 epochs", "50.00", "3.2"),
        ("resnet18 after 150 epochs", "50.00", "10.0"),
    ]


def test_a_run_that_shared_its_gpu_gives_no_time_for_sampling(hydra, results, on_cifar10):
    cells = on_cifar10.samplings("sampling_resnet")
    assert {cell.protocol.model.name for cell in cells.values()} == {"resnet18"}
    table_of("compare_sampling_resnet", {cells["RS2"]: [70, 72]}, hydra, results)
    runs = sorted(Records(results).all, key=lambda run: run.settings["seed"])
    for run, seconds, sharing in zip(runs, (30.0, 20.0), (None, 4), strict=True):
        times, hardware = replace(run.seconds, training=seconds), run.hardware
        hardware = replace(hardware, side_by_side=sharing)
        write_record(results, replace(run, seconds=times, hardware=hardware), {})
    assert table_of("compare_sampling_resnet", {}, hydra, results).rows[2][3] == "30"


def test_an_ablations_change_pairs_the_runs_by_seed(hydra, results, on_cifar10):
    (cell,) = on_cifar10.ablated()
    made = {cell: [60, 70, 80], replace(cell, selector=Cover(herding=False)): [59, 68]}
    rows = {row[0]: row for row in table_of("compare_ablation", made, hydra, results).rows}
    assert rows["a weighted draw, no herding"][-1] == f"-1.50 ± {half_width([1, 2]):.2f}"


def _paid_for_the_proxy(run):
    return run.seconds.proxy and not run.settings["dataset"]["validation"]
