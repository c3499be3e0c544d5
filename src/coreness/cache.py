"""Arrays on disk, keyed by everything that shapes them."""

import logging
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from coreness.algorithms.arrays import Array, Arrays
from coreness.storage import atomic_write, digest

log = logging.getLogger(__name__)

REVISION = 1
"""Part of every key. Raise it when code changes what an entry would hold."""
SHARD_SECONDS = 5.0
"""The most work on rows that a killed process loses."""

_PATIENCE = 2.0


@dataclass(frozen=True)
class Cache:
    root: Path

    def path(self, kind: str, settings: dict[str, Any], suffix: str) -> Path:
        return self.root / kind / f"{digest([REVISION, settings])}{suffix}"

    @contextmanager
    def lock(self, path: Path) -> Iterator[None]:
        """Held while an entry is made. The system releases it if the holder dies."""
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock"))
        try:
            held = lock.acquire(_PATIENCE)
        except Timeout:
            log.info("Waiting for another run, which is working on %s", path)
            held = lock.acquire()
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
            arrays = _read(path) if path.exists() else None
            if arrays is None or not enough(arrays):
                arrays = compute()
                with atomic_write(path) as file:
                    np.savez(file, allow_pickle=False, **arrays)
        return arrays

    def rows(
        self,
        kind: str,
        settings: dict[str, Any],
        keys: Array,
        compute: Callable[[Array], Iterable[Array]],
    ) -> Array:
        """One row per key, each computed once ever.

        `compute(positions)` yields the rows of those positions in `keys`, block by block. They
        are stored as they come, so an interrupted call keeps what it had.
        """
        folder = self.path(kind, settings, "")
        found: Array | None = None
        missing = np.ones(len(keys), bool)
        order = np.argsort(keys, kind="stable")
        ordered = keys[order]

        seen: set[Path] = set()

        def matches(stored: Array) -> tuple[Array, Array]:
            """Pairs of a position in `stored` and one in `keys`, where copies share a key."""
            first = ordered.searchsorted(stored)
            counts = ordered.searchsorted(stored, "right") - first
            sources = np.repeat(np.arange(len(stored)), counts)
            return sources, order[
                np.arange(len(sources)) + (first + counts - counts.cumsum())[sources]
            ]

        def place(stored: Array, values: Array) -> None:
            nonlocal found
            if found is None:
                found = np.empty((len(keys), *values.shape[1:]), values.dtype)
            sources, places = matches(stored)
            found[places], missing[places] = values[sources], False

        def gather() -> None:
            for path in sorted(set(folder.glob("[!.]*.npz")) - seen):
                seen.add(path)
                shard = _read(path, "keys")
                if shard and not missing[matches(shard["keys"])[1]].any():
                    continue
                if shard := shard and _read(path, "keys", "rows"):
                    place(shard["keys"], shard["rows"])
                else:
                    path.unlink(missing_ok=True)

        gather()
        if missing.any():
            with self.lock(folder):
                gather()  # whoever held the lock may have made them
                positions = np.flatnonzero(missing)
                positions = positions[np.sort(np.unique(keys[positions], return_index=True)[1])]
                if len(positions):
                    _store(folder, keys[positions], compute(positions), place)
        assert found is not None and not missing.any()
        return found


def default_cache() -> Cache:
    return Cache(Path(os.environ.get("CORENESS_CACHE") or "~/.cache/coreness").expanduser())


def _store(
    folder: Path, keys: Array, blocks: Iterable[Array], place: Callable[[Array, Array], None]
) -> None:
    pending: list[Array] = []
    done, saved = 0, time.monotonic()

    def flush() -> None:
        nonlocal done, saved
        rows = np.concatenate(pending)
        pending.clear()
        own, done = keys[done : done + len(rows)], done + len(rows)
        with atomic_write(folder / f"{uuid.uuid4().hex}.npz") as file:
            np.savez(file, allow_pickle=False, keys=own, rows=rows)
        place(own, rows)
        saved = time.monotonic()

    try:
        for block in blocks:
            pending.append(block)
            if time.monotonic() - saved >= SHARD_SECONDS:
                flush()
    finally:
        if pending:
            flush()


def _read(path: Path, *names: str) -> Arrays | None:
    try:
        with np.load(path) as archive:  # the zip format checks each array's CRC
            return {name: archive[name] for name in names or archive}
    except MemoryError:
        raise
    except Exception:  # a damaged zip file fails in a dozen ways
        log.warning("Cache entry %s is damaged; computing it again", path)
        return None
