"""What looks wrong in a user's input: copies, leaks between the splits, and labels."""

import numpy as np

from coreness.audit.labels import doubtful_labels
from coreness.curation.results import Copies, DoubtfulLabel, Findings, Flaw, Leak, Sample
from coreness.foundation.arrays import Array, group_members
from coreness.signals.base import Signals
from coreness.sources.samples import Samples


def find_problems(samples: Samples, signals: Signals, neighbours: Array, groups: Array) -> Findings:
    """`neighbours` and `groups` cover the training samples, then the held-out ones."""
    data = samples.data
    size = len(data.train)
    rows = samples.rows

    def sample(row: int) -> Sample:
        return Sample(row, samples.name(row), samples.labels[row])

    def named(positions: Array) -> list[Sample]:
        return [sample(row) for row in rows[positions].tolist()]

    duplicates, leaks = [], []
    shared = np.flatnonzero(np.bincount(groups)[groups] > 1)
    for members in group_members(np.unique(groups[shared], return_inverse=True)[1]):
        train, held_out = np.split(shared[members], [(shared[members] < size).sum()])
        if len(train) > 1:
            duplicates.append(Copies(named(train), int(rows[train[0]]), None))
        if len(train) and len(held_out):
            leaks.append(Leak(named(train), named(held_out), None, None))

    wrong = []
    if signals.has_rivals:
        labels = np.concatenate([data.train.labels, data.test.labels])
        doubted, rivals, shares = doubtful_labels(neighbours, labels, signals.margins)
        wrong = [
            DoubtfulLabel([own], data.class_names[rival], share, share)
            for own, rival, share in zip(named(doubted), rivals, shares.tolist(), strict=True)
        ]
    unreadable = [Flaw([sample(row)], cause) for row, cause in samples.unreadable.items()]
    return Findings(duplicates, leaks, wrong, unreadable, [], [], [], [])
