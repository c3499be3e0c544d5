"""The records as a DataFrame, and the filter that chooses among them."""

from dataclasses import replace

import pytest
from hydra import initialize
from made_records import record, undrawn  # noqa: F401
from samples import composed

import coreness
from coreness.experiments.filters import Filter
from coreness.experiments.records import Records
from coreness.selectors import SELECTORS


@pytest.fixture
def runs(results):
    with initialize("pkg://coreness.conf", version_base="1.3"):
        job = composed(["fraction=0.1"])
    for name, accuracy in (("random", 50.0), ("ccs", 60.0), ("rkcore_low", 40.0), ("full", 90.0)):
        for seed in (0, 1):
            record(results, replace(job, selector=SELECTORS[name](), seed=seed), accuracy + seed)
    noisy = replace(job, dataset=replace(job.dataset, flipped=0.2))
    record(results, noisy, None, fingerprint="1" * 8)
    return job


def test_a_row_for_each_run_that_counts(runs, results):
    ccs = replace(runs, selector=SELECTORS["ccs"](), seed=7)
    record(results, ccs, 1.0, revised={"selector": "0"})
    record(results, replace(ccs, fraction=0.5), 2.0, revised={"selector": "0"})
    frame = coreness.load_records()
    assert frame.equals(coreness.load_records(str(results)))
    means = frame.query("fraction == 0.1").groupby("selector").accuracy.mean().dropna()
    assert means.to_dict() == {"ccs": 60.5, "random": 50.5, "rkcore_low": 40.5}
    assert frame[frame.earlier_code != ""].accuracy.tolist() == [2.0]
    assert frame.query("`dataset.flipped` > 0").status.tolist() == ["diverged"]
    row = frame.query("selector == 'ccs'").iloc[0]
    assert row[["selector.beta", "proxy.model", "recipe.epochs"]].tolist() == [0.3, "convnet", 15]
    assert all((results / "records" / f"{name}.json").exists() for name in frame.record)


def test_a_folder_without_records_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no records under .*absent"):
        coreness.load_records(tmp_path / "absent")


def test_a_filter_keeps_what_meets_every_condition(runs, results):
    def kept(text, **options):
        found = Filter(text).apply(Records(results), **options).counted()
        return sorted(run.accuracy.last if run.accuracy else 0 for run in found)

    assert kept("selector:ccs|rkcore_* seed:1") == [41, 61]
    assert kept("fraction:0.10 dataset.flipped:0 recipe.augment:true seed:0") == [40, 50, 60]
    assert kept("proxy:null seed:0") == [50, 90]
    assert kept("selector.beta:0.3 seed:0", with_baselines=True) == [50, 60]
    assert kept("proxy:trained fraction:0.1 seed:1", with_baselines=True) == [41, 51, 61, 91]
    for text, message in {
        "selecter:ccs": "did you mean 'selector'",
        "selector:ccs|d2": "no run has selector d2; they have ccs, cover, full",
        "selector:ccs dataset.flipped:0.2": "no run meets all",
        "cifar10": "filter must read as in",
    }.items():
        with pytest.raises(ValueError, match=message):
            kept(text)


@pytest.mark.usefixtures("undrawn")
def test_a_filtered_report_keeps_random_and_replaces_no_other(runs, command, results):
    code, out, _ = command("task=report", "filter=selector:ccs|cov* dataset.flipped:0 seed:1")
    assert code == 0
    assert "| ccs      | 20%  | 61.0     | 51.0   | +10.0" in out
    assert "rkcore_low" not in out
    assert sorted(path.name for path in results.iterdir()) == ["filtered", "records"]
