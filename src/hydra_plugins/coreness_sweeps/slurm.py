"""`launcher=slurm`: the jobs of a sweep as a Slurm job array, submitted by submitit."""

from collections.abc import Sequence
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from omegaconf import OmegaConf

from hydra_plugins.coreness_sweeps._processes import (
    PackedSweep,
    ProcessLauncher,
    failed,
)


class SlurmLauncher(ProcessLauncher):
    """Takes the settings of Hydra's submitit launcher, which itself never cancels its jobs."""

    def __init__(self, **settings: Any) -> None:
        self.settings: Any = OmegaConf.to_container(OmegaConf.create(settings), resolve=True)

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        if not job_overrides:
            return []
        from coreness.foundation.slurm import run_array

        numbers = range(initial_job_idx, initial_job_idx + len(job_overrides))
        tasks = run_array(self.settings, PackedSweep(self), map(list, job_overrides), numbers)
        return [_result(*pair) for pair in zip(tasks, job_overrides, strict=True)]


def _result(task: Any, overrides: Sequence[str]) -> JobReturn:
    if task.exception():
        cause = f"Slurm task {task.job_id} ended as {task.state}, with no result"
    elif (result := task.results()[0]).status == JobStatus.COMPLETED:
        return result
    else:
        cause = f"Slurm task {task.job_id} logged an error"
    return failed(overrides, f"{cause}. See {task.task(0).paths.stderr}")
