"""Why each sample is or isn't in a result, in words and in counts."""

import numpy as np

from coreness.curation.cleaning import Harm
from coreness.curation.inspection import Inspection
from coreness.curation.wishes import Wishes
from coreness.foundation.arrays import Array

_HARMS = {
    Harm.COPY: "a copy of another sample",
    Harm.BLANK: "blank",
    Harm.OUTLIER: "belongs to no class",
    Harm.LABEL: "its label is doubted",
    Harm.LEAK: "leaks into the held-out samples",
}


def reasons_by_row(
    audit: Inspection, wishes: Wishes, harm: Array, kept: Array, selected: bool
) -> list[str]:
    """Each assignment overrules those before it."""
    samples, train = audit.samples, audit.rows[~audit.held_out]
    reasons = np.full(len(kept), "has no label", object)
    reasons[train] = "not needed for this budget"
    reasons[kept] = "picked" if selected else "clean"
    for kind, words in _HARMS.items():
        rows = train[harm == kind]
        reasons[rows] = words
        reasons[rows[kept[rows]]] = f"{words}, but too few clean samples are left"
    reasons[wishes.earlier & kept] = "kept by the earlier selection"
    reasons[wishes.include] = "included by you"
    reasons[wishes.exclude] = "excluded by you"
    reasons[samples.held_out] = "held out"
    reasons[list(samples.unreadable)] = "unreadable"
    reasons[list(audit.decided.dropped)] = "dropped by your decision"
    return reasons.tolist()


def tally(audit: Inspection, wishes: Wishes, harm: Array, kept: Array) -> dict[str, int]:
    """How many training samples were left out for each `Harm`, and what the user's word changed."""
    train, decided = audit.rows[~audit.held_out], audit.decided
    own, labels = kept[train], audit.samples.data.train.labels
    return {
        **{kind.name.lower(): int(((harm == kind) & ~own).sum()) for kind in _HARMS},
        "needed": int(
            ((harm != Harm.NONE) & own & ~(wishes.include | wishes.earlier)[train]).sum()
        ),
        "emptied": len(np.setdiff1d(labels, labels[own])),
        "dropped": len(decided.dropped),
        "relabelled": len(decided.relabelled.keys() - decided.dropped),
        "merged": sum(old != new for old, new in decided.merged.items()),
        "included": int(wishes.include.sum()),
        "excluded": int(wishes.exclude.sum()),
        "earlier": int(wishes.earlier.sum()),
        "stayed": int((wishes.earlier & kept).sum()),
    }
