"""What a source says about its images, before any of them is read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from coreness.sources.stores import Store

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Reading:
    """How the user wants a source to be read. The commands' input options have these names."""

    labels: Path | None = None
    """For embeddings, the file of their labels."""
    images: Path | None = None
    """The folder or archive of the images that a table or an annotation file names."""
    path_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None
    group_column: str | None = None
    group_pattern: str | None = None
    """A regular expression. Images belong together if its first group matches the same text."""
    skip_unreadable: bool = False
    needs_labels: bool = True
    """Whether a source with no labelled image is an error."""


class Entry(NamedTuple):
    name: str
    """The image's path within the source, with forward slashes."""
    labels: tuple[Any, ...]
    """None, one or several."""
    split: str = "train"
    """One of `SPLITS`."""
    group: str | None = None
    """Shared by images that belong together, such as one patient's."""


@dataclass(frozen=True)
class Listing:
    form: str
    """The kind of source: folder, table, parquet, archive, coco or yolo."""
    store: Store
    """It has one row for each entry."""
    entries: list[Entry]
    """One for each image."""
    columns: dict[str, list[Any]] = field(default_factory=dict)
    """The source's other columns, under the user's own headings, with a cell for each entry."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user on how the source was understood, and on what was left out."""
    origin: Any = None
    """Whatever an export needs to write the source's own form again."""
