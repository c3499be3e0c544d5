"""Embedding in several processes or on a Slurm cluster. The parts meet in the cache."""

import logging
import math
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, wait
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from coreness.embedding.base import Embedder
from coreness.embedding.embedders import Int8Embedder
from coreness.embedding.stored import embed_part, unembedded
from coreness.foundation.checks import check_choice, check_whole
from coreness.foundation.hardware import core_count
from coreness.foundation.progress import progress, start_logging
from coreness.foundation.slurm import require_slurm, run_array
from coreness.foundation.workers import new_worker, stop_requests, usable_gpus
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache

log = logging.getLogger(__name__)

_IMAGES_PER_TASK, _MOST_TASKS = 20_000, 100
_COUNT_EVERY = 50
"""Of the waits for the workers, which last 0.2 seconds each."""


@dataclass(frozen=True)
class Launch:
    launcher: str
    jobs: int | None
    slurm: dict[str, Any]

    @classmethod
    def of(
        cls, launcher: str | None, jobs: int | None, slurm: Mapping[str, Any] | Iterable[str]
    ) -> Launch | None:
        """From the commands' options. It is None if this process is to embed."""
        launcher = launcher or ("slurm" if slurm else None if jobs is None else "local")
        if launcher is None:
            return None
        check_choice("launcher", launcher, ("local", "slurm"))
        if jobs is not None:
            check_whole("jobs", jobs, 1)
        settings = dict(slurm if isinstance(slurm, Mapping) else map(_setting, slurm))
        if launcher == "slurm":
            require_slurm()
        elif settings:
            raise ValueError("settings for Slurm go with the launcher slurm")
        return cls(launcher, jobs, settings)

    def fill(self, embedder: Embedder, images: ImageFiles, cache: Cache, device: str) -> None:
        """Have the features that the cache lacks put there."""
        new = unembedded(embedder, images, cache)
        if not (count := len(new.rows)):
            return
        _check_sendable(new)
        # This downloads the model once, and here, since a cluster's nodes may have no internet.
        list(embedder.features(new.take(np.arange(1)), "cpu"))
        device = "cpu" if isinstance(embedder, Int8Embedder) else device
        cache = Cache(cache.root.absolute())
        if self.launcher == "slurm":
            devices = [device] * min(math.ceil(count / _IMAGES_PER_TASK), _MOST_TASKS)
        else:
            devices = usable_gpus(device) or [device] * core_count()
        # Each part is a run of rows, since a compressed archive reads only forwards.
        runs = np.array_split(np.arange(count), min(self.jobs or len(devices), count))
        parts = [
            _Part(embedder, new.take(run), cache, devices[number % len(devices)])
            for number, run in enumerate(runs)
        ]
        log.info("Embedding %s images in %d parts", f"{count:,}", len(parts))
        if self.launcher == "slurm":
            _on_slurm(parts, self.slurm)
        else:
            _in_workers(parts, new)
        if left := len(unembedded(embedder, new, cache).rows):
            raise ValueError(
                f"the features of {left:,} images did not reach {cache.root}; every node must "
                "share that folder (CORENESS_CACHE) and this installation of coreness"
            )


@dataclass(frozen=True)
class _Part:
    embedder: Embedder
    images: ImageFiles
    cache: Cache
    device: str

    def __call__(self, level: int) -> None:
        start_logging(level)
        name = f"part-{self.images.digests[0]:x}"
        embed_part(self.embedder, self.images, self.cache, self.device, name)


class _Task:
    def __call__(self, part: _Part) -> None:
        part(logging.INFO)

    def checkpoint(self, part: _Part) -> object:
        """submitit calls this to queue a task again when it is pre-empted or out of time."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, part)


def _in_workers(parts: list[_Part], new: ImageFiles) -> None:
    pools, total = [new_worker(len(parts)) for _ in parts], len(new.rows)
    with stop_requests() as stop, progress("features", total, "image") as bar:
        running: Any = [
            pool.submit(part, logging.WARNING) for pool, part in zip(pools, parts, strict=True)
        ]
        try:
            waits = 0
            while running and not stop:
                done, running = wait(running, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not (waits := waits + 1) % _COUNT_EVERY:
                    left = unembedded(parts[0].embedder, new, parts[0].cache)
                    bar.update(total - len(left.rows) - bar.n)
        except BrokenExecutor:
            raise ValueError(
                "a worker died. If memory ran out, lower --jobs. What was embedded is kept"
            ) from None
        finally:
            for pool in pools:
                pool.shutdown(kill_workers=bool(running))


def _on_slurm(parts: list[_Part], given: dict[str, Any]) -> None:
    import yaml

    sweeps = yaml.safe_load(files("coreness.conf").joinpath("launcher/slurm.yaml").read_bytes())
    settings = sweeps["hydra"]["launcher"] | {
        "_target_": None,
        "gpus_per_node": None if parts[0].device == "cpu" else 1,
        "submitit_folder": parts[0].cache.root / "slurm/%j",
    }
    tasks = run_array(settings | given, _Task(), parts)
    if failed := [task for task in tasks if task.exception()]:
        raise ValueError(
            f"{len(failed)} of {len(tasks)} Slurm tasks failed; see {failed[0].paths.stderr}. "
            "What was embedded is kept, and the same command does the rest"
        )


def _setting(text: str) -> tuple[str, int | str]:
    key, sign, value = text.partition("=")
    if not sign:
        raise ValueError(f"a setting for Slurm has the form partition=gpu; got {text!r}")
    return key, int(value) if value.isdecimal() else value


def _check_sendable(images: ImageFiles) -> None:
    import cloudpickle  # type: ignore[import-untyped]

    try:
        cloudpickle.dumps(images.picture)
    except Exception as error:  # a user's dataset may fail in any way
        raise ValueError(
            f"the source can't be sent to another process ({error}); embed it without a launcher"
        ) from None
