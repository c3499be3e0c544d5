"""Where the bytes of a source's image files lie."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coreness.foundation.arrays import Array

FILE_LIMIT = 1 << 30
"""The most bytes in one image file."""


class Store(ABC):
    """Image files by row. Several threads may read at once, and another process may get a copy."""

    root: Path
    """The folder or file that holds them, under which the cache keeps what it knows of them."""
    names: Sequence[str]

    @abstractmethod
    def states(self) -> Array:
        """For each row, a uint64 that changes whenever its bytes may have, or 0 if unknown."""

    @abstractmethod
    def content(self, row: int) -> bytes:
        """The file's bytes. If they can't be had, this raises an OSError that says why."""

    def path(self, row: int) -> Path | None:
        """The file, if it is one of its own on disk."""
        return None

    @property
    def containers(self) -> list[Path]:
        """The archives or other files that hold the images, if any do."""
        return []


class Files(Store):
    """Files of their own, named from a folder."""

    def __init__(self, root: Path, names: Sequence[str]) -> None:
        self.root, self.names = root, names

    def states(self) -> Array:
        root = os.fspath(self.root)
        states = (file_state(os.path.join(root, name)) for name in self.names)  # noqa: PTH118
        return np.fromiter(states, np.uint64, len(self.names))

    def content(self, row: int) -> bytes:
        with self.path(row).open("rb") as file:
            if os.fstat(file.fileno()).st_size > FILE_LIMIT:
                raise OSError(f"larger than {FILE_LIMIT >> 30} GiB")
            return file.read()

    def path(self, row: int) -> Path:
        return self.root / self.names[row]


def file_state(path: str) -> int:
    """A number that changes whenever the file is touched, or 0 if there is no such file."""
    try:
        stat = os.stat(path)  # noqa: PTH116, as making a Path takes longer than the call
    except OSError, ValueError:
        return 0
    state = zlib.crc32(os.fsencode(path)), stat.st_ino, stat.st_size, stat.st_mtime_ns
    return hash((*state, stat.st_ctime_ns)) % 2**64  # whole numbers hash alike in every process
