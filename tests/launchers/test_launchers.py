"""Both launchers, on a small program. Slurm's commands are stand-in scripts."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from coreness.foundation import workers
from hydra_plugins.coreness_sweeps.local import LocalLauncher

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and shell scripts")

PLUGIN = """
from dataclasses import dataclass
from hydra.core.config_store import ConfigStore

@dataclass
class Part:
    size: int = 7

ConfigStore.instance().store("own", Part, group="part")
"""

# Runs three tasks when first asked for their state, and the last one again. They get none of the
# submitter's environment, as on a cluster with SBATCH_EXPORT=NONE.
RUNNING_SACCT = """
[ -e kill.started ] || for task in 0 1 2 2; do
  /usr/bin/env -i PATH="$PATH" SLURM_JOB_ID=4$task SLURM_ARRAY_JOB_ID=42 \\
    SLURM_ARRAY_TASK_ID=$task /bin/bash submitted \\
    > "sweeps/.submitit/42_$task/42_${task}_0_log.err" 2>&1
done 2> /dev/null
echo 'JobID|State|NodeList'; echo '42_0|OUT_OF_MEMORY|node'
"""


def stand_in(name, script):
    path = Path("bin", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def slurm():
    """The only programs on the PATH, so that a real Slurm is never reached."""
    stand_in("sbatch", "echo Submitted batch job 42")
    stand_in("srun", 'while [ "$2" != -u ]; do shift; done; exec "$@"')
    stand_in("sacct", "echo 'JobID|State|NodeList'; echo '42_[0-9]|PENDING|'")
    stand_in("scancel", 'echo "$@" >> cancelled')
    return {"PATH": str(Path("bin").resolve())}


@pytest.fixture
def start():
    Path("plugins").mkdir()
    Path("plugins/json.py").write_text(PLUGIN)  # a name that a worker cannot simply import
    started = []

    def call(*arguments, **variables):
        program = [sys.executable, Path(__file__).with_name("small_sweep.py"), *arguments]
        environment = os.environ | {"CORENESS_PLUGINS": "plugins/json.py"} | variables
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        started.append(subprocess.Popen(program, env=environment, **options))
        return started[-1]

    yield call
    for sweep in started:
        if sweep.poll() is None:
            os.killpg(sweep.pid, signal.SIGKILL)


def finish(sweep):
    lines = sweep.communicate(timeout=120)[1].splitlines()
    assert not any("Traceback" in line or "Warning" in line for line in lines), lines
    return sweep.returncode, lines


def seen(act):
    for _ in range(2400):
        if (path := Path(f"{act}.started")).exists():
            return json.loads(path.read_text())
        time.sleep(0.05)
    raise TimeoutError(act)


def done():
    return sorted(path.stem for path in Path().glob("*.done"))


def test_a_killed_worker_costs_only_its_own_job(start):
    # One worker is in the middle of `wait` until the other has died and its successor is at `last`.
    sweep = start(
        "launcher=local", "act=wait,kill,raise,last", "device=auto", OMP_NUM_THREADS="999"
    )
    code, lines = finish(sweep)
    assert (code, done()) == (1, ["last", "wait"])
    assert "act=kill device=auto failed: its worker was killed" in lines[0]
    assert lines[-1] == "JobFailedError: "
    assert seen("raise")["pid"] == seen("last")["pid"] != seen("kill")["pid"]
    assert seen("last")["threads"] == str(max(1, workers.core_count() // 2))
    assert seen("last")["part"] == 7
    assert [seen(act)["device"] for act in ("wait", "kill", "last")] == ["gpu0", "gpu1", "gpu1"]


@pytest.mark.parametrize(
    ("send", "number", "ending"),
    [
        ("killpg", signal.SIGINT, (1, ["KeyboardInterrupt: "])),
        ("kill", signal.SIGTERM, (143, [])),
    ],
)
def test_a_stopped_local_sweep_leaves_no_worker(start, send, number, ending):
    sweep = start("launcher=local", "act=wait,last", "hydra.launcher.n_jobs=1")
    worker = seen("wait")["pid"]
    getattr(os, send)(sweep.pid, number)
    assert finish(sweep) == ending
    assert not done()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_workers_and_their_threads_stay_within_the_cores_allowed(monkeypatch):
    for module in ("coreness.foundation.workers", "coreness.foundation.hardware"):
        monkeypatch.setattr(f"{module}.core_count", lambda: 6)
    for name in workers.thread_limits(1):
        monkeypatch.delenv(name, raising=False)
    assert workers.worker_count("cpu") == 6
    assert [LocalLauncher(n).workers for n in (3, -1, -2, -9)] == [3, 6, 5, 1]
    with pytest.raises(ValueError, match="n_jobs must be"):
        LocalLauncher(0).setup()
    assert [set(workers.thread_limits(n).values()) for n in (1, 2, 4, 9)] == [*map(set, "6311")]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    limits = workers.thread_limits(2)
    assert (limits["OMP_NUM_THREADS"], limits["NUMBA_NUM_THREADS"]) == ("2", "3")


def test_only_gpus_that_work_get_a_worker(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 3)
    failures = {"cuda:1": "no kernel image"}
    monkeypatch.setattr("coreness.foundation.devices._trial_failure", failures.get)
    assert workers.usable_gpus("auto") == workers.usable_gpus("cuda") == ["cuda:0", "cuda:2"]
    assert [workers.worker_count(device) for device in ("auto", "cuda:2", "mps")] == [2, 1, 1]
    failures |= {"cuda:0": "no kernel image", "cuda:2": "no kernel image"}
    assert workers.usable_gpus("auto") == workers.usable_gpus("cpu") == []


def test_slurm_requeues_a_preempted_task_and_names_each_one_that_failed(start, slurm):
    stand_in("sbatch", '/bin/cp "$1" submitted; echo Submitted batch job 42')
    stand_in("sacct", RUNNING_SACCT)
    stand_in("scontrol", 'echo "$@" >> controlled')
    grid = "act=kill,raise,preempt", "hydra.launcher.partition=big"
    code, lines = finish(start("launcher=slurm", *grid, **slurm))
    assert (code, done()) == (1, ["preempt"])
    assert sum(line.startswith("error: ") for line in lines) == 2
    assert Path("controlled").read_text() == "requeue 42_2\n"
    assert "act=kill failed: Slurm task 42_0 ended as OUT_OF_MEMORY" in lines[1]
    assert "act=raise failed: Slurm task 42_1 logged an error" in lines[2]
    assert Path(lines[2].partition(". See ")[2]).is_file()
    assert seen("preempt")["part"] == 7
    asked = {line.removeprefix("#SBATCH --") for line in Path("submitted").read_text().splitlines()}
    assert asked >= {"partition=big", "cpus-per-task=4", "mem=16GB", "time=240", "requeue"}
    assert "array=0-2%3" in asked
    assert not Path("cancelled").exists()


@pytest.mark.parametrize(
    ("sbatch", "message"),
    [
        (None, "launcher=slurm needs Slurm's sbatch"),
        (
            "printf 'sbatch: error: %s\\n' 'invalid partition: x' 'Submission failed' >&2; exit 1",
            "Slurm refused the jobs: invalid partition: x; Submission failed",
        ),
        ("echo Closed for repairs", "Closed for repairs"),
    ],
)
def test_a_failed_submission_is_one_line(start, slurm, sbatch, message):
    stand_in("sbatch", sbatch)
    if sbatch is None:
        Path("bin/sbatch").unlink()
    code, (line,) = finish(start("launcher=slurm", "act=wait,last", **slurm))
    assert code == 1
    assert line.startswith("ValueError: ")
    assert message in line


def test_ctrl_c_cancels_the_array(start, slurm):
    sweep = start("launcher=slurm", "act=wait,last", **slurm)
    assert sweep.stderr.readline().startswith("Submitted Slurm job 42")
    sweep.send_signal(signal.SIGINT)
    assert finish(sweep) == (1, ["Cancelled Slurm job 42", "KeyboardInterrupt: "])
    assert Path("cancelled").read_text() == "42\n"


def test_sigterm_during_submission_cancels_too_and_says_if_it_could_not(start, slurm):
    stand_in("sbatch", "kill -TERM $PPID; echo Submitted batch job 42")
    stand_in("scancel", 'echo "$@" >> cancelled; exit 1')
    code, lines = finish(start("launcher=slurm", **slurm))
    assert (code, Path("cancelled").read_text()) == (143, "42\n")
    assert lines[-1].endswith("still running. Stop it with: scancel 42")
