"""`score_labels`: the audit's check of labels, for a caller's own arrays."""

from dataclasses import dataclass
from typing import Any

from coreness.audit.feature_copies import FeatureCopies
from coreness.audit.wrong_labels import judge_labels
from coreness.foundation.arrays import Array, as_rows, encode_labels
from coreness.signals.neighbour_graph import cosine_neighbours


@dataclass(frozen=True)
class LabelScores:
    """Each array has one value for each sample."""

    doubt: Array
    """From 0 to 1 for a label that is surely wrong. Review from the highest down."""
    suggested: Array
    """The likeliest other label of a flagged sample, and the given label of any other."""
    flagged: Array
    """True where the label is more likely wrong than right, which is a doubt above 0.5."""


def score_labels(features: Any, labels: Any) -> LabelScores:
    """Estimate how likely each label is to be wrong. The same input gives the same scores.

    Args:
        features: One row for each sample, as an array, a memory map or a tensor.
        labels: One label for each sample, all numbers or all text.

    Near-copies don't vouch for each other's labels. The only sample of a class has nothing to be
    compared with, so its doubt is 0.
    """
    rows = as_rows(features)
    if labels is None:
        raise ValueError("labels must hold one label for each sample; got None")
    names, numbers = encode_labels(labels, len(rows))
    graph = cosine_neighbours(rows)
    judged = judge_labels(rows, numbers, graph, FeatureCopies(rows, graph, numbers).centres())
    return LabelScores(judged["doubt"], names[judged["suggested"]], judged["flagged"])
