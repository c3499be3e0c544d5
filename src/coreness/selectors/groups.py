"""The groups of samples among which a budget is shared out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, as_float32, group_members
from coreness.numerics.partition import compact_parts
from coreness.selectors.budget import share_out, total_budget
from coreness.signals.base import Signals
from coreness.signals.gradients import Gradients, residuals
from coreness.storage.keys import array_digest
from coreness.training.dynamics import Dynamics

DENSE_LIMIT = 10_000
"""The largest group for which a method may hold a number per pair of samples."""


@dataclass(frozen=True)
class Group:
    """Samples that compete for one share of the budget: a class, unless the budget is global."""

    signals: Signals
    members: Array
    """Shuffled by the seed, so that whatever ties is settled by chance and not by file order."""
    fraction: float
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.members)

    @property
    def features(self) -> Array:
        return as_float32(self.signals.features[self.members])

    @property
    def logits(self) -> Array:
        return self.signals.logits[self.members].astype(np.float64)

    @property
    def targets(self) -> Array:
        return self.signals.targets[self.members]

    @property
    def dynamics(self) -> Dynamics:
        return self.signals.dynamics.take(self.members)

    def gradients(self, *, unit: bool = False) -> Gradients:
        """Where no prediction can err there are none, and the features take their place."""
        if not self.signals.has_rivals:
            return Gradients.of(self.features, np.ones((len(self), 1)), unit=unit)
        errors = residuals(self.logits, self.targets)
        return Gradients.of(self.signals.classifier_inputs[self.members], errors, unit=unit)

    def memo(self, settings: dict[str, Any], compute: Callable[[], Array], least: int = 0) -> Array:
        """`compute()`, or what it gave before for these members, if that has `least` entries."""
        return self.signals.memo(
            settings | {"members": array_digest(self.members)},
            lambda: {"values": compute()},
            enough=lambda stored: len(stored["values"]) >= least,
        )["values"]


def make_groups(
    signals: Signals, fraction: float, budget: str, pairwise: bool, seed: int
) -> tuple[list[Group], list[int]]:
    """The groups and their shares. For a `pairwise` method, large ones are cut into regions."""
    count = total_budget(fraction, len(signals.labels), len(signals.classes))
    shuffler, sharer = np.random.default_rng(seed).spawn(2)
    shuffled = shuffler.permutation(len(signals.labels))
    ids = np.zeros_like(shuffled) if budget == "global" else signals.labels[shuffled]
    pools = [shuffled[positions] for positions in group_members(ids)]
    sizes = np.array([len(pool) for pool in pools])
    claims = np.ones(len(pools)) if budget == "equal" else sizes

    parts: list[Array] = []
    shares: list[int] = []
    for pool, share in zip(pools, share_out(count, claims, sizes, sharer).tolist(), strict=True):
        if not pairwise or len(pool) <= DENSE_LIMIT:
            parts.append(pool)
            shares.append(share)
        elif share * DENSE_LIMIT < len(pool):  # not one pick per region: use a random part
            parts.append(pool[:DENSE_LIMIT])
            shares.append(share)
        else:
            regions = compact_parts(signals.features, pool, DENSE_LIMIT)
            lengths = np.array([len(region) for region in regions])
            parts += regions
            shares += share_out(share, lengths, lengths, sharer).tolist()
    rngs = shuffler.spawn(len(parts))
    return [Group(signals, p, fraction, rng) for p, rng in zip(parts, rngs, strict=True)], shares
