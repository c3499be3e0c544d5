"""Zip and tar files that are written member by member."""

import io
import tarfile
from collections.abc import Iterable
from typing import BinaryIO


def write_tar(members: Iterable[tuple[str, bytes]], file: BinaryIO) -> None:
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
