import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from unittest import mock

import pytest
import wandb
from hydra import initialize
from made_records import record as made_record
from samples import composed

from coreness.experiments.records import Records, cell_key, read_arrays
from coreness.experiments.tracking import tracked


@pytest.fixture(autouse=True)
def own_client(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    for name in ("DATA_DIR", "CACHE_DIR", "CONFIG_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path / "client" / name))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    yield
    wandb.teardown()


def read_back(path):
    inspect = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", str(path)]
    entries = defaultdict(list)
    for entry in map(json.loads, subprocess.check_output(inspect, text=True).splitlines()):
        entries[entry["type"]].append(entry.get(entry["type"]))
    return entries


def test_offline_runs_mirror_the_records(command, results):
    options = "tracking=offline", "group=trial", "selector=random", "recipe.epochs=2"
    assert command(*options, "seed=0")[0] == 0
    assert command(*options[1:], "seed=1")[0] == 0
    assert "Logged 1 runs to W&B; 1 were there already" in command(*options, "task=log")[2]
    assert command(*options, "task=report")[0] == 0
    wandb.teardown()
    runs = [read_back(path) for path in results.glob("wandb/offline-run-*/*.wandb")]
    by_seed = {run["run"][0]["config"]["update"].get("seed"): run for run in runs}
    assert len(runs) == 3
    assert by_seed.keys() == {0, 1, None}
    live, later = (by_seed[seed]["run"][0] for seed in (0, 1))
    assert later["job_type"] == live["job_type"] == "train"
    assert later["display_name"] == live["display_name"].replace("seed 0", "seed 1")
    assert {run["run"][0]["run_group"] for run in runs} == {"trial"}
    assert not any(run["stats"] for run in runs)

    records = Records(results)
    for record in records.all:
        run = by_seed[record.settings["seed"]]
        assert run["run"][0]["config"]["update"].items() >= record.settings.items()
        for logged, epoch in zip(run["history"], record.history, strict=True):
            assert logged["item"].items() >= epoch.items()
        assert run["history"][-1]["item"]["classes.nrows"] == 10
        (subset,) = (artifact for artifact in run["artifact"] if artifact["type"] == "subset")
        staged = {file["path"]: file["local_path"] for file in subset["manifest"]["contents"]}
        assert (
            read_arrays(staged["subset.npz"])["indices"].tolist()
            == records.indices(record).tolist()
        )

    logged = {k: v for entry in by_seed[None]["history"] for k, v in entry["item"].items()}
    assert {v for k, v in logged.items() if k.endswith("._type")} == {"table-file", "image-file"}


def test_a_failing_client_costs_no_run(command, results, monkeypatch):
    def refuse(**options):
        raise wandb.errors.CommError("no connection")

    monkeypatch.setattr(wandb, "init", refuse)
    code, _, err = command("tracking=online", "selector=random")
    assert code == 0
    assert "W&B failed" in err
    assert Records(results).all[0].status == "trained"


def test_a_recorded_run_reaches_each_project_once_even_after_a_failure(command, monkeypatch):
    job = "selector=random", "task=select"
    assert command("-m", *job, "seed=0,1")[0] == 0
    monkeypatch.setattr(wandb, "init", init := mock.Mock())
    for _ in range(2):
        assert command(*job, "tracking=offline")[0] == 0
    assert [call.kwargs["config"]["seed"] for call in init.call_args_list] == [0]

    elsewhere = "task=log", "tracking=offline", "tracking.project=other"
    init.return_value.finish.side_effect = wandb.errors.CommError("no connection")
    code, _, err = command(*elsewhere)
    assert (code, "W&B failed after 0 of 2 runs" in err) == (1, True)
    init.return_value.finish.side_effect = None
    assert "Logged 1 runs to W&B; 0 were" in command(*elsewhere, "filter=seed:1")[2]
    assert "Logged 1 runs to W&B; 1 were" in command(*elsewhere)[2]


@pytest.mark.filterwarnings("ignore:Pydantic V1 style")
def test_the_dashboard_shows_a_papers_table_with_its_own_runs(command, results, monkeypatch):
    from wandb_workspaces.reports.v2 import interface

    with initialize("pkg://coreness.conf", version_base="1.3"):
        jobs = [
            composed(["dataset=cifar10", "selector=kcenter", f"fraction={f}"]) for f in (0.1, 0.11)
        ]
    for job in jobs:
        made_record(results, job, 61.5)
    saved = []
    monkeypatch.setattr(interface, "_get_api", lambda: mock.Mock(default_entity="me"))
    monkeypatch.setattr(interface, "execute_graphql", lambda *_: {"project": {"internalId": "1"}})
    monkeypatch.setattr(interface.Report, "save", lambda own: saved.append(own) or mock.Mock())
    assert "needs tracking=online" in command("task=dashboard", "tracking=offline")[2]
    assert command("task=dashboard", "tracking=online")[0] == 0

    _, table, grid = saved[0].blocks
    assert "RK-core Table 2" in table.text
    assert "| 61.5 " in table.text
    sent = grid._to_model().model_dump_json(by_alias=True)
    assert [cell_key(job.settings()) in sent for job in jobs] == [True, False]


def test_none_leaves_no_trace(command, results):
    assert command("selector=random", "task=select")[0] == 0
    assert [path.name for path in results.iterdir()] == ["records"]


@pytest.fixture
def requested(hydra, monkeypatch):
    """Gives the settings that a job passes to a stand-in for W&B, or None if it starts no run."""

    def call(tracking):
        monkeypatch.setattr(wandb, "init", init := mock.Mock())
        with tracked(composed([f"tracking={tracking}"]), "job", {}) as tracker:
            tracker.epoch({"epoch": 1})
        if not init.called:
            return None
        assert "mode" not in init.call_args.kwargs
        settings = init.call_args.kwargs["settings"]
        return {name: getattr(settings, name) for name in settings.model_fields_set}

    return call


@pytest.mark.parametrize("tracking", ["offline", "online"])
@pytest.mark.parametrize("variable", ["WANDB_MODE=disabled", "WANDB_DISABLED=True"])
def test_a_disabled_client_leaves_no_trace(
    requested, monkeypatch, results, caplog, tracking, variable
):
    monkeypatch.setenv(*variable.split("="))
    assert requested(tracking) is None
    assert not results.exists()
    assert not caplog.records


@pytest.mark.parametrize(
    ("tracking", "mode"),
    [("online", "offline"), ("online", "dryrun"), ("online", "ofline"), ("offline", "online")],
)
def test_a_run_is_offline_unless_both_sides_say_online(requested, monkeypatch, tracking, mode):
    monkeypatch.setenv("WANDB_MODE", mode)
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "true")
    settings = requested(tracking)
    assert (settings["mode"], settings["x_disable_stats"]) == ("offline", True)
    assert os.environ["WANDB_ERROR_REPORTING"] == "false"


def test_an_online_run_overrides_nothing_that_the_user_switched_off(requested):
    assert requested("online") == {"console": "off"}


@pytest.mark.parametrize("folder", ["wandb", ".wandb", "moved/wandb", "client/CONFIG_DIR"])
def test_the_mode_in_a_settings_file_is_followed(requested, monkeypatch, folder):
    monkeypatch.setenv("WANDB_DIR", "moved")
    Path(folder).mkdir(parents=True)
    Path(folder, "settings").write_text("[default]\nmode = offline\n")  # as `wandb offline` does
    assert requested("online")["mode"] == "offline"
    Path(folder, "settings").write_text("[default]\nmode = disabled\n")
    assert requested("offline") is None
    monkeypatch.setenv("WANDB_MODE", "offline")  # in W&B, the environment comes before the files
    assert requested("offline")["mode"] == "offline"


def test_each_job_has_its_own_run_whatever_the_environment_names(hydra, monkeypatch):
    named = {"RUN_ID": "one", "NAME": "one", "RESUME": "must", "FORK_FROM": "one?_step=1"}
    for name, value in (named | {"RESUME_FROM": "one?_step=1"}).items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    config = composed(["tracking=offline"])
    with tracked(config, "first", {}) as first, tracked(config, "second", {}) as second:
        runs = first._run, second._run
        assert len({"one", *(run.id for run in runs)}) == 3
        assert [run.name for run in runs] == ["first", "second"]
        assert not any(run.settings.resume or run.settings.fork_from for run in runs)
        assert all(run.offline for run in runs)
