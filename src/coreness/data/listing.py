"""Which images a folder holds, and under which labels."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from coreness.data.pixels import SUFFIXES

log = logging.getLogger(__name__)

OUTPUT_MARK = ".coreness-output"
"""A folder that holds this file is an earlier run's output, and never part of an input."""
HELD_OUT_NAMES = ("val", "valid", "validation", "test")

_SYSTEM_NAMES = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Entry:
    name: str
    """The image's path, from the folder or the table's folder."""
    label: str
    held_out: bool = False


def list_folder(root: Path) -> tuple[list[Entry], int]:
    """The training images in ImageFolder's order, then the held-out ones; and 1 if in `train`."""
    ignored: Counter[str] = Counter()
    train, held_out = split_folders(root)
    entries = list_classes(root, train, False, ignored)
    if not entries:
        raise ValueError(f"{train} has no images in sub-folders named after their classes")
    if held_out and not (rest := list_classes(root, held_out, True, ignored)):
        log.warning("%s has no images in class sub-folders, and is not used", held_out)
    elif held_out:
        entries += rest
    if ignored:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in ignored.most_common())
        log.warning("Files that are not read: %s", kinds)
    return entries, int(train != root)


def split_folders(root: Path) -> tuple[Path, Path | None]:
    """Where the training classes lie, and the held-out ones. A class may be called "train"."""
    folders = {path.name.lower(): path for path in _contents(root)[0]}
    if "train" not in folders:
        return root, None
    train = folders.pop("train")
    held_out = next((folders.pop(name) for name in HELD_OUT_NAMES if name in folders), None)
    others = [name for name, path in folders.items() if any(map(_is_image, _walk(path)))]
    classes, loose = _contents(train)
    if held_out is None and others and (not classes or any(map(_is_image, loose))):
        return root, None
    if others:
        log.warning("Folders that are not read: %s", ", ".join(folders[n].name for n in others))
    return train, held_out


def list_classes(
    root: Path, folder: Path, held_out: bool, ignored: Counter[str], only: list[str] | None = None
) -> list[Entry]:
    """The images under each class folder, or `only` those named. Counts other files by kind."""
    classes, loose = _contents(folder)
    classes = [place for place in classes if only is None or place.name in only]
    ignored.update("outside any class folder" for path in loose if _is_image(path))
    entries, start = [], len(os.fspath(root / "x")) - 1
    for place in classes:
        for path in sorted(_walk(place), key=os.path.split):
            if _is_image(path):
                entries.append(Entry(path[start:].replace(os.sep, "/"), place.name, held_out))
            else:
                ignored[f"ending in {Path(path).suffix.lower() or 'no suffix'}"] += 1
    return entries


def _is_image(path: str) -> bool:
    return path[path.rfind(".") :].lower() in SUFFIXES


def _contents(folder: Path) -> tuple[list[Path], list[str]]:
    """Sub-folders and files by name, without what systems and editors leave behind."""
    with os.scandir(folder) as found:
        shown = [e for e in found if e.name[0] != "." and e.name.lower() not in _SYSTEM_NAMES]
    shown.sort(key=lambda entry: entry.name)
    folders = [Path(entry) for entry in shown if entry.is_dir()]
    files = [entry.path for entry in shown if not entry.is_dir()]
    return [path for path in folders if not (path / OUTPUT_MARK).exists()], files


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    real = folder.resolve()
    if any(path.is_relative_to(real) for path in above):  # a link back up
        return
    folders, files = _contents(folder)
    yield from files
    for inner in folders:
        yield from _walk(inner, (*above, real))
