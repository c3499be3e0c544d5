"""The files under a folder, without outputs and what systems and editors leave behind."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from coreness.sources.common_names import is_image
from coreness.storage.output_mark import MARK, is_litter, read_mark

_OTHER_FILE = re.compile(r"\.[a-z][a-z0-9]{1,3}$")


def is_hidden(name: str) -> bool:
    return name[0] == "." or is_litter(name)


def files_under(root: Path, lost: dict[str, str] | None = None) -> Iterator[str]:
    """Paths from `root`. An empty folder is given too, with a slash at its end.

    `lost` gets the cause for each folder that can't be listed, and each link that may have led to
    one. Without it, such a folder raises.
    """
    return _walk(os.fspath(root), "", (os.path.realpath(root),), lost, True)


def holds_images(folder: Path) -> bool:
    """Whether any image lies in the folder or below it, other than those that coreness exported."""
    try:
        paths = _walk(os.fspath(folder), "", (os.path.realpath(folder),), None, False)
        return any(map(is_image, paths))
    except FileNotFoundError:
        return False
    except PermissionError:  # a folder that can't be listed may hold some
        return True


def _walk(
    folder: str, path: str, real: tuple[str, ...], lost: dict[str, str] | None, is_source: bool
) -> Iterator[str]:
    """`real` has the resolved path of the folder, after those of the folders that led to it."""
    try:
        with os.scandir(folder) as found:
            entries = {entry.name: entry for entry in found}
    except PermissionError as error:
        if lost is None or is_source:
            raise
        lost[path] = error.strerror or "no permission"
        return
    if not is_source and MARK in entries and (mark := read_mark(Path(folder))):
        # A folder of the user's images stays theirs, even if an output was written into it.
        if path and not (mark.shared and holds_images(Path(folder))):
            return
        entries = {name: entry for name, entry in entries.items() if name not in mark.folders}
    shown = [entry for name, entry in entries.items() if not is_hidden(name)]
    if path and not shown:
        yield path
    for entry in shown:
        name, linked = entry.name, entry.is_symlink()
        if linked and not os.path.exists(entry):  # noqa: PTH110
            if lost is None or is_image(name) or _OTHER_FILE.search(name):
                yield path + name
            else:
                lost[path + name] = f"a link to {Path(entry).readlink()}, which is not there"
        elif not entry.is_dir():
            yield path + name
        else:
            own = os.path.realpath(entry) if linked else real[-1] + os.sep + name
            if not (linked and any(Path(above).is_relative_to(own) for above in real)):
                yield from _walk(entry.path, f"{path}{name}/", (*real, own), lost, False)
