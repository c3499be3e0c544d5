"""What an export is asked for, and the files that answer it."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from coreness.sources.listing import Listing, counted, some
from coreness.sources.samples import Samples
from coreness.sources.stores import Store
from coreness.storage.files import valid_text


@dataclass(frozen=True)
class SourceImage:
    """The file of a row of the source, which can be copied or linked."""

    row: int


Content = str | bytes | SourceImage | Callable[[BinaryIO], None]
"""What a file holds, or a function that writes it."""


@dataclass(frozen=True)
class Order:
    """Which rows to export, and where."""

    samples: Samples
    listing: Listing
    rows: list[int]
    """Ascending, with the held-out rows among them."""
    relabelled: Mapping[int, Any]
    """By row, the label that takes the place of the one in `samples.labels`."""
    mirror: bool
    """Whether class folders lie in a folder for each split, and not at the top of the output."""
    reserved: tuple[str, ...]
    """The names of the output's other files."""
    place: Path
    """A folder that exists on the output's file system."""
    beside: str | None
    """The name of the folder beside the output that can take held-out images, if there is one."""
    shown: Path
    """The output, for messages."""

    def label(self, row: int) -> Any:
        return self.relabelled.get(row, self.samples.labels[row])

    def labels(self, row: int) -> tuple[Any, ...]:
        given, old = self.listing.entries[row].labels, self.samples.labels[row]
        if row not in self.relabelled:
            return given
        new = self.relabelled[row]
        return tuple(dict.fromkeys(new if label == old else label for label in given)) or (new,)

    def split(self, row: int) -> str:
        return self.listing.entries[row].split

    def relabelling_where(self, fits: Callable[[Any, Any], bool]) -> tuple[Order, list[str]]:
        """With only the new labels that fit in the old ones' place, and a sentence on the rest."""
        labels = self.samples.labels
        new = {row: own for row, own in self.relabelled.items() if fits(labels[row], own)}
        left = [self.samples.name(row) for row in self.relabelled if row not in new]
        note = (
            f"The export's form can't hold the new label of {counted(len(left), 'image')}, so the "
            f"old one stays: {some(left)}."
        )
        return replace(self, relabelled=new), [note] * bool(left)


@dataclass(frozen=True)
class Export:
    files: dict[str, Content] = field(default_factory=dict)
    """By path from the output folder."""
    held_out: dict[str, Content] = field(default_factory=dict)
    """Files that ImageFolder would take for more classes if they lay in the output folder."""
    warnings: list[str] = field(default_factory=list)
    """What the user should know before the long work."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the end of the run."""
    names: dict[int, str] = field(default_factory=dict)
    """The name of each row's image, in `files` or in `held_out`."""
    in_splits: bool = False
    """Whether the training classes lie in train/."""

    def path_of(self, order: Order, row: int) -> str:
        """From the output to a row's image. One in the tar file of held-out images has none."""
        name = self.names[row]
        if name not in self.held_out:
            return name
        if order.beside:
            return f"../{order.beside}/{name}"
        return str(order.listing.store.root / order.listing.entries[row].name)


def as_bytes(content: Content, store: Store | None) -> bytes:
    if isinstance(content, SourceImage):
        assert store
        return store.content(content.row)
    if callable(content):
        content(file := io.BytesIO())
        return file.getvalue()
    return valid_text(content).encode() if isinstance(content, str) else content
