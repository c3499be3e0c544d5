"""What a selector is asked, and what it answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, as_float32, as_row_numbers, to_numpy
from coreness.foundation.checks import check_range, check_whole
from coreness.numerics.products import TILE_ROWS, centred, squared_norms
from coreness.signals.base import Signals, SubsetSignals


@dataclass(frozen=True)
class Selection:
    """The samples kept."""

    indices: Array
    """Their positions in the input, ascending."""
    weights: Array
    """Their weights in the loss, with mean 1. Most methods give all ones."""
    prototypes: Array | None = None
    """Only from `rhc`: synthetic rows that replace the rows at `indices`, under their labels."""
    details: dict[str, Any] = field(default_factory=dict)
    """What the method worked out on the way, such as the alpha that meets a fraction."""
    targets: Array | None = None
    """With `soft_labels`: a row of class probabilities for each sample, to train on."""
    order: Array | None = None
    """Only from `rhc`: positions in `indices`, in the order of the authors' code."""

    @classmethod
    def of(cls, indices: Any, weights: Any = None, **details: Any) -> Selection:
        """From rows in any order, and their weights on any scale."""
        indices = to_numpy(indices)
        weights = np.ones(len(indices)) if weights is None else to_numpy(weights)
        if weights.shape != indices.shape:
            raise ValueError(f"{len(indices):,} rows can't have weights of shape {weights.shape}")
        order = np.argsort(indices)
        if indices.dtype.kind in "iu":  # anything else is left for `Selector.choose` to refuse
            indices = indices.astype(np.int64)
        weights = weights[order] / abs(weights.mean()) if len(weights) else weights
        return cls(indices[order], weights.astype(np.float32), details=details)


@dataclass(frozen=True)
class Request:
    """Everything that a caller can ask of a selector. Hand it to `Selector.choose`."""

    signals: Signals
    fraction: float | None = None
    """The share of all rows to keep, with `include` counted. Unset, the selector decides."""
    seed: int = 0
    include: Any = None
    """Rows that are already chosen, as row numbers or as one True or False for each row."""
    exclude: Any = None
    """Rows that must not be chosen, in either form. The selector never sees them."""
    soft_labels: bool = False
    """Whether the answer is to hold `targets`."""

    def __post_init__(self) -> None:
        check_whole("seed", self.seed, 0)
        if self.fraction is not None:
            check_range("fraction", self.fraction, "(0, 1]")
        size = len(self.signals.labels)
        for name in ("include", "exclude"):
            object.__setattr__(self, name, as_row_numbers(getattr(self, name), size, name))
        if len(both := np.intersect1d(self.include, self.exclude)):
            raise ValueError(f"row {both[0]} is in both include and exclude")
        if len(self.exclude) == size:
            raise ValueError(f"exclude names all {size:,} rows, which leaves none to keep")

    def allowed(self) -> Array:
        """The rows that are not excluded."""
        return np.delete(np.arange(len(self.signals.labels)), self.exclude)

    @cached_property
    def seen(self) -> Signals:
        """The signals of those rows."""
        return SubsetSignals(self.signals, self.allowed()) if len(self.exclude) else self.signals

    def count(self, fraction: float) -> int:
        """How many rows to keep. If too few are allowed, that is all of them."""
        labels, allowed = self.signals.labels, self.allowed()
        count = min(round(float(fraction) * len(labels)), len(allowed))
        others = len(np.setdiff1d(labels[allowed], labels[self.include]))
        if count < (least := len(self.include) + others):
            raise ValueError(
                f"fraction {fraction:g} keeps {count:,} of {len(labels):,} samples, but "
                f"{len(self.include):,} are included and {others:,} classes have none yet; "
                f"use at least {np.ceil(least / len(labels) * 1e6) / 1e6:g}"
            )
        return count


def with_included(picked: Selection, request: Request, keep_size: bool) -> Selection:
    """The picks together with the included rows, which get the mean weight if they are new."""
    added = np.setdiff1d(request.include, picked.indices)
    stay = ~np.isin(picked.indices, _replaced(picked.indices, added, request) if keep_size else [])
    indices = np.concatenate([picked.indices[stay], added])
    joined = Selection.of(indices, np.concatenate([picked.weights[stay], np.ones(len(added))]))
    prototypes = picked.prototypes
    if prototypes is not None:
        own = request.signals.pixels[added].astype(prototypes.dtype)
        prototypes = np.concatenate([prototypes[stay], own])[np.argsort(indices)]
    return Selection(joined.indices, joined.weights, prototypes, picked.details)


def _replaced(picks: Array, added: Array, request: Request) -> Array:
    """The picks that make room: for each added row, the nearest one of its class.

    This leaves the class shares as the selector set them, and drops copies of included rows first.
    If a class has too few picks, the other classes give up random ones, but never their last.
    """
    labels = request.signals.labels
    free = np.setdiff1d(picks, request.include)
    replaced = [np.empty(0, np.int64)]
    for label in np.intersect1d(labels[added], labels[free]):
        rows, own = added[labels[added] == label], free[labels[free] == label]
        replaced.append(_nearest_distinct(request.signals.features, rows, own))
    nearest = np.concatenate(replaced)
    spare = np.random.default_rng(request.seed).permutation(np.setdiff1d(free, nearest))
    classes, first = np.unique(labels[spare], return_index=True)
    spare = np.delete(spare, first[~np.isin(classes, labels[request.include])])
    return np.concatenate([nearest, spare[: len(added) - len(nearest)]])


def _nearest_distinct(features: Array, rows: Array, candidates: Array) -> Array:
    """A different candidate for each row. The rows that have the closest ones choose first."""
    if len(rows) >= len(candidates):
        return candidates
    points = centred(as_float32(features[np.concatenate([rows, candidates])]))
    seekers, targets = np.split(points, [len(rows)])
    norms = squared_norms(targets)

    def distances(points: Array) -> Iterator[Array]:
        for start in range(0, len(points), TILE_ROWS):
            block = points[start : start + TILE_ROWS]
            yield from squared_norms(block)[:, None] - 2 * block @ targets.T + norms

    order = np.argsort([row.min() for row in distances(seekers)], kind="stable")
    taken = np.zeros(len(candidates), bool)
    for row in distances(seekers[order]):
        taken[np.where(taken, np.inf, row).argmin()] = True
    return candidates[taken]
