"""One folder that a run writes, and whether the earlier output in it may be replaced."""

import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from coreness.curation.edited_files import irreplaceable
from coreness.sources.common_names import is_image
from coreness.sources.samples import Samples
from coreness.sources.walking import holds_images
from coreness.storage.output_mark import folders_above, is_litter, read_mark
from coreness.storage.replacement import UNFINISHED, recover

log = logging.getLogger(__name__)

_SHOWN = 10


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.real = Path(os.path.realpath(path))  # a link to the folder stays a link
        self.earlier = read_mark(self.real)

    @property
    def existing(self) -> Path:
        """The folder, or the nearest one above it that exists."""
        return next(path for path in (self.real, *self.real.parents) if path.exists())

    @property
    def interrupted(self) -> bool:
        return self.earlier is not None and (self.real / UNFINISHED).exists()

    def belongs_with(self, output: OutputFolder) -> bool:
        """Whether it holds the held-out images of what is in `output` now."""
        if not self.earlier or not self.earlier.held_out:
            return False
        same_run = output.earlier is not None and output.earlier.run == self.earlier.run
        return same_run or self.interrupted or output.interrupted

    def holds_only_images_of(self, samples: Samples) -> bool:
        """Whether an earlier run exported these held-out images, and so can do it again."""
        if not self.earlier or not self.earlier.held_out or samples.marks is None:
            return False
        copies = (own for name, own in self.earlier.files.items() if own and is_image(name))
        digests = {own.digest for own in copies if own.kind != "symlink"}
        return digests <= set(samples.marks["digest"].tolist())

    def holds_users_images(self) -> bool:
        return (not self.earlier or self.earlier.shared) and holds_images(self.real)

    def check(self, force: bool) -> None:
        """Refuse a folder that can't be written, or that is in use without `force`."""
        if os.path.lexists(self.real) and not self.real.is_dir():
            raise ValueError(f"{self.path} is a file; the output must be a folder")
        if not os.access(self.existing, os.W_OK) or not self.existing.is_dir():
            raise ValueError(f"cannot write in {self.existing}")
        recover(self.real)
        held = {path.name for path in self.real.glob("*") if not _ignored(path)}
        if self.earlier and self.interrupted:
            log.warning("Replacing what an interrupted run wrote in %s", self.path)
            held -= {*self.earlier.files, *self.earlier.folders}
        if held and not force:
            raise ValueError(
                f"{self.path} is not empty; choose another, or pass --force to replace an "
                "earlier output there"
            )

    def removable(self, new: Collection[str], export: bool, samples: Samples) -> Collection[str]:
        """The earlier output's files. This raises if the `new` ones would lose or mix anything."""
        folder, mark = self.real, read_mark(self.real)
        if (mark and mark.run) != (self.earlier and self.earlier.run):
            raise ValueError(
                f"another run wrote {self.path} in the meantime; choose another, or run again "
                "with --force to replace it"
            )
        written = mark.files if mark else {}
        present = {path.name for path in folder.glob("*")}
        folders = folders_above(new)
        for name in (*sorted(folders), *new):
            if name in written or name.partition("/")[0] not in present:
                continue
            path = folder / name
            reusable = name.rstrip("/") in folders and path.is_dir() and not path.is_symlink()
            if os.path.lexists(path) and not reusable and not (export and "/" in name):
                raise ValueError(f"{path} is not from an earlier output; move it")
        if export and new:
            for path in _files_under(folder.glob("[!.]*/")):
                if path.relative_to(folder).as_posix() not in written:
                    raise ValueError(
                        f"{path} is not from an earlier output, and would be mixed into the "
                        "export; choose another output"
                    )
        digests = () if samples.marks is None else set(samples.marks["digest"].tolist())
        if mark and (losses := list(irreplaceable(folder, mark, digests))):
            raise ValueError(
                f"replacing {self.path} would lose {len(losses):,} of its files:"
                + "".join(f"\n  {loss}" for loss in losses[:_SHOWN])
                + "\nMove or delete them, or choose another output."
            )
        return written


def _ignored(path: Path) -> bool:
    return is_litter(path.name) or path.name.startswith(".coreness-")


def _files_under(paths: Iterator[Path]) -> Iterator[Path]:
    for path in paths:
        if not _ignored(path):
            inner = path.glob("*")
            yield from _files_under(inner) if path.is_dir() and not path.is_symlink() else [path]
