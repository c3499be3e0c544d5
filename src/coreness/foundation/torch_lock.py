"""Several runs in one process, each in a thread, with a lock that lets one at a time use PyTorch.

One small network leaves most of a large GPU idle, so several are trained at once. PyTorch's random
generators and its graph capture belong to the whole process. A run therefore holds the lock at all
times, except while it waits for the GPU or the disk.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

TORCH_LOCK = threading.RLock()
_interrupted = threading.Event()


@contextmanager
def holding_torch_lock() -> Iterator[None]:
    """Hold the lock for the block. After an interrupt, raise instead of beginning the work."""
    with TORCH_LOCK:
        stop_if_interrupted()
        yield


@contextmanager
def releasing_torch_lock() -> Iterator[None]:
    """Release the lock for the block. A caller that has acquired it twice still holds it."""
    TORCH_LOCK.release()
    try:
        yield
    finally:
        TORCH_LOCK.acquire()
    stop_if_interrupted()


def stop_if_interrupted() -> None:
    if _interrupted.is_set():
        raise KeyboardInterrupt


def side_by_side[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], count: int
) -> list[Result]:
    """Do the jobs, `count` at a time. If one raises, the others stop when they next wait."""
    if min(count, len(jobs)) <= 1:
        return [work(job) for job in jobs]
    pool = ThreadPoolExecutor(count)
    try:
        futures = [pool.submit(work, job) for job in jobs]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        _interrupted.set()
        pool.shutdown(cancel_futures=True)
        _interrupted.clear()
