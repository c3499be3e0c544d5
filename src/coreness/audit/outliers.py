"""Samples that belong to no class."""

import numpy as np

from coreness.audit.labelled_set import LabelledSet
from coreness.foundation.arrays import Array, Arrays, group_members


def find_outliers(
    features: Array,
    labels: Array,
    graph: Arrays,
    groups: Array | None = None,
    held_out: Array | None = None,
) -> Arrays:
    """For each row, a "score" that is higher further from every class, and if it is "flagged"."""
    data = LabelledSet.of(features, labels, graph, groups, held_out)
    rows = data.sample(1000)
    members = [rows[own] for own in group_members(data.labels[rows]) if len(own)]
    means = np.stack([data.unit[own].mean(axis=0) for own in members])
    means /= np.maximum((means**2).sum(axis=1, keepdims=True), 1e-9)
    blocks = data.unit.blocks(np.arange(len(labels)))
    score = 1 - np.concatenate([(data.unit[block] @ means.T).max(axis=1) for block in blocks])
    return {"score": score, "flagged": score > 0.85}
