"""One row per key, stored in shards as it is made, so that an interrupted call keeps its work."""

import logging
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.storage.cache import Cache, read_entry
from coreness.storage.files import atomic_write

log = logging.getLogger(__name__)

SHARD_SECONDS = 5.0
"""The most work that a killed process loses."""


def cached_rows(
    cache: Cache,
    kind: str,
    settings: dict[str, Any],
    keys: Array,
    compute: Callable[[Array], Iterable[Array]],
    order: Array | None = None,
) -> Array:
    """`compute(positions)` yields, block by block, the rows of those `keys` that no shard has.

    The positions ascend, or else their values in `order` do.
    """
    table = _Table(cache.path(kind, settings, ""), keys)
    table.gather()
    if table.missing.any():
        with cache.lock(table.folder):
            table.gather()  # whoever held the lock may have made them
            if len(positions := table.wanted(order)):
                table.store(keys[positions], compute(positions), "shard")
    assert table.rows is not None and not table.missing.any()
    return table.rows


def missing_rows(
    cache: Cache, kind: str, settings: dict[str, Any], keys: Array, order: Array | None = None
) -> Array:
    """The positions that `cached_rows` would compute. Only the shards' keys are read."""
    table = _Table(cache.path(kind, settings, ""), keys, with_rows=False)
    table.gather()
    return table.wanted(order)


def store_rows(
    cache: Cache,
    kind: str,
    settings: dict[str, Any],
    keys: Array,
    blocks: Iterable[Array],
    part: str,
) -> None:
    """Add rows for a later `cached_rows`. Only writers of the same `part` wait for each other."""
    table = _Table(cache.path(kind, settings, ""), keys, with_rows=False)
    with cache.lock(table.folder / part):
        table.store(keys, blocks, part)


class _Table:
    """The rows of `keys`, as far as they are known. Copies share a key."""

    def __init__(self, folder: Path, keys: Array, with_rows: bool = True) -> None:
        self.folder, self._keys, self._with_rows = folder, keys, with_rows
        self.rows: Array | None = None
        self.missing = np.ones(len(keys), bool)
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]
        self._seen: set[Path] = set()

    def gather(self) -> None:
        for path in sorted(set(self.folder.glob("[!.]*.npz")) - self._seen):
            try:
                self._read(path)
            except OSError as error:
                log.warning("A part of the cache is left as it is, and not used for now: %s", error)
            else:
                self._seen.add(path)

    def wanted(self, order: Array | None) -> Array:
        """The first position of each key that is missing."""
        positions = np.flatnonzero(self.missing)
        positions = positions[np.sort(np.unique(self._keys[positions], return_index=True)[1])]
        return positions if order is None else positions[order[positions].argsort(kind="stable")]

    def _read(self, path: Path) -> None:
        shard = read_entry(path, "keys")
        if shard and not self._with_rows:
            self.missing[self._matches(shard["keys"])[1]] = False
        if shard and not self.missing[self._matches(shard["keys"])[1]].any():
            return
        if shard := shard and read_entry(path, "keys", "rows"):
            self._place(shard["keys"], shard["rows"])
        else:
            path.unlink(missing_ok=True)

    def store(self, keys: Array, blocks: Iterable[Array], lock: str) -> None:
        pending: list[Array] = []
        saved = time.monotonic()
        try:
            for block in blocks:
                pending.append(block)
                if time.monotonic() - saved >= SHARD_SECONDS:
                    due, pending = pending, []
                    keys, saved = self._write(keys, due, lock), time.monotonic()
        finally:
            if pending:
                self._write(keys, pending, lock)

    def _write(self, keys: Array, blocks: list[Array], lock: str) -> Array:
        """Stores the rows of the first keys, and returns the other keys."""
        rows = np.concatenate(blocks)
        with atomic_write(self.folder / f"{uuid.uuid4().hex}.npz", lock) as file:
            np.savez(file, allow_pickle=False, keys=keys[: len(rows)], rows=rows)
        if self._with_rows:
            self._place(keys[: len(rows)], rows)
        return keys[len(rows) :]

    def _matches(self, stored: Array) -> tuple[Array, Array]:
        """Pairs of a position in `stored` and one in the table."""
        first = self._sorted.searchsorted(stored)
        counts = self._sorted.searchsorted(stored, "right") - first
        sources = np.repeat(np.arange(len(stored)), counts)
        places = np.arange(len(sources)) + (first + counts - counts.cumsum())[sources]
        return sources, self._order[places]

    def _place(self, stored: Array, values: Array) -> None:
        if self.rows is None:
            self.rows = np.empty((len(self.missing), *values.shape[1:]), values.dtype)
        sources, places = self._matches(stored)
        self.rows[places], self.missing[places] = values[sources], False
