"""The published runs, their committed tables, and adding to them."""

from dataclasses import replace

import numpy as np
import pytest
from made_records import record
from samples import composed

from coreness.commands.publish import RESULTS_PAGE
from coreness.experiments.published import PUBLISHED, PublishedRecords
from coreness.experiments.records import Records
from coreness.reporting import plots
from coreness.selectors import SELECTORS
from coreness.studies.overview import with_overview
from coreness.studies.publishing import publish
from coreness.studies.report import every_table


@pytest.fixture(scope="module")
def published():
    return PublishedRecords()


def test_the_committed_tables_are_what_the_published_runs_give(hydra, published):
    tables = list(every_table(published, hydra.protocols()))
    expected = {name: text for table in tables for name, text in table.texts().items()}
    committed = {
        path.relative_to(PUBLISHED).as_posix(): path.read_bytes().decode()
        for path in PUBLISHED.glob("tables/**/[!.]*.*")
    }
    assert committed == expected, "run `make publish`"
    assert all((PUBLISHED / f"figures/{t.name}.png").exists() for t in tables if t.figure)


def test_the_overview_is_what_the_published_runs_give(hydra, published):
    page = RESULTS_PAGE.read_text("utf-8")
    assert page == with_overview(page, published, hydra.protocols()), "run `make publish`"


def test_the_overview_counts_and_measures_the_papers_own_cells(hydra, results):
    job = composed(["experiment=rkcore_table1", "dataset=cifar10", "recipe.augment=false"])
    for name, accuracy in (("rkcore_high", 66.1), ("rkcore_low", 43.2)):  # the paper: 65.1, 46.2
        record(results, replace(job, selector=SELECTORS[name](density=0.01)), accuracy)
    record(results, replace(job, selector=SELECTORS["random"]()), 1.0)
    page = with_overview(RESULTS_PAGE.read_text("utf-8"), Records(results), hydra.protocols())
    assert "| `paper` | 2 of 6 | 1 | -3.0 to +1.0 | 2.0 |" in page
    assert "| GHCIDR | Table 3 | `paper_vgg1` | not run |" in page
    assert "| RK-core | Figure 1 | - | not drawn |" in page


def test_every_published_run_has_its_revisions_and_its_indices(published):
    assert len(published.all) > 1000
    assert all(run.revisions and "+" not in str(run.revisions) for run in published.all)
    assert all("indices" in published.packs[run.name] for run in published.all)
    for run in published.all[::50]:
        assert len(np.unique(published.indices(run))) == run.selection.kept


def test_publishing_adds_benchmark_runs_of_released_code_and_rebuilds_the_tables(
    hydra, results, tmp_path, monkeypatch
):
    def job(*overrides):
        return composed(["dataset=cifar10", "fraction=0.2", "selector=random", *overrides])

    monkeypatch.setattr(plots, "save", lambda figure, path: path.touch() or path)
    (folder := tmp_path / "published" / "figures" / "summary").mkdir(parents=True)
    folder = folder.parents[1]
    record(results, job(), 50.0)
    record(results, job("seed=1"), 10.0, revised={"recipe": "0"})
    record(results, job("dataset=folder"), 20.0, title="private")
    monkeypatch.setattr(SELECTORS["herding"], "code", "1+edited")
    record(results, job("selector=herding"), 30.0)
    publish(results, folder, hydra.protocols())
    (run,) = PublishedRecords(folder).all
    assert run.accuracy.last == 50.0
    assert PublishedRecords(folder).arrays(run.name)["history"] == b'[{"epoch": 1, "loss": 0.5}]'

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*.*")}

    before = contents()
    publish(tmp_path / "nothing", folder, hydra.protocols())
    assert contents() == before

    record(results, job(), 60.0)
    record(results, replace(job(), seed=2), 62.0)
    publish(results, folder, hydra.protocols())
    assert len((folder / "rkcore_table2.jsonl").read_text().splitlines()) == 2
    assert "61.0 ± 1.4" in (folder / "tables" / "rkcore_table1_quick.md").read_text()


def test_raising_a_revision_marks_the_published_cells_and_an_edit_does_not(hydra, monkeypatch):
    settings = composed(["dataset=cifar10", "fraction=0.2", "selector=deepfool"]).settings()
    for code, outdated in (("1+edited", ""), ("7", "selector revision 1 (now 7)")):
        monkeypatch.setattr(SELECTORS["deepfool"], "code", code)
        assert {run.outdated for run in PublishedRecords().find(settings)} == {outdated}
