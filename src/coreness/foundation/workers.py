"""Worker processes on one machine, which share its cores and its GPUs."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from coreness.foundation.hardware import core_count

_IDLE_SECONDS = 60  # so that a worker ends by itself if the process that started it was killed
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def usable_gpus(device: str) -> list[str]:
    """The GPUs on which a job with this `device` setting may run, and can."""
    if device not in ("auto", "cuda"):
        return [] if device == "cpu" else [device]
    import torch

    from coreness.foundation.devices import require

    usable = []
    for name in [f"cuda:{i}" for i in range(torch.cuda.device_count())] or ["mps"]:
        with suppress(ValueError):
            require(name)
            usable.append(name)
    return usable


def worker_count(device: str) -> int:
    return len(usable_gpus(device)) or core_count()


def thread_limits(workers: int) -> dict[str, str]:
    """Variables that hold a worker to its share of the cores, unless the user has set fewer."""
    share, limits = max(1, core_count() // workers), {}
    for name in _THREAD_VARIABLES:
        given = os.environ.get(name, "")
        limits[name] = given if given.isdecimal() and 0 < int(given) < share else str(share)
    return limits


def new_worker(workers: int) -> Any:
    """One of so many. It is a pool of its own, since a pool that loses a process fails whole."""
    from joblib.externals.loky import ProcessPoolExecutor

    limits = thread_limits(workers)
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=limits, initializer=_start_worker)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the first process ends the workers
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its usual lock is a semaphore, which a killed worker leaks


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, and stop the program only once the block has ended.

    An exception between starting a job and noting it would leave that job running.
    """
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if signal.SIGINT in received:
            raise KeyboardInterrupt
        if received:
            raise SystemExit(128 + signal.SIGTERM)
