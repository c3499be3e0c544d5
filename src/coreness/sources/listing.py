"""What a source says about its images, before any of them is read."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from coreness.sources.stores import Store

SPLITS = ("train", "val", "test")
NONE = "none"
"""As a column or a separator, it says that there is none."""


@dataclass(frozen=True)
class Reading:
    """How the user wants a source to be read. The commands' input options have these names."""

    labels: Path | None = None
    """For embeddings, the file of their labels."""
    images: Path | None = None
    """The folder or archive of the images that a table or an annotation file names."""
    path_column: str | None = None
    """A column is named by its heading, or by its number from 1."""
    label_column: str | None = None
    """Several names, with commas between them, are one-hot columns."""
    split_column: str | None = None
    group_column: str | None = None
    group_pattern: str | None = None
    """A regular expression. Images belong together if its first group matches the same text."""
    skip_unreadable: bool = False
    needs_labels: bool = True
    """Whether a source with no labelled image is an error."""
    layout: str | None = None
    """What each level of a folder is, as in `split/class`: class, split, group, `*` or a name."""
    label_pattern: str | None = None
    """A regular expression, whose first group finds an image's label in its path."""
    label_separator: str | None = None
    """What parts several labels in one cell: "space", "none" or any text."""
    reports_unreadable: bool = False
    """Whether the caller reports each unreadable image, so that only lost folders are an error."""

    def __post_init__(self) -> None:
        for option, pattern in (("group", self.group_pattern), ("label", self.label_pattern)):
            try:
                re.compile(pattern or "")
            except re.error as error:
                raise ValueError(
                    f"--{option}-pattern {pattern!r} is not a regular expression: {error}"
                ) from None
        if self.group_pattern and self.group_column not in (None, NONE):
            raise ValueError("give --group-column or --group-pattern, not both")
        if self.label_pattern and self.label_column not in (None, NONE):
            raise ValueError("give --label-column or --label-pattern, not both")

    def refuse(self, options: tuple[str, ...], source: str) -> None:
        """Raise if one of the options is set, since it would do nothing for that kind of source."""
        for option in options:
            if getattr(self, option) is not None:
                raise ValueError(f"--{option.replace('_', '-')} doesn't apply to {source}")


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
    split_depth: int = 0
    """How many folders lie above the training images' class folders."""
    unindexed: int = 0
    """How many of the last entries are held out in folders that a loader of train doesn't index."""
    packed: str = ""
    """If the whole source lies in archives, the name of the first."""


def found_by(pattern: str, names: list[str], option: str) -> list[str | None]:
    """In each name, the text of the pattern's first group, or its whole match if it has none."""
    compiled = re.compile(pattern)
    part = min(compiled.groups, 1)
    found = [(match[part] or None) if match else None for match in map(compiled.search, names)]
    if names and not any(found):
        raise ValueError(f"{option} '{pattern}' matches none of the paths, such as {names[0]}")
    return found


def some(names: Collection[Any], shown: int = 5) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(str, islice(names, shown))) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
