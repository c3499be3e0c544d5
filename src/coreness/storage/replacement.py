"""Replace the files of an output folder so that a kill at any moment loses nothing.

The new output is made in a staging folder elsewhere, and then takes the old one's place in one
system call. Where that can't be done, the new files wait in the output under hidden names, and the
mark records what remains to be moved, so that the next run can finish the work. ImageFolder takes
every folder for a class, hidden or not, so no staging folder ever lies in an output or an input.
"""

import ctypes
import errno
import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from coreness.storage.keys import digest
from coreness.storage.output_mark import (
    INCOMPLETE,
    MARK,
    PARTIAL,
    Mark,
    folders_above,
    is_litter,
    read_mark,
)

log = logging.getLogger(__name__)

UNFINISHED = ".coreness-unfinished"
"""This file comes with a new output, and removing it is the last thing that the run does."""
LOCK_SECONDS = 2.0

_LOCK = ".coreness-lock"
_STAGING = ".coreness-staging-"


@dataclass(frozen=True)
class Replacement:
    """The new files of an output. Make each at its `path_for`, and then `commit` them."""

    folder: Path
    stage: Path | None
    first_lock: Path | None
    """The lock that is held, if the folder doesn't exist yet."""
    paths: dict[str, Path] = field(default_factory=dict)

    def path_for(self, name: str) -> Path:
        path = self.stage / name if self.stage else self.folder / f"{PARTIAL}new-{len(self.paths)}"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.paths[name] = path
        return path

    def seal(self, mark: Mark) -> None:
        """Do the last slow step, so that the earlier files can be checked just before `commit`."""
        if self.stage:
            mark.save(self.stage)
            (self.stage / UNFINISHED).touch()

    def commit(self, mark: Mark, old: Collection[str]) -> None:
        """Put the new files in the place of the `old` ones."""
        folder, stage = self.folder, self.stage
        if stage and self.first_lock:
            _rename_first(stage, folder, self.first_lock)
        elif not (stage and _exchange_whole(stage, folder, old)):
            for name, path in _waiting(folder, mark).items():
                self.paths[name].rename(path)
            replace(mark, replaced=_states(folder, old)).save(folder)


@contextmanager
def replacing(folder: Path, avoid: Collection[Path]) -> Iterator[Replacement]:
    """Lock `folder`, which must be a real path. An error before the commit leaves it as it was.

    No staging folder is made within those in `avoid`.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    prefix = f"{_STAGING}{digest(ascii(str(folder)))}"
    place = _staging_place(folder, avoid)
    if place is None:
        folder.mkdir(exist_ok=True)
    # These are listed first, so that the lock taken next covers the run that made any of them.
    abandoned = list(place.glob(f"{prefix}-*")) if place else []
    first = not folder.exists()
    # A first output has no folder to hold a lock until the output is whole.
    first_lock = (place or folder) / f"{prefix}.lock"
    with _locked(first_lock if first else folder / _LOCK, folder):
        for path in abandoned:
            shutil.rmtree(path, ignore_errors=True)
        with _settled(None if first else folder), _staging(place, prefix, folder) as stage:
            yield Replacement(folder, stage, first_lock if first else None)
        with suppress(PermissionError):  # Windows keeps a file that is open
            first_lock.unlink(missing_ok=True)
        (folder / UNFINISHED).unlink(missing_ok=True)


def remove_if_empty(folder: Path) -> None:
    """Remove an output that holds nothing but its mark."""
    if {path.name for path in folder.iterdir()} <= {MARK, _LOCK}:
        shutil.rmtree(folder)


def recover(folder: Path) -> None:
    """Finish or undo what a killed run left in the folder. Raise if a live run is writing there."""
    if (folder / _LOCK).exists():
        with _locked(folder / _LOCK, folder):
            _settle(folder)


def linked_elsewhere(files: dict[str, os.stat_result]) -> set[str]:
    """The names whose content has a hard link that is not among these files."""
    counts = Counter(stat.st_ino for stat in files.values())
    return {name for name, stat in files.items() if stat.st_nlink > counts[stat.st_ino]}


def present(folder: Path, names: Iterable[str]) -> dict[str, os.stat_result]:
    """The status of each of these files that exists, without following symbolic links."""
    found = {}
    for name in names:
        with suppress(FileNotFoundError, NotADirectoryError):
            found[name] = (folder / name).lstat()
    return found


@contextmanager
def _locked(path: Path, folder: Path) -> Iterator[None]:
    try:
        with FileLock(path, timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise ValueError(f"another run is writing {folder}; wait, or choose another") from None


def _staging_place(folder: Path, avoid: Collection[Path]) -> Path | None:
    """The nearest folder above the output that no loader reads, if files can be moved from it."""
    avoided = set(avoid)
    for place in folder.parents:
        if avoided.isdisjoint((place, *place.parents)) and not (place / MARK).exists():
            target = folder if folder.exists() else folder.parent
            return place if os.access(place, os.W_OK) and same_mount(place, target) else None
    return None


def same_mount(one: Path, other: Path) -> bool:
    """Whether a file can be moved or linked from one folder to the other.

    A bind mount keeps its device number, but Linux refuses to move even a missing file onto it.
    """
    try:
        (one / f"{_STAGING}none").rename(other / f"{_STAGING}none")
    except OSError as error:
        if error.errno != errno.ENOENT:
            return False
    return one.stat().st_dev == other.stat().st_dev


@contextmanager
def _staging(place: Path | None, prefix: str, folder: Path) -> Iterator[Path | None]:
    if place is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix=f"{prefix}-", dir=place) as private:
        stage = Path(private) / "output"
        stage.mkdir()
        with suppress(OSError):  # new files inherit their group and access rules from the folder
            _copy_access(folder, stage)
        yield stage


def _copy_access(source: Path, target: Path) -> None:
    stat = source.stat()
    if sys.platform != "win32":
        os.chown(target, stat.st_uid, stat.st_gid)
    shutil.copystat(source, target)


def _rename_first(stage: Path, folder: Path, lock: Path) -> None:
    with suppress(OSError):  # some file systems have no hard links
        os.link(lock, stage / _LOCK)
    try:
        stage.rename(folder)
    except OSError:
        if not folder.exists():
            raise
        raise ValueError(f"another run wrote {folder} in the meantime; choose another") from None


def _exchange_whole(stage: Path, folder: Path, old: Collection[str]) -> bool:
    """Exchange the two folders, unless that would disturb something of the user's or fails.

    The user's loose files come along as hard links, and so does the lock, which stays held. A
    folder of theirs, like the working directory, may be in use, and must stay where it is.
    """
    ours = {MARK, UNFINISHED, *old}
    folders = folders_above(old)
    ours |= folders
    try:
        if Path.cwd().is_relative_to(folder):
            return False
        for name in folders:
            for inner in (folder / name).glob("*"):
                if f"{name}/{inner.name}" not in ours and not is_litter(inner.name):
                    return False
        for path in folder.iterdir():
            if path.name in ours:
                continue
            if path.is_symlink() or not path.is_dir():
                os.link(path, stage / path.name, follow_symlinks=False)
            elif is_litter(path.name):
                shutil.copytree(path, stage / path.name, symlinks=True, copy_function=os.link)
            else:
                return False
        _copy_access(folder, stage)
        os.utime(stage)
    except OSError, NotImplementedError:
        return False
    return _exchange(stage, folder)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step. Linux and macOS can, on most local file systems."""
    system = None if sys.platform == "win32" else ctypes.CDLL(None)
    swap, working_directory = 2, -100  # RENAME_EXCHANGE or RENAME_SWAP, and AT_FDCWD
    if call := getattr(system, "renameat2", None):
        return not call(working_directory, bytes(one), working_directory, bytes(other), swap)
    if call := getattr(system, "renamex_np", None):
        return not call(bytes(one), bytes(other), swap)
    return False


def _waiting(folder: Path, mark: Mark) -> dict[str, Path]:
    """Where each new file lies until it takes its own name."""
    start = f"{PARTIAL}{digest(mark.run)}"
    return {name: folder / f"{start}-{number}" for number, name in enumerate(mark.files)}


def _states(folder: Path, names: Iterable[str]) -> dict[str, list[Any]]:
    files = present(folder, names)
    linked = linked_elsewhere(files)
    return {name: [stat.st_size, stat.st_mtime_ns, name in linked] for name, stat in files.items()}


@contextmanager
def _settled(folder: Path | None) -> Iterator[None]:
    """Settle the folder before the block and after it, even if Ctrl-C comes while doing so."""
    if folder is None:
        yield
        return
    _settle(folder)
    try:
        yield
        _settle(folder)
    except BaseException:
        _settle(folder)
        raise


def _settle(folder: Path) -> None:
    """Do what the mark says is left to do, and delete what no mark lists. This can be repeated."""
    if any(folder.glob(f"{PARTIAL}*")) and (mark := read_mark(folder)):
        waiting = {n: path for n, path in _waiting(folder, mark).items() if os.path.lexists(path)}
        # A loader may be pointed at any folder that has folders in it, such as a split's.
        loaded = sorted({(folder / name).parent for name in folders_above(mark.files)})
        if waiting:
            (folder / UNFINISHED).touch()
            for place in [folder, *loaded] if mark.folders else []:
                (place / INCOMPLETE).mkdir(parents=True, exist_ok=True)
            _delete_replaced(folder, mark)
        for name, path in waiting.items():
            if os.path.lexists(folder / name):
                raise ValueError(f"{folder / name} is not from an earlier output; move it")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.rename(folder / name)
        for place in reversed(loaded):
            with suppress(FileNotFoundError):
                (place / INCOMPLETE).rmdir()
    for path in folder.glob(f"{PARTIAL}*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _delete_replaced(folder: Path, mark: Mark) -> None:
    states = _states(folder, mark.replaced)
    for name, (size, modified, linked) in states.items():
        *then, was_linked = mark.replaced[name]
        if [size, modified] != then or (was_linked and not linked):
            raise ValueError(f"{folder / name} changed after a run was stopped; move it")
    for name in reversed(states):  # the file that comes last goes first, so it implies the others
        (folder / name).unlink()
    for path in (folder / name for name in sorted(folders_above(mark.replaced), reverse=True)):
        if path.is_dir() and all(is_litter(inner.name) for inner in path.iterdir()):
            shutil.rmtree(path)
    replace(mark, replaced={}).save(folder)
