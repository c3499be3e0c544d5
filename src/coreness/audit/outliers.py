"""Samples that belong to no class, whether they come singly or as a small batch.

A sample belongs if it is like a fair share of some class, and if some of a class's ordinary members
are close to it. A batch of foreign images fails both, though they are close to each other.
"""

from collections.abc import Callable

import numpy as np

from coreness.audit.labelled_set import LabelledSet, places_within
from coreness.foundation.arrays import Array, Arrays, group_members

_NEAREST_CLASSES = 2
_SAMPLE, _LARGE_SAMPLE = 128, 1000
_BATCH = 100  # more samples than this that resemble each other are a part of their class
_LEAST_SHARE, _FAIR_SHARE = 0.05, 0.3
_UNUSUAL = 0.15
_CLOSEST = 5
_LEAST_CONTRAST = 0.05
_LOW, _GAP, _AT_MOST = 0.1, 0.3, 0.6


def find_outliers(
    features: Array,
    labels: Array,
    graph: Arrays,
    groups: Array | None = None,
    held_out: Array | None = None,
) -> Arrays:
    """For each row, a "score" and whether it is "flagged". `LabelledSet` explains the arguments.

    The score runs from 0 for a typical sample to 1 for one that is like nothing in any class. A row
    is flagged if it scores well above nine in ten training rows. A class whose training rows are
    all in one group has nothing to be compared with, so its scores are 0.
    """
    data = LabelledSet.of(features, labels, graph, groups, held_out)
    pool = data.sample(_LARGE_SAMPLE)
    cells = np.unique(data.groups[pool] * data.class_count + data.labels[pool])
    known = np.bincount(cells % data.class_count, minlength=data.class_count) > 1
    rows, pool = np.flatnonzero(known[data.labels]), pool[known[data.labels[pool]]]
    belonging, limit = np.ones(len(data.labels)), 0.0
    if len(pool):
        belonging[rows] = _belonging(data, rows, pool)
        limit = min(_AT_MOST, float(np.quantile(belonging[pool], _LOW)) - _GAP)
    return {"score": np.clip(1 - belonging, 0, 1), "flagged": belonging < limit}


def _belonging(data: LabelledSet, rows: Array, pool: Array) -> Array:
    """About 1 for a typical sample, and less for an unusual one. It is compared with `pool`."""
    classes = np.column_stack([data.labels[rows], _nearest_classes(data, rows, pool)])
    in_pool = np.searchsorted(rows, pool)
    plausible = (classes[in_pool, 1:] == classes[in_pool, :1]).any(axis=1)
    crowding = _crowding(data)[rows]
    crowding /= max(np.median(crowding[in_pool]), _LEAST_CONTRAST)

    shares = np.clip(_BATCH / np.maximum(np.bincount(data.labels), 1), _LEAST_SHARE, _FAIR_SHARE)

    def like_a_share(similarities: Array, label: int, others: int) -> Array:
        rank = max(1, int(shares[label] * others))
        return np.partition(similarities, -rank)[:, -rank]

    def like_the_closest(similarities: Array, label: int, others: int) -> Array:
        count = np.clip(others // 4, 1, _CLOSEST)
        return np.partition(similarities, -count)[:, -count:].mean(axis=1)

    broad = crowding  # a lone class lies all round the centre, so no sample is like much of it
    if np.ptp(data.labels[pool]):
        few = pool[plausible][places_within(data.labels[pool[plausible]]) < _SAMPLE]
        broad = _likeness(data, rows, classes, few, pool[:_SAMPLE], like_a_share)
    unusual = broad < np.quantile(broad[in_pool], _UNUSUAL)
    close = np.ones(len(rows))
    ordinary = pool[~unusual[in_pool]]
    close[unusual] = _likeness(
        data, rows[unusual], classes[unusual], ordinary, pool[:0], like_the_closest
    )

    # The samples of a batch are much closer to their neighbours than to any ordinary sample.
    apart = np.clip(close / np.maximum(crowding, _LEAST_CONTRAST), 0, 1)
    return (broad + close) / 2 * np.where(unusual, np.sqrt(apart), 1)


def _nearest_classes(data: LabelledSet, rows: Array, pool: Array) -> Array:
    """The classes whose means are nearest, so that a wrong label doesn't make an outlier."""
    classes, numbers = np.unique(data.labels[pool], return_inverse=True)
    means = np.stack([data.unit[pool[own]].mean(axis=0) for own in group_members(numbers)])
    means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-9)
    count = min(_NEAREST_CLASSES, len(classes))
    products = (data.unit[block] @ means.T for block in data.unit.blocks(rows))
    return np.concatenate([classes[np.argpartition(p, -count)[:, -count:]] for p in products])


def _crowding(data: LabelledSet) -> Array:
    """The mean cosine to each row's closest neighbours in other groups, or 0 if it has none."""
    counted = data.witnesses & (np.cumsum(data.witnesses, axis=1, dtype=np.int16) <= _CLOSEST)
    cosines = (1 - data.graph["distances"] ** 2 / 2).sum(axis=1, where=counted)
    return cosines / np.maximum(counted.sum(axis=1), 1)


def _likeness(
    data: LabelledSet,
    rows: Array,
    classes: Array,
    pool: Array,
    strangers: Array,
    summary: Callable[[Array, int, int], Array],
) -> Array:
    """How like the best of its `classes` each row is: 1 as a typical member, and 0 as `strangers`.

    `summary` makes one figure of a row's cosines to a class's rows in `pool`. It is also given the
    class, and how many of those rows lie outside the class's largest group.
    """
    best = np.zeros(len(rows))
    asking = group_members(classes.ravel())
    for label, places in enumerate(group_members(data.labels[pool])[: len(asking)]):
        members, own = pool[places], np.unique(asking[label] // classes.shape[1])
        if not len(own) or not len(members):
            continue
        others = len(members) - int(np.unique_counts(data.groups[members]).counts.max())
        if not others:
            continue
        compared = [members[:_SAMPLE], strangers[data.labels[strangers] != label], rows[own]]
        reference, figures = data.unit[members].T, []
        for block in data.unit.blocks(np.concatenate(compared)):
            similarities = data.unit[block] @ reference
            similarities[data.groups[block, None] == data.groups[members]] = -1
            figures.append(summary(similarities, label, others))
        typical, strange, found = np.split(
            np.concatenate(figures), np.cumsum([len(part) for part in compared[:2]])
        )
        top, bottom = np.median(typical), np.median(strange.clip(0)) if len(strange) else 0
        likeness = 1 + (found - top) / max(top - bottom, _LEAST_CONTRAST)
        best[own] = np.maximum(best[own], likeness)
    return best
