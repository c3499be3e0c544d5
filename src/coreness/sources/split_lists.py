"""Splits and groups for a folder's labelled images, from the lists that come with them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from coreness.sources.columns import read_columns
from coreness.sources.common_names import split_and_rest, split_of, words
from coreness.sources.image_search import ImageFinder
from coreness.sources.listing import NONE, Entry, Reading, counted, some
from coreness.sources.side_tables import MOST_TABLES, table_of_images, tables_among


@dataclass
class SplitLists:
    """A list such as test.txt holds its images out, and so does a table's split column."""

    root: Path
    entries: list[Entry]
    """They keep their order. An image that is listed for both sides is added again at the end."""
    reading: Reading
    settled: set[str]
    """The held-out splits that the folders give. A list of one may number its images from 0 again,
    and so seem to name training images."""
    notes: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    added: list[int] = field(default_factory=list)
    """The row that each added entry repeats."""

    def read(self, paths: list[str], content: Callable[[str], bytes], labelling: set[str]) -> None:
        """The splits and groups of the `labelling` tables are in the entries already."""
        tables = tables_among(paths)
        if (set(tables) <= labelling and len(tables) < 2) or len(tables) > MOST_TABLES:
            return
        row_of = {entry.name: row for row, entry in enumerate(self.entries)}
        finder = ImageFinder(self.root, row_of)
        training: dict[int, str] = {}
        held: dict[int, tuple[str, str]] = {}
        for name in tables:
            listed = [
                (row_of[own.name], own)
                for own in self._listed(name, content, finder, name in labelling)
                if own.name in row_of
            ]
            stem = PurePosixPath(name).stem
            whole = None if "trainval" in words(stem) else split_and_rest(stem)[0]
            by_column = any(own.split != "train" for _, own in listed)
            for row, own in listed if self.reading.split_column != NONE else ():
                split = own.split if by_column and whole in (None, "train") else whole
                if split == "train":
                    training[row] = name
                elif split == "test" and not by_column and _in_training_folder(own.name):
                    continue  # the test images have the same names, and are not here
                elif split and split not in self.settled:
                    held[row] = split, name
            self._take_groups(name, listed)
        self._take_splits(training, held, labelling)

    def _listed(
        self, name: str, content: Callable[[str], bytes], finder: ImageFinder, known: bool
    ) -> list[Entry]:
        if not (table := table_of_images(self.root, name, content, self.reading, finder)):
            return []
        reading = replace(self.reading, needs_labels=False, label_pattern=None)
        try:
            return read_columns(
                self.root / name, table.headings, table.rows, reading, None, finder, table.lines
            ).entries
        except ValueError as error:
            self.notes += [f"No splits or groups are taken from {name}: {error}."] * (not known)
            return []

    def _take_groups(self, name: str, listed: list[tuple[int, Entry]]) -> None:
        if new := [(row, own) for row, own in listed if own.group and not self.entries[row].group]:
            for row, own in new:
                self.entries[row] = self.entries[row]._replace(group=own.group)
            self.used.add(name)
            self.notes.append(f"The groups are from {name}.")

    def _take_splits(
        self, training: dict[int, str], held: dict[int, tuple[str, str]], labelling: set[str]
    ) -> None:
        if not held or (len(held) == len(self.entries) and not training):
            return
        sources = sorted({name for _, name in held.values()})
        both = sorted(held.keys() & training.keys())
        # A train.csv that lists every image is where the others were drawn from.
        if len(training) == len(self.entries) and len(held) < len(self.entries):
            both = [row for row in both if training[row] == held[row][1]]
        if len(held) == len(self.entries) or 2 * len(both) > len(held):
            lists = some(sorted({*sources, *training.values()}))
            raise ValueError(
                f"the lists in {self.root} don't agree on which images are held out: {lists}. "
                "Give one table as the source, or ignore their splits with --split-column none"
            )
        for row, (split, _) in held.items():
            self.entries[row] = self.entries[row]._replace(split=split)
        for row in both:
            self.entries.append(self.entries[row])
            self.entries[row] = self.entries[row]._replace(split="train")
        self.added = both
        self.used |= {*sources, *training.values()}
        if not labelling.issuperset(sources):
            self.notes.append(f"Held out by {some(sources)}: {counted(len(held), 'image')}.")


def _in_training_folder(name: str) -> bool:
    return "train" in map(split_of, name.split("/")[:-1])
