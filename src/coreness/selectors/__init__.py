"""Selectors: functions from signals and a budget to the samples kept."""

from dataclasses import fields
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from coreness.algorithms import gpu
from coreness.checks import check_choice, check_range, check_whole
from coreness.selectors.base import SELECTORS, Selection, Selector
from coreness.selectors.signals import ArraySignals

__all__ = ["SELECTORS", "Selection", "Selector", "make_selector", "select"]

for _module in iter_modules(__path__):  # a selector registers itself when its module loads
    import_module(f"{__name__}.{_module.name}")


def make_selector(method: str, options: dict[str, Any]) -> Selector:
    check_choice("method", method, sorted(SELECTORS))
    known = [option.name for option in fields(SELECTORS[method])]
    for option in options.keys() - known:
        raise ValueError(f"{method} has no option {option!r}; it has {', '.join(known) or 'none'}")
    return SELECTORS[method](**options)


def select(
    features: Any,
    labels: Any = None,
    fraction: float | None = None,
    *,
    method: str = "cover",
    logits: Any = None,
    seed: int = 0,
    device: str = "auto",
    **options: Any,
) -> Selection:
    """Pick the samples to keep.

    Args:
        features: One row per sample, as an array or a tensor.
        labels: Numbers or strings. Without them, all samples are one class.
        fraction: The share to keep. Unset, it is 0.1, or the method's own size if it has one.
        method: The name of a selector.
        logits: (n, classes), or (epochs, n, classes) for methods that follow training. Columns
            are in the sorted order of the labels; if there are more, labels are column numbers.
            A linear probe on `features` supplies whatever the method needs and this lacks.
        seed: Settles random draws and ties.
        device: cpu, cuda, cuda:N, or auto: a GPU for work large enough to repay starting one.
        **options: The selector's settings, such as `budget="equal"` or `density=0.01`.
    """
    selector = make_selector(method, options)
    check_whole("seed", seed, 0)
    if fraction is not None:
        check_range("fraction", fraction, "(0, 1]")
    fraction = selector.resolve_fraction(fraction)
    with gpu.using(device):
        return selector.select(ArraySignals(features, labels, logits, seed), fraction, seed)
