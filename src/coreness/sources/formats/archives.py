"""The files in zip and tar archives, read where they lie."""

import lzma
import re
import threading
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coreness.foundation.arrays import Array
from coreness.sources.formats.archive_index import Member, tar_members, zip_members
from coreness.sources.formats.blocks import CompressedFiles, compression_of
from coreness.sources.formats.trees import Tree
from coreness.sources.image_search import ImageFinder
from coreness.sources.listing import counted, some
from coreness.sources.stores import FILE_LIMIT, Store, file_state
from coreness.sources.walking import is_hidden
from coreness.storage.cache import Cache

_SUFFIX = re.compile(r"\.(zip|tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)$", re.IGNORECASE)
_NUMBERING = re.compile(r"[-_. ]*\d+(-of-\d+)?$")
_OPEN_ZIPS = 16


def archive_suffix(name: str) -> str:
    """Such as ".tar.gz", or empty if the name is no archive's."""
    return found[0] if (found := _SUFFIX.search(name)) else ""


class Place(NamedTuple):
    archive: int
    member: Member


class _Reader:
    """Reads members from any thread. A copy in another process opens the files anew."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.kinds = ["zip" if f.suffix.lower() == ".zip" else compression_of(f) for f in files]
        self._compressed = CompressedFiles(files)
        self._zips: dict[int, zipfile.ZipFile] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (self.files,)

    def span(self, archive: int, offset: int, size: int) -> bytes:
        if self.kinds[archive]:
            return self._compressed.read(archive, offset, size)
        with self.files[archive].open("rb", buffering=0) as file:
            file.seek(offset)
            return file.read(size)

    def read(self, place: Place) -> bytes:
        archive, (_, at, size) = place
        if size > FILE_LIMIT:
            raise OSError(f"larger than {FILE_LIMIT >> 30} GiB")
        if self.kinds[archive] != "zip":
            return self.span(archive, at, size)
        try:
            with self._lock:
                if archive not in self._zips:
                    if len(self._zips) == _OPEN_ZIPS:
                        self._zips.pop(next(iter(self._zips))).close()
                    self._zips[archive] = zipfile.ZipFile(self.files[archive])
                opened = self._zips[archive]
                with opened.open(opened.filelist[at]) as file:
                    return file.read(size + 1)  # a false size must not unpack without end
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, IndexError) as error:
            raise OSError(f"damaged in the archive ({error})") from None
        except NotImplementedError:
            raise OSError("packed by a method that Python can't read; unpack the zip") from None


class Archives(Tree):
    """One archive, or those of a folder as if each were unpacked into a folder of its name."""

    def __init__(self, root: Path, names: list[str], cache: Cache) -> None:
        """`names` are the files of the folder `root`. If there are none, it is the archive."""
        self.root = root
        self.archives = [name for name in names if archive_suffix(name)] or [root.name]
        self._beside = {name for name in names if not archive_suffix(name)}
        self._reader = _Reader([root / name for name in self.archives] if names else [root])
        self.kinds = self._reader.kinds
        """For each archive, "zip", or how the tar file is compressed."""
        listed = [
            zip_members(file)
            if self.kinds[number] == "zip"
            else tar_members(file, partial(self._reader.span, number), cache)
            for number, file in enumerate(self._reader.files)
        ]
        self.notes: list[str] = []
        self.places = self._placed([self._usable(members) for members in listed], bool(names))

    def _usable(self, members: list[Member]) -> list[Member]:
        found: dict[str, Member] = {}
        odd, repeated = [], []
        for member in members:
            parts = [part for part in member.name.split("/") if part not in ("", ".")]
            if not parts or ".." in parts or member.place < 0:
                odd.append(member.name)
            elif not any(map(is_hidden, parts)):
                if (name := "/".join(parts)) in found:
                    repeated.append(name)
                found[name] = Member(name, member.place, member.size)
        for names, why in (
            (odd, "with no plain file inside the archive"),
            (repeated, "replaced by a later one of the same name"),
        ):
            if names:
                self.notes.append(
                    f"Left out: {counted(len(names), 'member')} {why}: {some(names)}."
                )
        return list(found.values())

    def _placed(self, listed: list[list[Member]], prefixed: bool) -> dict[str, Place]:
        """Numbered parts that hold folders, as "train-01" does, share one folder if they can."""
        stems = [_SUFFIX.sub("", name) for name in self.archives]
        nested = all("/" in member.name for members in listed for member in members)
        shared = [_NUMBERING.sub("", stem) if nested else stem for stem in stems]
        for prefixes in (shared, stems, self.archives) if prefixed else ([""],):
            places = {
                f"{prefix.rstrip('/')}/{member.name}".lstrip("/"): Place(number, member)
                for number, (prefix, members) in enumerate(zip(prefixes, listed, strict=True))
                for member in members
            }
            if len(places) == sum(map(len, listed)):
                break
        return places

    def survey(self) -> list[str]:
        return self.paths()

    def paths(self, folder: str = "") -> list[str]:
        return sorted(name for name in (*self.places, *self._beside) if name.startswith(folder))

    def has(self, name: str) -> bool:
        return name in self.places or name in self._beside

    def read(self, name: str, size: int | None = None) -> bytes:
        if name in self._beside:
            return (self.root / name).read_bytes()
        try:
            return self._reader.read(self.places[name])
        except OSError as error:
            raise ValueError(f"{self.root / name} cannot be read: {error}") from None

    def store(self, names: Sequence[str]) -> Store:
        return Members(self.root, names, self._reader, [self.places.get(name) for name in names])

    def finder(self) -> ImageFinder:
        return ImageFinder(self.root, self.places)

    def in_reading_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=self.position)

    def position(self, name: str) -> tuple[int, int]:
        place = self.places.get(name)
        return (place.archive, place.member.place) if place else (-1, 0)


class Members(Store):
    def __init__(
        self, root: Path, names: Sequence[str], reader: _Reader, places: list[Place | None]
    ) -> None:
        self.root, self.names, self._reader, self._places = root, names, reader, places

    @property
    def containers(self) -> list[Path]:
        return self._reader.files

    def states(self) -> Array:
        files = [file_state(str(file)) for file in self._reader.files]
        states = (
            hash((files[place.archive], place.member.place)) % 2**64 if place else 0
            for place in self._places
        )
        return np.fromiter(states, np.uint64, len(self._places))

    def content(self, row: int) -> bytes:
        if (place := self._places[row]) is None:
            raise FileNotFoundError(self.names[row])
        return self._reader.read(place)
