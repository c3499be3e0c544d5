"""Selectors that balance difficulty against coverage, from the proxy's training dynamics."""

from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array, Arrays, group_members
from coreness.foundation.checks import check_choice, check_range, check_whole
from coreness.selectors.budgeted import BudgetSelector, GreedySelector, ScoreSelector
from coreness.selectors.from_files import ReadsFile
from coreness.selectors.groups import Group
from coreness.selectors.solvers.greedy import greedy, message_passing

_TOP_SCORES = 10
_BETA_TOTAL = 16


def _split_off_hardest(ease: Array, beta: float) -> tuple[Array, Array]:
    """The positions left after dropping the hardest `beta`; and those, the hardest last."""
    easiest_first = np.argsort(-ease, kind="stable")
    left, dropped = np.split(easiest_first, [max(1, len(ease) - int(beta * len(ease)))])
    return np.sort(left), dropped


@dataclass(frozen=True, kw_only=True)
class ByDifficulty(ReadsFile):
    """Difficulty comes from the proxy's dynamics, unless `file` has a score for each sample."""

    hard: str | None = None
    """Whether a high or a low score in the file means a hard sample."""

    optional = ("file", "column", "hard")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.file is None) != (self.hard is None):
            raise ValueError(
                "selector.file and selector.hard go together: hard=high for scores such as EL2N "
                "or forgetting, and hard=low for those such as AUM"
            )
        if self.hard is not None:
            check_choice("hard", self.hard, ("high", "low"))

    def ease(self, group: Group) -> Array:
        if self.file is None:
            return group.dynamics.aum
        return self.values[group.members] * (-1 if self.hard == "high" else 1)


@dataclass(frozen=True)
class CCS(ByDifficulty, BudgetSelector, name="ccs"):
    """Coverage-centric coreset selection (Zheng et al. 2023).

    It drops the hardest samples, and then draws evenly from all levels of difficulty.
    """

    beta: float = 0.3
    """The share to drop. The least hard of them return if the budget needs them."""
    bins: int = 50

    needs_labels = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("beta", self.beta, "[0, 1)")
        check_whole("bins", self.bins, 1)

    def uses_proxy(self) -> bool:
        return self.file is None

    def pick(self, group: Group, count: int) -> Array:
        ease = self.ease(group)
        left, dropped = _split_off_hardest(ease, self.beta)
        ease = ease[left]
        bins = min(self.bins, count)  # with more bins than picks, the fullest would get them all
        level = ((ease - ease.min()) / (np.ptp(ease) or 1) * bins).astype(np.int64)
        strata = [left[own] for own in group_members(np.minimum(level, bins - 1))]
        strata = sorted((strata[i] for i in group.rng.permutation(len(strata))), key=len)
        drawn: list[int] = []
        for done, stratum in enumerate(strata):
            drawn.extend(stratum[: (count - len(drawn)) // (len(strata) - done)])
        return np.concatenate([group.rng.permutation(drawn), dropped])[:count]


@dataclass(frozen=True)
class D2(ByDifficulty, GreedySelector, name="d2"):
    """D2 pruning (Maharana et al. 2024).

    It keeps samples that the proxy often forgets. Each pick lowers the scores of its neighbours, so
    that the picks come from many neighbourhoods.
    """

    beta: float = 0.4
    """The share of hardest samples to drop, as in `ccs`."""
    neighbours: int = 5
    forward: float = 1.0
    back: float = 0.1
    """Over a distance d, difficulty spreads by exp(-forward d) and drains by exp(-back d)."""

    needs_labels = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("beta", self.beta, "[0, 1)")
        check_whole("neighbours", self.neighbours, 1)
        check_range("forward", self.forward, "[0, inf)")
        check_range("back", self.back, "[0, inf)")

    def order(self, group: Group, count: int) -> Array:
        ease = self.ease(group)
        left, dropped = _split_off_hardest(ease, self.beta)
        # The messages need scores of 0 or more, in which higher is harder.
        difficulty = group.dynamics.forgetting if self.file is None else max(ease.max(), 0) - ease
        objective = message_passing(
            group.features[left],
            difficulty[left],
            self.neighbours,
            self.forward,
            self.back,
        )
        return np.concatenate([left[greedy(objective, min(count, len(left)))], dropped])[:count]


@dataclass(frozen=True)
class DUAL(ScoreSelector, name="dual"):
    """Draws samples that are both hard and uncertain (Cho et al. 2025).

    The smaller the budget, the more the draw favours easy samples.
    """

    c: float = 4.0
    """The larger, the smaller the budget at which the draw turns to easy samples."""
    window: int = 10

    needs_labels = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("c", self.c, "(0, inf)")
        check_whole("window", self.window, 2)

    def uncertainty(self, confidence: Array) -> Array:
        """Per sample, the mean over windows of epochs of (1 - mean) x standard deviation."""
        size = min(self.window, len(confidence))
        starts = range(len(confidence) - size + 1)
        windows = (confidence[start : start + size].astype(np.float64) for start in starts)
        return np.mean([(1 - w.mean(axis=0)) * w.std(axis=0) for w in windows], axis=0)

    def log_weights(self, confidence: Array, fraction: float) -> Array:
        """The logarithm of each sample's weight in the draw, up to a constant."""
        scores, mean = self.uncertainty(confidence), confidence.mean(axis=0, dtype=np.float64)
        top = scores >= np.sort(scores)[-_TOP_SCORES:][0]
        b = (_BETA_TOTAL - 1) * (1 - mean[top].mean()) * (1 - (1 - fraction) ** self.c)
        mean = mean.clip(1e-12, 1 - 1e-12)
        with np.errstate(divide="ignore"):
            return np.log(scores) + (_BETA_TOTAL - b - 1) * np.log(mean) + (b - 1) * np.log1p(-mean)

    def score(self, group: Group) -> Array:
        def compute() -> Arrays:
            return {"weights": self.log_weights(group.signals.dynamics.confidence, group.fraction)}

        weights = group.signals.memo(self.identity() | {"fraction": group.fraction}, compute)
        # The top keys under Gumbel noise are a weighted draw without replacement.
        return weights["weights"][group.members] + group.rng.gumbel(size=len(group))
