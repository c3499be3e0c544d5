"""Selectors that look at where samples lie."""

from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array, group_members
from coreness.numerics import gpu
from coreness.numerics.farthest import farthest_first
from coreness.selectors.budgeted import BudgetSelector, GreedySelector, middle
from coreness.selectors.groups import Group
from coreness.selectors.solvers.greedy import greedy, herding, remoteness
from coreness.training.dynamics import log_softmax

_SEEDED_START = np.array([0])  # a group comes shuffled


@dataclass(frozen=True)
class KCenter(GreedySelector, name="kcenter"):
    """Greedy k-center (Sener and Savarese 2018).

    It starts from a random sample, and then always adds the one farthest from all picks.
    """

    def order(self, group: Group, count: int) -> Array:
        features = group.features
        if gpu.for_passes(features, count):
            return greedy(remoteness(features, count), count)
        return farthest_first(features, features, _SEEDED_START, count)


@dataclass(frozen=True)
class ContextualDiversity(GreedySelector, name="contextual_diversity"):
    """Keeps samples whose predictions differ from each other (Agarwal et al. 2020).

    It picks as `kcenter` does, with the symmetric KL divergence of predictions as the distance.
    """

    needs_logits = True

    def order(self, group: Group, count: int) -> Array:
        logs = log_softmax(group.logits)
        return farthest_first(np.exp(logs), logs, _SEEDED_START, count)


@dataclass(frozen=True)
class Herding(GreedySelector, name="herding"):
    """Keeps the mean of the picks close to the mean of all features (Welling 2009)."""

    def order(self, group: Group, count: int) -> Array:
        return greedy(herding(group.features, count), count)


@dataclass(frozen=True)
class Moderate(BudgetSelector, name="moderate"):
    """Keeps the samples at a middling distance from their class's median (Xia et al. 2023)."""

    def pick(self, group: Group, count: int) -> Array:
        features, distances = group.features, np.empty(len(group))
        classes = np.unique(group.signals.labels[group.members], return_inverse=True)[1]
        for own in group_members(classes):
            rows = features[own]
            distances[own] = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
        kept = middle(np.argsort(distances, kind="stable"), count)
        return kept[np.argsort(np.abs(np.arange(count) - count / 2), kind="stable")]
