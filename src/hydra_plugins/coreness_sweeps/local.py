"""`launcher=local`: the jobs of a sweep in several worker processes on this machine."""

import re
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from typing import Any

from hydra.core.utils import JobReturn

from hydra_plugins.coreness_sweeps._processes import (
    PackedSweep,
    ProcessLauncher,
    failed,
)


@dataclass
class LocalSettings:
    _target_: str = f"{__name__}.LocalLauncher"
    n_jobs: int = -1
    """The number of workers. -1 is one for each core, -2 one fewer, and so on."""


class LocalLauncher(ProcessLauncher):
    def __init__(self, n_jobs: int) -> None:
        from coreness.foundation.hardware import core_count

        self.workers = n_jobs if n_jobs >= 0 else max(1, core_count() + 1 + n_jobs)

    def setup(self, **sweep: Any) -> None:
        if not self.workers:  # Hydra would hide the message of an error raised in __init__
            raise ValueError("hydra.launcher.n_jobs must be at least 1, or -1 for one per core")
        super().setup(**sweep)

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        from coreness.foundation.workers import new_worker, stop_requests, usable_gpus

        gpus = usable_gpus(self.config.device)
        sweep, waiting = PackedSweep(self), deque(range(len(job_overrides)))
        pools: dict[int, Any] = {}
        running: dict[Future[JobReturn], tuple[int, int]] = {}
        ended: dict[int, Future[JobReturn]] = {}

        def start_next(worker: int) -> None:
            job = waiting.popleft()
            gpu = gpus[worker % len(gpus)] if len(gpus) > 1 else None
            call = sweep, list(job_overrides[job]), initial_job_idx + job, gpu
            try:
                future = pools[worker].submit(*call)
            except KeyError, BrokenExecutor:  # the worker has not been started, or has died
                pools[worker] = new_worker(self.workers)
                future = pools[worker].submit(*call)
            running[future] = job, worker

        with stop_requests() as stop:
            try:
                for worker in range(min(self.workers, len(waiting))):
                    start_next(worker)
                while running and not stop:
                    for future in wait(running, 0.2, FIRST_COMPLETED).done:
                        job, worker = running.pop(future)
                        ended[job] = future
                        if waiting and not stop:
                            start_next(worker)
            finally:
                for pool in pools.values():
                    pool.shutdown(kill_workers=bool(running))
        return [_result(ended[job], overrides) for job, overrides in enumerate(job_overrides)]


def _result(future: Future[JobReturn], overrides: Sequence[str]) -> JobReturn:
    if (error := future.exception()) is None:
        return future.result()
    if not isinstance(error, BrokenExecutor):
        return failed(overrides, f"{type(error).__name__}: {error}")
    if "SIGKILL" in str(error):
        cause = "its worker was killed. If memory ran out, lower hydra.launcher.n_jobs"
        return failed(overrides, cause)
    code = re.search(r"\{(.+?)\}", str(error))  # loky gives the exit code only in its message
    return failed(overrides, "its worker died" + (f" of {code[1]}" if code else ""))
