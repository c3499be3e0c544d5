"""The default launcher. Its jobs share the data and the proxy that this process has loaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

if TYPE_CHECKING:
    from coreness.experiments.settings import Config


class InProcessLauncher(Launcher):
    jobs: list[Config] | None = None
    """The next batch, if the sweeper has composed it already."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._loader, self._sweep = hydra_context.config_loader, config

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        from coreness.commands.jobs import JobFailedError, attempt, workspace
        from coreness.experiments.composition import sweep_jobs
        from coreness.experiments.sweep import run_sweep

        jobs = self.jobs or sweep_jobs(self._loader, self._sweep, job_overrides)
        results = []
        for overrides, succeeded in zip(
            job_overrides, run_sweep(jobs, workspace(), attempt), strict=True
        ):
            results.append(JobReturn(overrides=overrides))
            results[-1].status = JobStatus.COMPLETED if succeeded else JobStatus.FAILED
            results[-1].return_value = None if succeeded else JobFailedError()
        return results
