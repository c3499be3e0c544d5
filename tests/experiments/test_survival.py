"""Runs that are killed, run out of disk, or share a machine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from coreness.experiments.records import Records
from coreness.foundation import workers


@pytest.mark.skipif(sys.platform != "linux", reason="forks after importing torch")
def test_a_run_that_is_killed_or_fills_the_disk_goes_on_to_the_same_result(tmp_path):
    program = [sys.executable, Path(__file__).with_name("killed_runs.py"), tmp_path]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(program, capture_output=True, text=True, env=os.environ | threads)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    kinds = {"proxy", "training", "checkpoints", "proxies", "features", "record", "disk"}
    assert {name.split()[0] for name in report} == kinds
    for name, (last, same) in report.items():
        assert same, name
        if name.startswith("disk"):
            assert last.startswith("OSError: ")
            assert f"File too large: '{tmp_path}" in last
        else:
            assert last == name.split()[0]


KILLED_SELECTOR = """
import os
from dataclasses import dataclass
from coreness.selectors.cover import Cover

@dataclass(frozen=True)
class Killed(Cover, name="killed"):
    def select(self, signals, fraction, seed):
        if seed == 1:
            os.kill(os.getpid(), 9)
        return super().select(signals, fraction, seed)
"""


def test_local_workers_share_one_proxy_and_a_failure_stops_no_other(results):
    Path("own.py").write_text(KILLED_SELECTOR)
    grid = "selector=killed", "fraction=0.02", "recipe.lr=0.1,1e9", "seed=0,1"
    grid += ("hydra.launcher.n_jobs=2",)
    quick = "tracking=none", "device=cpu", "recipe.epochs=2", "proxy.recipe.epochs=1"
    program = [Path(sys.executable).with_name("coreness"), "launcher=local", *grid, *quick]
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    environment["CORENESS_PLUGINS"] = "own.py"  # never in this process, which it would kill
    done = subprocess.run(program, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr.count("Training the proxy")) == (1, 1), done.stderr
    assert "Traceback" not in done.stderr
    records = Records(results).all
    assert sorted(record.status for record in records) == ["diverged", "trained"]
    assert done.stderr.count("its worker was killed") == 2
    assert done.stderr.endswith("The others are recorded.\n")
    assert {record.hardware.threads for record in records} <= {
        *range(1, workers.core_count() // 2 + 1),
        1,
    }


def test_records_from_two_machines_merge_by_copying(command, results):
    job = "selector=random", "fraction=0.02"
    command(*job, "seed=0")
    command(*job, "seed=1", "roots.results=elsewhere", "roots.cache=other")
    shutil.copytree("elsewhere", results, dirs_exist_ok=True)
    assert "2 are already recorded" in command("-m", *job, "seed=0,1")[2]
    assert "of 2 seeds" in command("task=report")[1]
