"""Arrays on disk, keyed by everything that shapes them, including the revision of the code."""

import io
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from coreness.foundation.arrays import Arrays
from coreness.foundation.home import replace_unwritable_cache
from coreness.foundation.torch_lock import stop_if_interrupted
from coreness.storage.files import atomic_write
from coreness.storage.keys import digest

log = logging.getLogger(__name__)


_PATIENCE = 2.0


@dataclass(frozen=True)
class Cache:
    root: Path

    def path(self, kind: str, settings: dict[str, Any], suffix: str) -> Path:
        return self.root / kind / f"{digest(settings)}{suffix}"

    @contextmanager
    def lock(self, path: Path) -> Iterator[None]:
        """Held while an entry is made. The system releases it if the holder dies."""
        from filelock import FileLock, Timeout

        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock"))
        for tries in count():
            with suppress(Timeout):
                held = lock.acquire(_PATIENCE)
                break
            stop_if_interrupted()
            if not tries:
                log.info("Waiting for another run, which is working on %s", path)
        with held:
            yield

    def get(
        self,
        kind: str,
        settings: dict[str, Any],
        compute: Callable[[], Arrays],
        enough: Callable[[Arrays], bool] = lambda _: True,
    ) -> Arrays:
        """The stored arrays, computed first if they are absent, damaged or not `enough`."""
        path = self.path(kind, settings, ".npz")
        with self.lock(path):
            arrays = read_entry(path)
            if arrays is None or not enough(arrays):
                arrays = compute()
                with atomic_write(path, lock=path.name) as file:
                    np.savez(file, allow_pickle=False, **arrays)
        return arrays


def default_cache() -> Cache:
    replace_unwritable_cache()
    return Cache(Path(os.environ.get("CORENESS_CACHE") or "~/.cache/coreness").expanduser())


def read_entry(path: Path, *names: str) -> Arrays | None:
    """The named arrays, or all of them. Absence, damage and errors are as in `read_checked`."""

    def parse(file: BinaryIO) -> Arrays:
        with np.load(file) as archive:  # the zip format checks each array's CRC
            return {name: archive[name] for name in names or archive}

    return read_checked(path, parse)


def read_checked[T](path: Path, parse: Callable[[BinaryIO], T]) -> T | None:
    """What `parse` makes of the file, or None if the file is absent or its content is damaged.

    If the file can't be read on a second try either, the OSError is raised, since the content may
    well be whole. The type of an error doesn't tell the two apart: zipfile reports some failed
    reads as damage, and some damage as a failed seek. So only bytes in memory are judged.
    """
    with suppress(Exception), path.open("rb") as file:
        return parse(file)
    try:
        content = io.BytesIO(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        error.filename = str(path)  # a failed read names no file
        raise
    try:
        return parse(content)
    except MemoryError:
        raise
    except Exception:  # a damaged zip file fails in a dozen ways
        log.warning("Cache entry %s is damaged; computing it again", path)
        return None
