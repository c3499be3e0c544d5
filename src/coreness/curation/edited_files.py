"""Which files of an earlier output would be a loss if they were deleted."""

import hashlib
import json
import os
from collections.abc import Container, Iterator
from pathlib import Path
from stat import S_ISLNK, S_ISREG

from coreness.sources.image_files import digest_of, short_hash
from coreness.storage.output_mark import MARK, Mark, Stamp
from coreness.storage.replacement import linked_elsewhere, present
from coreness.storage.spreadsheet import csv_text

_EDITED = "was changed after coreness wrote it"
_LAST_COPY = "is the last copy of its image"
_COPYING_NS = 2 * 10**9  # a copy of a folder gives its files new times, in any order


def stamp(path: Path, kind: str, digest: int | None = None) -> Stamp:
    """A file that was just written. A caller that knows the content's digest saves reading it."""
    stat = path.lstat()
    digest = _digest(path) if digest is None or kind == "symlink" else digest
    return Stamp(kind, stat.st_size, stat.st_mtime_ns, digest)


def irreplaceable(folder: Path, mark: Mark, inputs: Container[int]) -> Iterator[str]:
    """A sentence for each listed file that the user has edited, or that holds an image's last copy.

    `inputs` has the digests of the input's images.
    """
    files = present(folder, mark.files)
    linked = linked_elsewhere(files)
    marked = (folder / MARK).stat().st_mtime_ns
    for name, stat in files.items():
        path, written = folder / name, mark.files[name]
        if not S_ISREG(stat.st_mode) and not S_ISLNK(stat.st_mode):
            cause = _EDITED
        elif written is None and "/" not in name:
            content = _format_1_table(folder, name)
            late = stat.st_mtime_ns > marked + _COPYING_NS
            cause = _EDITED if (late if content is None else path.read_bytes() != content) else ""
        elif written is None:
            # Format 1 doesn't say how it exported. Losing a hard link changes a file's ctime too.
            safe = S_ISLNK(stat.st_mode) or name in linked or stat.st_ctime_ns <= marked
            cause = "" if safe or _digest(path) in inputs else f"{_EDITED}, or {_LAST_COPY}"
        elif written.kind == "hardlink":
            cause = "" if name in linked or _digest(path) in inputs else _LAST_COPY
        else:
            same = (stat.st_size, stat.st_mtime_ns) == (written.size, written.modified)
            untouched = same and stat.st_ctime_ns < marked
            cause = "" if untouched or _digest(path) == written.digest else _EDITED
        if cause:
            yield f"{path} {cause}"


def _format_1_table(folder: Path, name: str) -> bytes | None:
    """What release 0.3.0 wrote in a table, which the saved selection beside it implies."""
    try:
        saved = json.loads((folder / "selection.json").read_bytes())
        if name == "selection.csv":
            return csv_text(saved["table"], zip(*saved["table"].values(), strict=True)).encode()
        if name != "findings.csv":
            return None
        rows = []
        for kind, findings in saved["findings"].items():
            for number, found in enumerate(findings, 1):
                note = found.get("suggested") or found.get("cause")
                noted = [(sample, note) for sample in found["samples"]]
                noted += [(sample, "held out") for sample in found.get("held_out", ())]
                rows += [[kind, number, one["name"], one["label"], said] for one, said in noted]
        return csv_text(["kind", "group", "sample", "label", "note"], rows).encode()
    except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
        return None


def _digest(path: Path) -> int:
    if path.is_symlink():
        return digest_of(os.fsencode(path.readlink()))
    with path.open("rb") as file:
        return short_hash(hashlib.file_digest(file, "sha256"))
