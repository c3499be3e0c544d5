"""Embedding in other processes. Slurm's commands are stand-in scripts."""

import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from coreness.curation.intake import Intake
from coreness.embedding.base import Embedder
from coreness.embedding.fan_out import Launch
from coreness.embedding.stored import embed, unembedded
from coreness.sources.image_files import ImageFiles

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses shell scripts")

# The tasks in the file `tasks` run when their state is asked for, with an empty environment.
SCRIPTS = {
    "sbatch": '/bin/cp "$1" submitted; echo Submitted batch job 42',
    "srun": 'while [ "$2" != -u ]; do shift; done; exec "$@"',
    "sacct": """for task in $(< tasks); do
  /usr/bin/env -i PATH="$PATH" SLURM_JOB_ID=4$task SLURM_ARRAY_JOB_ID=42 \\
    SLURM_ARRAY_TASK_ID=$task /bin/bash submitted
done &> tasks.log; : > tasks
echo 'JobID|State|NodeList'; echo '42_0|COMPLETED|node'; echo '42_1|NODE_FAIL|node'""",
}


@pytest.fixture
def embedder():
    class MeanColour(Embedder):  # a local class is sent whole, so a worker needn't import this file
        def identity(self):
            return {"name": "mean colour"}

        def features(self, images, device):
            with Path("calls").open("a") as calls:
                print(images.shape[0], file=calls)
            yield images[np.arange(images.shape[0])].mean(axis=(1, 2))

    return MeanColour()


def calls():
    return sorted(map(int, Path("calls").read_text().split()))


def test_workers_embed_what_the_cache_lacks_once(photos, embedder):
    intake = Intake.of(photos, jobs=2)
    images, cache = intake.samples().images, intake.cache
    embed(embedder, images.take(np.arange(5)), cache, "cpu")
    for _ in range(2):
        intake.launch.fill(embedder, images + images, cache, "cpu")
    found = embed(embedder, images, cache, "cpu")
    assert_array_equal(found, images[np.arange(42)].mean(axis=(1, 2)))
    assert calls() == [1, 5, 18, 19]  # one image tries the model before any worker starts


def test_a_failed_slurm_task_is_named_and_the_others_work_is_kept(photos, embedder, monkeypatch):
    for name, script in SCRIPTS.items():
        Path(name).write_text(f"#!/bin/bash\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))  # so that a real Slurm is never reached
    monkeypatch.setenv("CORENESS_CACHE", "cache")
    monkeypatch.setattr("submitit.core.core.Job._results_timeout_s", 0)
    Path("tasks").write_text("0")
    intake = Intake.of(photos, jobs=2, slurm=["partition=long", "mem_gb=3"])
    images = intake.samples().images
    with pytest.raises(ValueError, match=r"1 of 2 Slurm tasks failed; see .*42_1_0_log\.err"):
        intake.launch.fill(embedder, images, intake.cache, "auto")
    assert_array_equal(unembedded(embedder, images, intake.cache).rows, np.arange(21, 42))
    script = Path("submitted").read_text()
    for line in ("partition=long", "mem=3GB", "gpus-per-node=1", "requeue"):
        assert f"#SBATCH --{line}" in script
    with pytest.raises(ValueError, match="Slurm setting is wrong"):
        Launch.of("slurm", 1, ["partion=long"]).fill(embedder, images, intake.cache, "cpu")


def test_what_cannot_be_launched_is_refused_at_once(embedder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for given, message in (
        (("slurm", None, ()), "needs Slurm's sbatch"),
        (("local", 0, ()), "jobs must be"),
        (("local", 2, ["account=a"]), "go with the launcher slurm"),
        ((None, None, ["account"]), "has the form"),
    ):
        with pytest.raises(ValueError, match=message):
            Launch.of(*given)
    lock = threading.Lock()
    images = ImageFiles(np.arange(1), np.ones(1, np.uint64), 8, lambda *_: lock)
    with pytest.raises(ValueError, match="can't be sent to another process"):
        Launch.of("local", 1, ()).fill(embedder, images, Intake.of("x").cache, "cpu")
