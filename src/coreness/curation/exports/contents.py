"""What an export is asked for, and the files that answer it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from coreness.sources.listing import Listing
from coreness.sources.samples import Samples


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


@dataclass(frozen=True)
class Export:
    files: dict[str, Content] = field(default_factory=dict)
    """By path from the output folder."""
    held_out: dict[str, Content] = field(default_factory=dict)
    """Files that ImageFolder would take for more classes if they lay in the output folder."""
    warnings: list[str] = field(default_factory=list)
