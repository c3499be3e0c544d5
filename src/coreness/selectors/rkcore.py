"""Slices of RK-core's order from core to fringe."""

from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array, Arrays
from coreness.selectors.budgeted import BudgetSelector, middle
from coreness.selectors.groups import Group
from coreness.signals.base import Signals
from coreness.structure.hierarchy import Hierarchy, check_graph_settings, rk_core

PART_SIZE = 20_000
"""Where the hierarchy only describes a set, a larger class is peeled in parts of this size."""


def hierarchy_of(
    signals: Signals, density: float | None, threshold: float | None, exact: bool = True
) -> Hierarchy:
    part_size = None if exact or np.bincount(signals.labels).max() <= PART_SIZE else PART_SIZE

    def compute() -> Arrays:
        rows, labels = signals.features, signals.labels
        return vars(
            rk_core(rows, labels, density=density, threshold=threshold, part_size=part_size)
        )

    return Hierarchy(**signals.memo({"rk_core": [density, threshold, part_size]}, compute))


@dataclass(frozen=True)
class RKCore(BudgetSelector):
    density: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_graph_settings(self.density, self.threshold)

    def core_to_fringe(self, group: Group) -> Array:
        found, members = hierarchy_of(group.signals, self.density, self.threshold), group.members
        return np.lexsort((found.rank[members], -found.rd[members], -found.coreness[members]))


@dataclass(frozen=True)
class RKCoreHigh(RKCore, name="rkcore_high"):
    """Keeps the most central samples. This is "High" in the RK-core paper."""

    def pick(self, group: Group, count: int) -> Array:
        return self.core_to_fringe(group)[:count]


@dataclass(frozen=True)
class RKCoreMedium(RKCore, name="rkcore_medium"):
    """Keeps the middle of the order. This is "Medium" in the RK-core paper."""

    def pick(self, group: Group, count: int) -> Array:
        return middle(self.core_to_fringe(group), count)


@dataclass(frozen=True)
class RKCoreLow(RKCore, name="rkcore_low"):
    """Keeps the least central samples. This is "Low" in the RK-core paper."""

    def pick(self, group: Group, count: int) -> Array:
        return self.core_to_fringe(group)[::-1][:count]


@dataclass(frozen=True)
class RKCoreStratified(RKCore, name="rkcore_stratified"):
    """Cuts the order into equal slices, and keeps one random sample from each.

    This follows the RK-core paper's advice to keep "hierarchical diversity".
    """

    def pick(self, group: Group, count: int) -> Array:
        edges = np.arange(count + 1) * len(group) // count
        places = group.rng.permutation(group.rng.integers(edges[:-1], edges[1:]))
        return self.core_to_fringe(group)[places]
