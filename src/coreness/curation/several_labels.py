"""Selecting from images that have several labels, with selectors that know only one."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, as_float32, group_members
from coreness.selectors.request import Request, Selection

_CANDIDATES = 2000
"""The most images of a class that are compared when it needs more picks."""


def with_every_class(
    picked: Selection, request: Request, label_sets: Sequence[Sequence[Any]]
) -> Selection:
    """Change as few picks as it takes for every class to get its due.

    `picked` is a selector's answer to `request`, whose signals have each row's rarest label, and
    `label_sets` has all the labels of each row. A pick counts toward each of its classes. The size
    stays the same unless the selector set it, and included and excluded rows are respected.
    """
    rng = np.random.default_rng(request.seed)
    numbers: dict[Any, int] = {}
    classes = [[numbers.setdefault(label, len(numbers)) for label in own] for own in label_sets]
    owners = np.repeat(np.arange(len(classes)), [len(own) for own in classes])
    flat = np.array([number for own in classes for number in own], np.int64)
    members = [owners[places] for places in group_members(flat)]
    kept, free = np.zeros(len(classes), bool), np.ones(len(classes), bool)
    kept[picked.indices], free[request.exclude] = True, False
    sizes, counts = np.bincount(flat), np.bincount(flat[kept[owners]], minlength=len(members))
    rarest = [min(own, key=sizes.__getitem__) for own in classes if own]
    hidden = np.bincount(rarest, minlength=len(sizes)) < sizes / 2
    due = dues(sizes, counts, hidden, len(picked.indices), len(kept))
    surplus = counts - np.minimum(due, np.bincount(flat[free[owners]], minlength=len(members)))
    spare = rng.permutation(np.setdiff1d(picked.indices, request.include))

    for short in np.argsort(sizes, kind="stable"):
        if surplus[short] >= 0:
            continue
        own = members[short]
        others = rng.permutation(own[free[own] & ~kept[own]])[:_CANDIDATES]
        # A pick is worth less, the fewer classes it has and the more picks those have.
        at = kept[owners]
        worth = np.bincount(owners[at], 1 / np.bincount(flat[at])[flat[at]], len(kept))
        spare = spare[kept[spare]]
        queue = iter(spare[np.argsort(worth[spare], kind="stable")].tolist())
        for row in _filling(request.signals.features, own[kept[own]], others):
            surplus[classes[row]] += 1
            if request.fraction is not None:
                leaving = next((old for old in queue if (surplus[classes[old]] > 0).all()), None)
                surplus[classes[row if leaving is None else leaving]] -= 1
                if leaving is None:
                    break
                kept[leaving] = False
            kept[row] = True
            if surplus[short] >= 0:
                break

    weights = np.ones(len(kept), np.float32)
    weights[picked.indices] = picked.weights
    rows = np.flatnonzero(kept)
    return Selection.of(rows, weights[rows], **picked.details)


def dues(sizes: Array, counts: Array, hidden: Array, budget: int, total: int) -> Array:
    """The fewest picks that each class should have, given its size and every class's picks.

    That is its proportional share. A class is `hidden` from the selector if most of its images have
    a rarer label too. It is owed the median of what the rarer classes got, if that is more, so a
    selector that favours rare classes favours it too. No class is owed more than an equal share of
    the budget, so the dues can all be met together.
    """
    order = np.argsort(sizes, kind="stable")
    usual = np.zeros(len(sizes))
    usual[order[1:]] = [np.median(counts[order[:end]]) for end in range(1, len(order))]
    wanted = np.maximum(sizes * budget // total, hidden * usual.astype(np.int64))
    return np.clip(wanted, 1, max(1, budget // len(sizes)))


def _filling(features: Array, kept: Array, others: Array) -> Iterator[int]:
    """The `others`, each next the one that brings the picks' mean nearest to the class's mean."""
    points = as_float32(features[np.concatenate([others, kept])])
    points = points - points.mean(axis=0)
    total, points = points[len(others) :].sum(axis=0), points[: len(others)]
    norms = np.square(points).sum(axis=1)
    for _ in others:
        best = (norms + 2 * points @ total).argmin()
        total, norms[best] = total + points[best], np.inf
        yield int(others[best])
