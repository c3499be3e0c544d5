"""What a user asks of a selection or an audit, checked before any long work."""

from dataclasses import dataclass
from typing import Any

from coreness.curation.intake import File
from coreness.curation.options import DEFAULT_TOLERANCE, VERIFIERS, Keep, parse_keep
from coreness.foundation.checks import check_choice, check_range, check_whole
from coreness.selectors import SELECTORS, Selector
from coreness.selectors.budget import total_budget


@dataclass(frozen=True)
class Plan:
    """As it stands by default, this is an audit, which keeps every clean sample."""

    verify: bool | str = False
    seed: int = 0
    decisions: File | None = None
    selector: Selector | None = None
    budget: Keep = None
    """None for the selector's default, or if `auto` is set."""
    auto: bool = False
    tolerance: float = DEFAULT_TOLERANCE
    include: Any = None
    exclude: Any = None
    extend: File | None = None
    soft_labels: bool = False

    def __post_init__(self) -> None:
        check_choice("verify", self.verifier or "linear", VERIFIERS)
        check_range("tolerance", self.tolerance, "[0, 100)")
        check_whole("seed", self.seed, 0)

    @classmethod
    def selecting(
        cls, keep: str | float | None, method: str, options: dict[str, Any], **fields: Any
    ) -> Plan:
        budget = None if keep is None else parse_keep(keep)
        auto = keep is not None and budget is None
        selector = SELECTORS.make(method, options, "method")
        if selector.needs_network or selector.synthetic:
            why = (
                "makes new images"
                if selector.synthetic
                else "needs a network trained on the images"
            )
            raise ValueError(f"{method} {why}, so it runs only in the coreness command")
        if selector.reads_file():
            raise ValueError(
                f"{method} reads a file of row numbers or scores, so it runs only in the coreness "
                "command; to keep certain images here, use include"
            )
        if auto and selector.resolve_fraction(None) is None:
            raise ValueError(f"keep auto tries every size, which {method} can't give")
        if keep is not None:
            selector.resolve_fraction(1.0)  # some methods set their own size
        return cls(selector=selector, budget=budget, auto=auto, **fields)

    @property
    def verifier(self) -> str | None:
        return "linear" if self.verify is True else self.verify or None

    def fraction(self, size: int, classes: int, least: int) -> float | None:
        """The share of `size` to keep, if that is known yet. `least` holds the included samples."""
        if self.selector is None or self.auto:
            return None
        budget = self.budget
        if isinstance(budget, int):
            if not classes <= budget <= size:
                raise ValueError(
                    f"keep {budget} is a count, and must be from {classes:,}, one for each class, "
                    f"to all {size:,} samples; for a share, write it as in 10%"
                )
            budget /= size
        if (fraction := self.selector.resolve_fraction(budget)) is None:
            return None
        if (count := total_budget(fraction, size, classes)) < least:
            raise ValueError(
                f"keep gives {count:,} samples in all, but those of include and extend, with one "
                f"of each other class, are {least:,}; keep at least that many"
            )
        return fraction
