"""Running a function as a Slurm job array, through submitit."""

import io
import logging
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr
from typing import Any

from coreness.foundation.workers import stop_requests

log = logging.getLogger(__name__)


def run_array(
    settings: dict[str, Any], function: Callable[..., Any], *arguments: Iterable[Any]
) -> list[Any]:
    """submitit's jobs, one for each call that `map` would make, once all have ended.

    The settings are those of Hydra's submitit launcher. An interrupt cancels the array.
    """
    with stop_requests() as stop:
        tasks = unfinished = _submit(settings, function, arguments)
        array = tasks[0].job_id.partition("_")[0]
        try:
            folder = tasks[0].paths.folder.parent
            log.info("Submitted Slurm job %s, whose logs are under %s", array, folder)
            while (unfinished := [t for t in unfinished if not t.done()]) and not stop:
                time.sleep(1)
        finally:
            if unfinished:
                _cancel(array)
    return tasks


def require_slurm() -> None:
    for program in ("sbatch", "srun"):
        if not shutil.which(program):
            raise ValueError(
                f"launcher=slurm needs Slurm's {program}, which is not on the PATH. "
                "Run the command on a cluster's login node, or use launcher=local"
            )


def _submit(
    given: dict[str, Any], function: Callable[..., Any], arguments: Iterable[Iterable[Any]]
) -> list[Any]:
    from submitit import AutoExecutor
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    require_slurm()
    settings = {f"slurm_{k}": v for k, v in given.items() if v is not None}
    executor = AutoExecutor(
        settings.pop("slurm_submitit_folder"),
        cluster="slurm",
        slurm_max_num_timeout=settings.pop("slurm_max_num_timeout"),
    )
    try:
        executor.update_parameters(**settings)
    except (NameError, AssertionError) as error:  # how submitit refuses a name or a type
        raise ValueError(f"a Slurm setting is wrong: {error}") from None
    try:
        with redirect_stderr(io.StringIO()):  # submitit prints the error that it then raises
            return executor.map_array(function, *arguments)
    except (FailedJobError, FailedSubmissionError) as error:
        cause = "; ".join(str(error).splitlines()).replace("sbatch: error: ", "")
        raise ValueError(f"Slurm refused the jobs: {cause or 'sbatch gave no cause'}") from None


def _cancel(array: str) -> None:
    # In a session of its own, so that a second Ctrl-C does not stop the cancelling.
    scancel = ["scancel", array]
    if shutil.which("scancel") and subprocess.call(scancel, start_new_session=True) == 0:
        log.warning("Cancelled Slurm job %s", array)
    else:
        log.error("error: Slurm job %s is still running. Stop it with: scancel %s", array, array)
