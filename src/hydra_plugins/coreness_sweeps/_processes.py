"""What the launchers that run jobs in other processes have in common.

The underscore keeps Hydra's search for plug-ins from running this module a second time.
"""

import logging
import os
import pickle
from collections.abc import Sequence

from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, filter_overrides, run_job, setup_globals
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

log = logging.getLogger("coreness.launcher")

# A cluster may be set up to give its tasks none of the submitter's environment.
_SENT_VARIABLES = ("CORENESS_", "WANDB_MODE", "WANDB_DISABLED")


class ProcessLauncher(Launcher):
    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.context, self.task, self.config = hydra_context, task_function, config


class PackedSweep:
    """All that another process needs to run any job of the sweep."""

    def __init__(self, launcher: ProcessLauncher) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        self._environment = {k: v for k, v in os.environ.items() if k.startswith(_SENT_VARIABLES)}
        # Kept as bytes, since the classes of plug-ins can be unpickled only once those are loaded.
        self._sweep = cloudpickle.dumps(
            (launcher.context, launcher.task, launcher.config, Singleton.get_state())
        )

    def __call__(self, overrides: Sequence[str], number: int, gpu: str | None = None) -> JobReturn:
        """Run one job, on `gpu` unless the job names a device of its own."""
        from coreness.foundation.plugins import load_plugins

        os.environ.update(self._environment)
        load_plugins()
        context, task, sweep, state = pickle.loads(self._sweep)
        Singleton.set_state(state)
        setup_globals()
        config = context.config_loader.load_sweep_config(sweep, list(overrides))
        config.hydra.job.id, config.hydra.job.num = str(number), number
        if gpu and config.device in ("auto", "cuda"):
            config.device = gpu
        return run_job(task, config, "hydra.sweep.dir", "hydra.sweep.subdir", context)

    def checkpoint(self, *arguments: object) -> object:
        """submitit calls this to queue a task again when it is pre-empted or out of time."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)


def failed(overrides: Sequence[str], cause: str) -> JobReturn:
    """Log that a job failed, and give the result that tells the sweeper so."""
    from coreness.commands.jobs import JobFailedError

    log.error("error: the job with %s failed: %s", " ".join(filter_overrides(overrides)), cause)
    return JobReturn(overrides, status=JobStatus.FAILED, _return_value=JobFailedError())
