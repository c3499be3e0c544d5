"""A user's samples, in one form whatever their source."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, encode_labels
from coreness.sources.image_files import ImageFiles
from coreness.sources.listing import Listing
from coreness.sources.splits import Data, Domain, Split

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_ROWS_FOR_STATISTICS = 2000


@dataclass(frozen=True)
class Samples:
    """Every row of a source, in the source's order. A row's number is the sample's id."""

    images: Array | ImageFiles
    """Read on demand. An embedding is an image of one pixel, with a channel for each feature."""
    labels: list[Any]
    """None for a row with no label. A row with several has the one that is rarest in the source."""
    held_out: Array
    """Whether the source sets each row aside for scoring."""
    unreadable: dict[int, str] = field(default_factory=dict)
    """The cause, by row."""
    marks: Array | None = None
    """Each image's `MARKS`. Embeddings have none."""
    root: Path | None = None
    names: list[str] | None = None
    """Paths from `root`, if the samples are files."""
    unindexed: int = 0
    """How many of the last rows come from a val folder, which a loader of train doesn't index."""
    split_depth: int = 0
    """How many folders lie between `root` and the class folders."""
    label_sets: list[tuple[Any, ...]] | None = None
    """Every label of each row, if any row has several."""
    groups: list[str | None] | None = None
    """Shared by rows that belong together, if the source has groups."""
    listing: Listing | None = None
    """Each row's split, the user's other columns and the files' bytes, if the samples are files."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user on how the source was understood, and on what was left out."""

    @property
    def indexed(self) -> int:
        return len(self.labels) - self.unindexed

    @property
    def rows(self) -> Array:
        """The row of each training sample, then of each held-out one."""
        return np.concatenate([self.data.train.rows, self.data.test.rows])

    def name(self, row: int) -> str:
        return f"sample {row}" if self.names is None else self.names[row]

    @cached_property
    def readable(self) -> Array:
        return ~np.isin(np.arange(len(self.labels)), list(self.unreadable))

    @cached_property
    def labelled(self) -> Array:
        return np.array([label is not None for label in self.labels], bool)

    @cached_property
    def group_ids(self) -> Array | None:
        """For each row, the first row of its group. A row with no group is one of its own."""
        if self.groups is None:
            return None
        first: dict[str, int] = {}
        rows = enumerate(self.groups)
        return np.array([row if own is None else first.setdefault(own, row) for row, own in rows])

    @cached_property
    def data(self) -> Data:
        """The readable labelled rows, as a training and a held-out split with numbered classes.

        A held-out row is left out if its class has no training row.
        """
        usable = self.readable & self.labelled
        rows = np.flatnonzero(usable & ~self.held_out)
        if not len(rows):
            raise ValueError("no readable image with a label is for training")
        everything = len(rows) == len(self.labels)
        labels = self.labels if everything else [self.labels[row] for row in rows.tolist()]
        classes, ids = encode_labels(labels, len(rows))
        known = {name: number for number, name in enumerate(classes.tolist())}
        held = np.flatnonzero(usable & self.held_out).tolist()
        test_rows = np.array([row for row in held if self.labels[row] in known], np.int64)
        test_ids = np.array([known[self.labels[row]] for row in test_rows], np.int64)
        train = self.images if everything else self._take(rows)  # a memory map stays on disk
        groups = [None if self.group_ids is None else self.group_ids[r] for r in (rows, test_rows)]
        return Data(
            Split(train, ids, rows, groups[0]),
            Split(self._take(test_rows), test_ids, test_rows, groups[1]),
            [str(name) for name in known],
            self._domain(len(known)),
        )

    def _take(self, rows: Array) -> Array | ImageFiles:
        return self.images.take(rows) if isinstance(self.images, ImageFiles) else self.images[rows]

    def _domain(self, classes: int) -> Domain:
        if isinstance(self.images, ImageFiles):
            return Domain((self.images.size, self.images.size, 3), classes, _MEAN, _STD)
        some = self.images[:: -(-len(self.images) // _ROWS_FOR_STATISTICS), 0, 0].astype(np.float64)
        spread = float((some - some.mean(axis=0)).std()) or 1.0
        return Domain((1, 1, some.shape[1]), classes, tuple(some.mean(axis=0).tolist()), (spread,))
