"""The settings of a simulation."""

from dataclasses import dataclass, field

from coreness.foundation.checks import check_choice, check_whole

OURS, RANDOM = "coreness", "random"
STRATEGIES = {
    OURS: "coreness",
    RANDOM: "Random",
    "margin": "Margin",
    "kcenter": "k-center",
    "typiclust": "TypiClust",
    "probcover": "ProbCover",
    "maxherding": "MaxHerding",
    "uncertainty_herding": "Uncertainty Herding",
    "badge": "BADGE",
    "rkcore": "RK-core, core first",
    "rkcore_stratified": "RK-core, stratified",
}
"""Each strategy's title in tables, by its name. A rival's name is that of its function."""

_ALL_PAIRS = ("probcover", "maxherding", "uncertainty_herding")
_ALL_PAIRS_LIMIT = 50_000


@dataclass  # not frozen, because OmegaConf would then refuse overrides
class Labelling:
    strategy: str = OURS
    pool: int = 25_000
    """The most training samples to choose from. A larger set is cut down by a fixed shuffle."""
    budgets: list[int] = field(default_factory=lambda: [1, 2, 3, 5, 10])
    """The labels per class at which each round ends."""

    def __post_init__(self) -> None:
        check_choice("labelling.strategy", self.strategy, STRATEGIES)
        check_whole("labelling.pool", self.pool, 2)
        if not self.budgets or self.budgets != sorted(set(self.budgets)) or self.budgets[0] < 1:
            raise ValueError(
                f"labelling.budgets must be rising whole numbers from 1 up; got {self.budgets}"
            )
        if self.strategy in _ALL_PAIRS and self.pool > _ALL_PAIRS_LIMIT:
            raise ValueError(
                f"{self.strategy} holds all pairs of samples in memory, so labelling.pool must be "
                f"at most {_ALL_PAIRS_LIMIT:,}"
            )
