"""Files by their paths, whether they lie in a folder or in archives."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from coreness.sources.common_names import is_general, is_image, says_masks, split_and_rest
from coreness.sources.image_search import ImageFinder
from coreness.sources.stores import Files, Store
from coreness.sources.walking import files_under, is_hidden
from coreness.storage.output_mark import MARK

_DEPTH = 3
_ENTRIES = 48
"""How many entries a survey looks at in what seems to be a class folder."""
_FOLDERS = 12
"""If a folder has more sub-folders, a survey enters only a few."""


class Tree(ABC):
    """Paths have forward slashes. A folder's path ends with one, and the root's is empty."""

    root: Path

    @abstractmethod
    def survey(self) -> list[str]:
        """Enough of the files other than images to tell which format they have, at little cost."""

    @abstractmethod
    def paths(self, folder: str = "") -> list[str]:
        """Every file in a folder or below it."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether there is such a file."""

    @abstractmethod
    def read(self, name: str, size: int | None = None) -> bytes:
        """A file's bytes, or at least the first `size` of them."""

    @abstractmethod
    def store(self, names: Sequence[str]) -> Store: ...

    @abstractmethod
    def finder(self) -> ImageFinder: ...

    def in_reading_order(self, names: Iterable[str]) -> list[str]:
        return list(names)


class FolderTree(Tree):
    def __init__(self, root: Path) -> None:
        self.root = root

    def survey(self) -> list[str]:
        files, level = [], {"": True}
        for _ in range(_DEPTH + 1):
            below: dict[str, bool] = {}
            for folder, whole in islice(level.items(), _FOLDERS**2):
                with suppress(OSError):  # it is reported if the folder is read in full
                    inner, own = self._glance(folder, whole)
                    files += own
                    below |= dict.fromkeys(inner[: 2 if inner[_FOLDERS:] else None], not inner[2:])
                    below |= dict.fromkeys(filter(_may_hold_parts, inner), True)
            level = below
        return sorted(files)

    def _glance(self, folder: str, whole: bool) -> tuple[list[str], list[str]]:
        if folder and self.has(folder + MARK):
            return [], []
        with os.scandir(self.root / folder) as found:
            others = [e for e in islice(found, None if whole else _ENTRIES) if not is_image(e.name)]
        shown = [entry for entry in others if not is_hidden(entry.name)]
        files = [folder + entry.name for entry in shown if not entry.is_dir()]
        return sorted(f"{folder}{entry.name}/" for entry in shown if entry.is_dir()), files

    def paths(self, folder: str = "") -> list[str]:
        if not (self.root / folder).is_dir():
            return []
        return sorted(folder + path for path in files_under(self.root / folder) if path[-1] != "/")

    def has(self, name: str) -> bool:
        return os.path.isfile(os.path.join(self.root, name))  # noqa: PTH113, PTH118

    def read(self, name: str, size: int | None = None) -> bytes:
        with (self.root / name).open("rb") as file:
            return file.read(size)

    def store(self, names: Sequence[str]) -> Store:
        return Files(self.root, names)

    def finder(self) -> ImageFinder:
        return ImageFinder(self.root)


def folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def file_of(name: str) -> str:
    return name[name.rfind("/") + 1 :]


def _may_hold_parts(folder: str) -> bool:
    name = file_of(folder[:-1])
    return bool(split_and_rest(name)[0]) or is_general(name) or says_masks(name)
