"""Which members a zip or tar file has, within the limits that keep a faulty one from harm."""

import json
import posixpath
import stat
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coreness.foundation.arrays import Arrays
from coreness.sources.stores import file_state
from coreness.storage.cache import Cache

MEMBER_LIMIT = 3_000_000
SIZE_LIMIT = 1 << 40
"""The most bytes in an archive, packed or unpacked."""
EXPANSION_LIMIT = 100
"""How many times larger than its file an archive may be unpacked, once it is past `SMALL`."""
SMALL = 256 << 20

_INDEX_FORMAT = 1
_UTF8_NAMES, _ENCRYPTED = 0x800, 0x1
_ZIP64_END, _ZIP_TAIL = b"PK\x06\x06", 66_000
_LARGEST_HEADER = 1 << 20


class Member(NamedTuple):
    name: str
    place: int
    """Its offset in an unpacked tar file, or its number in a zip file. -1 for no plain file."""
    size: int


def zip_members(path: Path) -> list[Member]:
    _check_size(path, 0)
    with path.open("rb") as file:  # zipfile would read millions of entries before it counts them
        file.seek(max(0, path.stat().st_size - _ZIP_TAIL))
        _, found, end = file.read().rpartition(_ZIP64_END)
    if found and end[52:56] == b"PK\x06\x07":
        _check_count(path, struct.unpack_from("<Q", end, 28)[0])
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a whole zip file ({error}); download it again") from None
    _check_count(path, len(entries))
    _check_size(path, sum(entry.file_size for entry in entries))
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise ValueError(f"{path} has a password; unpack it, and give the folder")
    members = []
    for number, entry in enumerate(entries):
        name = entry.filename
        if not entry.flag_bits & _UTF8_NAMES:  # macOS and Linux write UTF-8 without saying so
            name = name.encode("cp437").decode(errors="surrogateescape")
        name, linked = name.replace("\\", "/"), stat.S_ISLNK(entry.external_attr >> 16)
        if not name.endswith("/"):
            members.append(Member(name, -1 if linked else number, entry.file_size))
    return members


def tar_members(path: Path, read: Callable[[int, int], bytes], cache: Cache) -> list[Member]:
    """`read` takes an offset and a size. A tar file has no index, so the cache keeps one."""

    def index() -> Arrays:
        try:
            members = list(_linked(_tar_entries(path, read)))
        except (tarfile.TarError, OSError, RecursionError) as error:
            raise ValueError(f"{path} is not a whole tar file: {error}") from None
        return {"members": np.frombuffer(json.dumps(members).encode(), np.uint8)}

    _check_size(path, 0)
    key = {"path": ascii(str(path)), "state": file_state(str(path)), "format": _INDEX_FORMAT}
    return [
        Member(*own) for own in json.loads(cache.get("archives", key, index)["members"].tobytes())
    ]


def _check_size(path: Path, unpacked: int) -> None:
    packed = path.stat().st_size
    if max(packed, unpacked) > SIZE_LIMIT:
        raise ValueError(f"{path} holds more than {SIZE_LIMIT >> 30:,} GiB; split it into shards")
    if unpacked > max(SMALL, EXPANSION_LIMIT * packed):
        raise ValueError(
            f"{path} unpacks to more than {EXPANSION_LIMIT} times its size, which images don't; "
            "if you trust it, unpack it and give the folder"
        )


def _check_count(path: Path, count: int) -> None:
    if count > MEMBER_LIMIT:
        raise ValueError(f"{path} has more than {MEMBER_LIMIT:,} members; split it into shards")


class _Unpacked:
    """The file that tarfile reads headers from."""

    def __init__(self, path: Path, read: Callable[[int, int], bytes]) -> None:
        self._path, self._read, self._offset, self._checked = path, read, 0, 0

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int) -> None:
        self._offset = offset

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_HEADER:
            raise tarfile.ReadError("a header has an impossible size")
        if self._offset > self._checked:  # before whatever lies between is unpacked
            _check_size(self._path, self._offset)
            self._checked = self._offset + _LARGEST_HEADER
        content = self._read(self._offset, size)
        self._offset += len(content)
        return content


def _tar_entries(path: Path, read: Callable[[int, int], bytes]) -> Iterator[tarfile.TarInfo]:
    """tarfile stops without a word at a damaged header, and at the seam of two joined archives."""
    file: Any = _Unpacked(path, read)
    count = 0
    while True:
        with tarfile.TarFile(fileobj=file, encoding="utf-8") as archive:
            while entry := archive.next():
                _check_count(path, count := count + 1)
                archive.members.clear()  # type: ignore[attr-defined]
                yield entry
            file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError(f"it is damaged or cut short after {count:,} members")
        while (block := file.read(tarfile.RECORDSIZE)) and not block.strip(b"\0"):
            pass
        if not block:
            return
        file.seek(file.tell() - len(block.lstrip(b"\0")))


def _linked(entries: Iterator[tarfile.TarInfo]) -> Iterator[Member]:
    """A link stands for its target, if that is in the archive too."""
    files, links = {}, []
    for entry in entries:
        if entry.islnk() or entry.issym():
            start = posixpath.dirname(entry.name) if entry.issym() else ""
            links.append((entry.name, posixpath.normpath(posixpath.join(start, entry.linkname))))
        elif not entry.isdir():
            plain = entry.isfile() and not entry.issparse()
            member = Member(entry.name, entry.offset_data if plain else -1, entry.size)
            files[posixpath.normpath(entry.name)] = member
            yield member
    for name, target in links:
        yield files.get(target, Member(name, -1, 0))._replace(name=name)
