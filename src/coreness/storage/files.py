"""Files that are written whole or not at all, and the check of their format version."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO


@contextmanager
def atomic_write(path: Path, lock: str | None = None) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` whole when the block ends, or not at all.

    A caller that holds a `lock` names it, and so writes over what a killed holder left.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{lock or uuid.uuid4().hex}.partial")
    try:
        with errors_naming(path), partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """A failed write names no file, so this adds the name."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(valid_text(text).encode())


def valid_text(text: str) -> str:
    r"""Text that UTF-8 can hold. A file's name may be any bytes, and a stray one becomes `\xe9`."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def check_format(path: Path, found: Any, known: int) -> None:
    if found != known:
        raise ValueError(
            f"{path} has format {found}, and this release reads {known}; upgrade coreness"
        )
