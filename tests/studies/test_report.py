import csv
import re
import shutil
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from made_records import CIFAR10, record, undrawn  # noqa: F401
from PIL import Image
from samples import blobs, composed
from scipy import stats

from coreness.datasets import DATASETS
from coreness.experiments.published import PublishedRecords
from coreness.experiments.records import Records
from coreness.reporting.side_by_side import _within_spread
from coreness.reporting.tables import Table
from coreness.structure.diversity import coreness_distance
from coreness.studies.base import STUDIES
from coreness.studies.report import build_report, every_table


@cache
def selector_named(name):
    return composed([f"selector={name}"]).selector


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.usefixtures("undrawn")
def test_table1_shows_each_cell_for_what_it_is(hydra, results):
    def job(*overrides):
        return composed(["dataset=cifar10", "fraction=0.2", "recipe.augment=false", *overrides])

    for seed, accuracy in enumerate((60.0, 62.0, 64.0)):
        record(results, job("selector=paper/rkcore_high", f"seed={seed}"), accuracy)
    for seed, accuracy in enumerate((50.0, None)):
        record(results, job("selector=paper/rkcore_medium", f"seed={seed}"), accuracy)
    record(results, job("selector=random"), 70.0)
    record(results, job("selector=paper/rkcore_low", "recipe.epochs=1"), 11.0)
    path = record(results, job("selector=paper/rkcore_low", "protocol=paper"), 44.0)
    shutil.copy(path, path.with_name("a copy.json"))

    build_report(results, hydra.protocols())
    tables = {table.name: table for table in every_table(Records(results), hydra.protocols())}
    assert tables["rkcore_table1_quick"].rows[:3] == [
        ["CIFAR-10", "paper", "none", "65.1 ± 0.1", "61.8 ± 0.1", "46.2 ± 0.2", "-"],
        [
            "CIFAR-10",
            "yours",
            "none",
            "62.0 ± 2.0",
            "50.0 (1 of 2 diverged)",
            "not run",
            "70.0 (n=1)",
        ],
        ["CIFAR-10", "yours", "crop and flip", *["not run"] * 4],
    ]
    assert tables["rkcore_table1_paper"].rows[1][3:] == ["not run", "not run", "44.0", "not run"]
    first = rows_of(results / "tables" / "rkcore_table1_quick.csv")[0]
    assert (first["accuracy"], first["best_epoch_accuracy"], first["paper_accuracy"]) == (
        "62.0",
        "63.0",
        "65.1",
    )
    assert r"62.0 $\pm$ 2.0" in (results / "tables" / "rkcore_table1_quick.tex").read_text()
    assert ["rkcore_high density=0.01", "20%", "62.0 ± 2.0", "70.0 (n=1)", "-8.0"] in [
        row for table in tables.values() for row in table.rows
    ]

    record(results, job("selector=random", "seed=1"), 70.0, fingerprint="1" * 8)
    with pytest.raises(ValueError, match="come from different data"):
        build_report(results, hydra.protocols())


@pytest.mark.parametrize(
    ("experiment", "protocol"),
    [
        ("rkcore_table1", "paper"),
        ("rkcore_table2", "paper_deepcore"),
        ("ghcidr_table1", "paper_fcn"),
        ("ghcidr_table2", "paper_vgg1"),
        ("ghcidr_table3", "paper_vgg1"),
    ],
)
def test_each_experiment_fills_its_table_exactly(hydra, results, experiment, protocol):
    study = STUDIES[experiment]()
    grid = {name: values for name, values in study.grid.items() if name != "seed"}
    first = composed([f"experiment={experiment}"])
    for values in product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        job = replace(first, dataset=DATASETS[changes.pop("dataset")]())
        job = replace(job, selector=selector_named(changes.pop("selector")))
        recipe = replace(job.recipe, augment=changes.pop("recipe.augment", job.recipe.augment))
        record(results, replace(job, recipe=recipe, **changes), 50.0)
    tables = {table.name: table for table in study.tables(Records(results), hydra.protocols())}
    rows = tables[f"{experiment}_{protocol}"].values
    statuses = [row[key] for row in rows for key in ("status", "random_status") if row.get(key)]
    assert statuses == ["run"] * len(Records(results).all)


@pytest.mark.usefixtures("undrawn")
def test_a_report_deletes_only_what_it_wrote_and_nobody_edited(hydra, results):
    def report_with(accuracy, *overrides):
        shutil.rmtree(results / "records", ignore_errors=True)
        record(results, composed(["selector=random", *overrides]), accuracy)
        build_report(results, hydra.protocols())

    report_with(50.0)
    summary = results / "tables" / "summary"
    mine = [summary / name for name in ("notes_2024ab.md", "cifar10_quick.md", "x_abcdef.csv")]
    mine += [summary / "fashion_mini_quick.tex", results / "figures/summary/plot_abcdef.png"]
    for path in mine:
        path.write_text("mine")
    report_with(55.0, "recipe.augment=false")
    assert all(path.read_text() == "mine" for path in mine)
    assert sorted(p.name for p in results.glob("*/summary/*") if p not in mine) == [
        f"fashion_mini_quick_unaugmented{layout}.{suffix}"
        for layout in ("", "_by_fraction")
        for suffix in ("csv", "md", "pdf", "png", "tex")
    ]


def test_a_group_writes_and_prints_only_its_own_table_beside_ours_and_the_papers(hydra, results):
    def job(selector, *overrides):
        table = "dataset=cifar10", "fraction=0.2", "recipe.augment=false"
        return composed([*table, f"selector={selector}", *overrides])

    ours = [run.accuracy.last for run in PublishedRecords().find(job("random").settings())]
    record(results, job("random"), np.mean(ours), CIFAR10)
    record(results, job("paper/rkcore_high"), 5.0, CIFAR10)
    record(results, job("paper/rkcore_high", "protocol=paper"), 5.0, CIFAR10)
    (shown,), paths = build_report(results, hydra.protocols(), "rkcore_table1_quick")
    assert {path.stem for path in paths} == {"rkcore_table1_quick", shown.name}
    assert sorted(paths) == sorted(results.glob("[tf]*/[!.]*"))
    assert shown.header[-4:] == ["Yours", "Ours", "Paper", "Within our spread"]
    high, random = shown.values
    assert (high["yours"], high["paper"], high["within_spread"]) == (5.0, "65.1 ± 0.1", "no")
    assert (random["ours"], random["within_spread"]) == (pytest.approx(np.mean(ours)), "yes")


def test_runs_on_other_data_are_not_set_beside_ours(hydra, results):
    job = composed(["dataset=cifar10", "fraction=0.2", "selector=deepfool"])
    assert PublishedRecords().find(job.settings())
    record(results, job, 70.0)
    (shown,), _ = build_report(results, hydra.protocols(), "rkcore_table2_quick")
    assert shown.rows[0][-3::2] == ["not run", "-"]


@pytest.mark.parametrize(("yours", "ours"), [(1, 2), (1, 3), (5, 3), (3, 5)])
def test_the_same_code_lies_within_our_spread_19_times_in_20(rng, yours, ours):
    draws = (rng.normal(70, 0.5, yours + ours).tolist() for _ in range(1500))
    verdicts = [_within_spread(draw[:yours], draw[yours:])[0] for draw in draws]
    assert verdicts.count("yes") / len(verdicts) == pytest.approx(0.95, abs=0.02)


@pytest.mark.usefixtures("undrawn")
def test_each_folder_has_a_title_and_a_file_name_of_its_own(command, results):
    for seed, name in enumerate(("birds.npy", "Cats & $dogs$.npy", "more/birds.npy")):
        features, labels, _ = blobs([30, 30], seed=seed)
        Path(name).parent.mkdir(exist_ok=True)
        np.save(name, features)
        np.save("labels.npy", labels)
        source = f"dataset.path='{name}'", "dataset.labels=labels.npy"
        assert (
            command(
                "dataset=folder",
                *source,
                "protocol=probe",
                "selector=random",
                "recipe.root_steps=1",
                "tracking=none",
                quick=False,
            )[0]
            == 0
        )
    titles = re.findall(r"### (.*)", command("task=report")[1])
    assert len(set(titles)) == 3
    assert sum(title.startswith("birds.npy (48 samples") for title in titles) == 2
    names = sorted(path.stem for path in results.glob("tables/summary/*.md"))[::2]
    assert [name.split("_")[0] for name in names] == ["birds-npy", "birds-npy", "cats-dogs-npy"]


@pytest.mark.usefixtures("undrawn")
def test_imbalanced_data_is_set_against_balanced_random_too(hydra, results):
    def row_of_cover():
        (table,), _ = build_report(results, hydra.protocols())
        return dict(zip(table.header[3::2], table.rows[0][4::2], strict=True))

    record(results, composed([]), 60.0, per_class=[90, 10])
    record(results, composed(["selector=random"]), 45.0, per_class=[90, 10])
    assert row_of_cover() == {"Random": "+15.0", "Balanced Random": ""}
    record(
        results, composed(["selector=random", "selector.budget=equal"]), 59.0, per_class=[90, 10]
    )
    assert row_of_cover() == {"Random": "+15.0", "Balanced Random": "+1.0"}


def test_text_stays_text():
    label = r"=SUM(A1) 5%_&#$ {\x}~^ a|b <i>"
    table = Table("t", "t", ["name"], [[label]], "", [{"name": label, "gain": -1.5}])
    assert list(csv.reader(table.csv().splitlines()))[1] == ["'" + label, "-1.5"]
    assert r"a\|b \<i>" in table.markdown()
    assert r"5\%\_\&\#\$ \{\textbackslash{}x\}\textasciitilde{}\textasciicircum{}" in table.latex()


def test_coreness_distance_is_the_mean_ks_statistic(rng):
    coreness, labels, kept = (
        rng.integers(30, size=400),
        rng.integers(3, size=400),
        np.arange(0, 400, 7),
    )
    expected = [
        stats.ks_2samp(coreness[labels == c], coreness[kept][labels[kept] == c]).statistic
        for c in range(3)
    ]
    assert coreness_distance(coreness, labels, kept) == pytest.approx(np.mean(expected))


def test_figures_of_both_papers(command, results):
    command("task=select", "selector=kcenter")
    assert command("task=figures", "selector=rkcore_low", "class_name=T-shirt/top")[0] == 0
    assert command("task=figures", "selector=ghcidr")[0] == 0
    assert command("task=figures", "selector=rhc", "class_name=Bag")[0] == 0
    paths = sorted(results.glob("figures/*.png"))
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in paths)
    assert [re.sub(r"_fashion_mini|_convnet-after-1-epoch", "", path.stem) for path in paths] == [
        "ghcidr_figure1",
        "ghcidr_figure3",
        "ghcidr_picks",
        "rkcore_figure1",
        "rkcore_figure2_bag",
        "rkcore_figure2_t-shirt-top",
        "rkcore_figure3_bag_12.1pct",
        "rkcore_figure3_t-shirt-top_10pct",
        "rkcore_figure4_bag_12.1pct",
        "rkcore_figure4_t-shirt-top_10pct",
    ]
    assert all(np.asarray(Image.open(path).convert("L")).std() > 10 for path in paths)
