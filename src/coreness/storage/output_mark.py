"""The hidden file that marks a folder as an output and lists the files that coreness put there."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from coreness.storage.files import atomic_write, check_format

MARK = ".coreness-output"
FORMAT = 3
"""Format 1, which release 0.3.0 wrote, is a bare list of names. Format 2 has no `held_out`, and no
file that lies more than one folder deep."""
PARTIAL = ".coreness-partial-"
"""The start of the name of anything in an output that a run has not yet put in its place."""
WRITING = PARTIAL.removeprefix(".") + "file"
"""The `lock` to give `atomic_write` in an output, so that what a kill leaves has such a name."""
INCOMPLETE = PARTIAL + "run-the-command-again"
"""An empty folder in an export that is half replaced, which makes ImageFolder refuse it."""

_LITTER = {".ds_store", ".directory", ".ipynb_checkpoints", "__macosx", "@eadir"}
_LITTER |= {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "lost+found"}
_LITTER_PATTERN = re.compile(r"\._|\.~lock\.|~\$.*\.csv$")  # of macOS, LibreOffice and Excel


class Stamp(NamedTuple):
    """A file as it was written."""

    kind: str
    """One of "copy", "hardlink" and "symlink". The tables and the report count as copies."""
    size: int
    modified: int
    digest: int
    """A hash of the content, or of a symbolic link's target."""


@dataclass(frozen=True)
class Mark:
    run: str
    """A name that no other run has."""
    files: dict[str, Stamp | None]
    """By path from the folder. Format 1 has no stamps."""
    shared: bool
    """Whether the folder may have held images of the user's before it became an output."""
    replaced: dict[str, list[Any]] = field(default_factory=dict)
    """The state of each file of the previous output, until they have all been deleted."""
    held_out: bool = False
    """Whether the folder holds the held-out images of the output beside it."""

    @property
    def folders(self) -> set[str]:
        """The output's own sub-folders, such as the classes of an export."""
        return {name.partition("/")[0] for name in (*self.files, *self.replaced) if "/" in name}

    def save(self, folder: Path) -> None:
        with atomic_write(folder / MARK, WRITING) as file:
            file.write(json.dumps({"format": FORMAT, **vars(self)}).encode())


def read_mark(folder: Path) -> Mark | None:
    """The folder's mark, if it has one. It may come from anyone, so it can't point outside."""
    path = folder / MARK
    if not path.exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, list):
            mark = Mark("format 1", dict.fromkeys(fields), shared=True)
        else:
            if (found := fields.pop("format")) != 2:
                check_format(path, found, FORMAT)
            files = {name: Stamp(*stamp) for name, stamp in fields.pop("files").items()}
            mark = Mark(files={**files}, **fields)
        names = [*mark.files, *mark.replaced]
        linked = tuple(f"{name}/" for name in folders_above(names) if (folder / name).is_symlink())
        for name in names:
            if not is_inside(name) or name.startswith(linked):
                mark.files.pop(name, None)
                mark.replaced.pop(name, None)
    except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError:
        raise ValueError(
            f"{path} is damaged, so coreness can't tell which files it wrote in {folder}; "
            "remove that output yourself, or choose another"
        ) from None
    return mark


def is_inside(name: str) -> bool:
    """Whether a path with forward slashes stays within the folder that it starts from."""
    path = PurePath(name)
    return (
        bool(name) and not path.anchor and ".." not in path.parts and "/".join(path.parts) == name
    )


def folders_above(names: Iterable[str]) -> set[str]:
    """Every folder on the way to these files."""
    parents = {name.rpartition("/")[0] for name in names} - {""}
    return parents | folders_above(parents) if parents else parents


def is_litter(name: str) -> bool:
    """Whether a system, a file manager or an editor leaves a file or folder of this name behind."""
    return name.lower() in _LITTER or bool(_LITTER_PATTERN.match(name))
