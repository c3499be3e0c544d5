"""Hydra's grid sweeper, with every job checked and the time estimated before the first starts."""

from collections.abc import Sequence
from dataclasses import replace

from hydra._internal.core_plugins import basic_sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from hydra_plugins.coreness_sweeps import in_process


class CheckingSweeper(basic_sweeper.BasicSweeper):
    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        super().setup(hydra_context=hydra_context, task_function=task_function, config=config)
        self._loader, self._sweep, self._chosen = hydra_context.config_loader, config, self.launcher
        self._here = in_process.InProcessLauncher()
        self._here.setup(hydra_context=hydra_context, task_function=task_function, config=config)

    def validate_batch_is_legal(self, batch: Sequence[Sequence[str]]) -> None:
        """Also decides who runs the batch: no worker is started if there is nothing to train."""
        from coreness.commands.jobs import workspace
        from coreness.experiments.composition import sweep_jobs
        from coreness.experiments.preflight import check_sweep
        from coreness.experiments.settings import ON_RECORDS

        jobs = sweep_jobs(self._loader, self._sweep, batch)
        runs = [job for job in jobs if job.task not in ON_RECORDS]
        launcher = self._sweep.hydra.runtime.choices["hydra/launcher"]
        if any(job.task == "compare" for job in jobs):
            done = False  # each of these is itself a sweep, and is checked when it starts
        elif any(job.task == "label" for job in jobs):
            workspace().data(runs[0])  # so that a wrong path is reported once
            done = False
        else:
            done = not runs or check_sweep(runs, workspace(), here="slurm" not in launcher)
        self._here.jobs = [replace(job, side_by_side=1) for job in jobs] if done else jobs
        self.launcher = self._here if done or launcher == "in_process" else self._chosen
