"""What the checks of labels, classes and outliers all start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coreness.foundation.arrays import Array, Arrays
from coreness.numerics.unit_rows import UnitRows


@dataclass(frozen=True)
class LabelledSet:
    features: Array
    labels: Array
    """Class numbers from 0."""
    graph: Arrays
    groups: Array
    """Ids from 0. Rows that share one, such as copies, are never evidence for each other."""
    held_out: Array
    """True for rows that are checked, but whose labels are no evidence for a training row."""

    @classmethod
    def of(
        cls,
        features: Array,
        labels: Array,
        graph: Arrays,
        groups: Array | None = None,
        held_out: Array | None = None,
    ) -> LabelledSet:
        size = len(labels)
        return cls(
            features,
            np.asarray(labels, np.int64),
            graph,
            np.arange(size) if groups is None else np.unique(groups, return_inverse=True)[1],
            np.zeros(size, bool) if held_out is None else np.asarray(held_out, bool),
        )

    @cached_property
    def unit(self) -> UnitRows:
        return UnitRows(self.features)

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def weights(self) -> Array:
        """How much each row counts as evidence, from 0 for a held-out row to 1.

        The rows of one group and label together count as no more than those of a typical group,
        so that a hundred copies of an image don't outweigh its class.
        """
        weights = np.zeros(len(self.labels), np.float32)
        _, cell, sizes = self._cells
        weights[~self.held_out] = np.minimum(1, self._typical_cell / sizes[cell])
        return weights

    @cached_property
    def witnesses(self) -> Array:
        """For each neighbour in the graph, whether it is a training row of another group."""
        found, groups = self.graph["found"], self.groups.astype(np.int32)
        return (groups[found] != groups[:, None]) & ~self.held_out[found]

    def sample(self, per_class: int) -> Array:
        """Up to so many training rows of each class, in random order, with large groups thinned."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~self.held_out))
        earlier = places_within(self.groups[rows] * self.class_count + self.labels[rows])
        rows = rows[earlier < self._typical_cell]
        return rows[places_within(self.labels[rows]) < per_class]

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        """The training rows, sorted into cells by their group and label."""
        cells = (self.groups * self.class_count + self.labels)[~self.held_out]
        return np.unique(cells, return_inverse=True, return_counts=True)

    @cached_property
    def _typical_cell(self) -> float:
        return float(np.median(self._cells[2]))


def places_within(kinds: Array) -> Array:
    """For each value, how many equal ones come before it."""
    order = np.argsort(kinds, kind="stable")
    places = np.empty(len(kinds), np.int64)
    places[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
    return places
