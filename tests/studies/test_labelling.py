"""The simulation of labelling, from the command to its records, tables and publication."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from samples import blobs

from coreness.experiments import labelling_runs
from coreness.experiments.labelling_records import LabellingRecords, PublishedLabelling
from coreness.experiments.records import write_record
from coreness.labelling.simulation.rounds import Problem, chosen_order
from coreness.labelling.simulation.settings import STRATEGIES
from coreness.numerics.logistic import fit_logistic
from coreness.reporting import plots
from coreness.studies.publishing import publish_labelling

FEATURES, LABELS, _ = blobs([50] * 4, width=16, spread=1.5)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_strategy_reads_no_label_that_it_did_not_ask_for(strategy):
    problem = Problem(FEATURES, LABELS, FEATURES[:0], LABELS[:0])
    order = chosen_order(problem, strategy, [4, 8, 20], 1)
    assert len(set(order)) == 20
    others = np.roll(LABELS, 70)
    others[order[:8]] = LABELS[order[:8]]
    assert np.array_equal(
        chosen_order(replace(problem, labels=others), strategy, [4, 8, 20], 1), order
    )


def test_a_user_runs_the_study_on_embeddings(command, results, tmp_path, monkeypatch):
    np.save("x.npy", FEATURES)
    np.save("y.npy", LABELS)
    sweep = (
        *("experiment=labelling", "dataset=folder", "dataset.path=x.npy", "dataset.labels=y.npy"),
        *("labelling.strategy=coreness,random", "labelling.budgets=[1,3,99]", "labelling.pool=120"),
        *("seed=0", "tracking=none"),
    )
    problems = []
    simulate = labelling_runs.simulate
    monkeypatch.setattr(
        labelling_runs, "simulate", lambda *a: problems.append(a[0]) or simulate(*a)
    )
    assert command(*sweep, quick=False)[0] == 0
    assert command(*sweep, quick=False)[2].count("already recorded") == len(problems) == 2

    records, problem = LabellingRecords(results), problems[0]
    ours = next(run for run in records.all if run.settings["selector"]["name"] == "coreness")
    pool = np.sort(np.random.default_rng(0).permutation(160)[:120])
    rows = np.searchsorted(pool, records.indices(ours))
    predicted = fit_logistic(problem.features[rows], problem.labels[rows]).predict(
        problem.test_features
    )
    rounds = ours.selection.details["rounds"]
    assert [scores["labels"] for scores in rounds] == [4, 12]
    assert rounds[1]["accuracy"] == pytest.approx(100 * (predicted == problem.test_labels).mean())

    figures, table = [], results / "tables" / "labelling_x-npy.csv"
    monkeypatch.setattr(plots, "save", lambda figure, path: figures.append(figure) or table)
    code, out, _ = command("task=report", "group=labelling", "tracking=none", quick=False)
    assert code == 0
    assert "Random with spreading" in out
    assert len(figures[0].axes[0].containers) == 4
    with table.open(encoding="utf-8-sig") as file:
        shown = {(row["strategy"], row["labels"]): row for row in csv.DictReader(file)}
    assert float(shown["coreness with spreading", "12"]["accuracy"]) == rounds[1]["spread_accuracy"]

    publish_labelling(results, tmp_path / "published")  # a user's own data is never published
    assert not (tmp_path / "published").exists()
    released = {"dataset": "1", "labelling": "1"}
    monkeypatch.setattr(LabellingRecords, "today", lambda *_: released)
    settings = ours.settings | {"dataset": ours.settings["dataset"] | {"name": "cifar10"}}
    benchmark = replace(ours, settings=settings, revisions=released)
    write_record(results / "labelling", benchmark, {"indices": rows})
    publish_labelling(results, tmp_path / "published")
    published = PublishedLabelling(tmp_path / "published")
    assert published.all == [benchmark]
    assert np.array_equal(published.indices(benchmark), rows)


@pytest.mark.parametrize(
    ("setting", "message"),
    [("labelling.budgets=[2,1]", "must be rising"), ("seed=0", "made without the labels")],
)
def test_bad_settings_are_refused(command, setting, message):
    code, _, err = command("task=label", setting)
    assert code == 1
    assert message in err
