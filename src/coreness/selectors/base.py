"""What every selector is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NoReturn

import numpy as np

from coreness.foundation.arrays import Array, to_numpy
from coreness.foundation.registry import Component, Registry
from coreness.selectors.budget import DEFAULT_FRACTION
from coreness.selectors.request import Request, Selection, with_included
from coreness.signals.base import Signals
from coreness.training.soft_labels import softened

SELECTORS: Registry[Selector] = Registry("selector", "coreness.selectors")


@dataclass(frozen=True)
class Selector(Component, ABC):
    """A method and its settings. `class X(Selector, name="x")` makes it available as `x`.

    A method implements `select`, and a caller uses `choose`.
    """

    registry = SELECTORS
    needs_labels: ClassVar[bool] = False
    """Whether it compares predictions with labels, and so refuses samples that have none."""
    needs_logits: ClassVar[bool] = False
    """Whether it reads predictions. The caller gives them, or labels from which to learn them."""
    needs_network: ClassVar[bool] = False
    """Whether it runs the proxy network itself, which only the `coreness` command has."""
    needs_file: ClassVar[bool] = False
    """Whether it can do nothing without a file of somebody else's rows or scores."""
    synthetic: ClassVar[bool] = False
    """Whether it makes new samples, and doesn't only pick."""

    def uses_proxy(self) -> bool:
        """Whether the picks depend on a model's view of the data."""
        return True

    def reads_file(self) -> bool:
        """Whether, with these settings, it reads a file that is tied to one numbering of rows."""
        return False

    def resolve_fraction(self, fraction: float | None) -> float | None:
        """The fraction that `select` will meet, or None where the method sets its own size."""
        return DEFAULT_FRACTION if fraction is None else fraction

    @abstractmethod
    def select(self, signals: Signals, fraction: float | None, seed: int) -> Selection:
        """Keep round(fraction x n) of the n samples, and at least one of every class."""

    def choose(self, request: Request) -> Selection:
        """Answer a request, and check the answer."""
        signals = request.signals
        if not signals.has_labels and self.needs_labels:
            raise ValueError(f"{self.name} needs labels")
        if not signals.has_labels and self.needs_logits and not signals.has_logits:
            raise ValueError(f"{self.name} needs labels, or a classifier's logits")
        if not request.soft_labels:
            return self._picks_for(request)
        self.check_soft_labels(signals.has_rivals or signals.has_logits)
        picked = self._picks_for(request)
        logits = request.seen.teacher_logits(request.allowed().searchsorted(picked.indices))
        return replace(picked, targets=softened(logits))

    def _picks_for(self, request: Request) -> Selection:
        """The method selects from all rows but the excluded ones.

        Each included row that it passes over then replaces the nearest pick of its class, or is
        added if the method sets its size.
        """
        fraction = self.resolve_fraction(request.fraction)
        if not len(request.include) and not len(request.exclude):
            return self._checked_selection(request.signals, fraction, request.seed)
        count = None if fraction is None else request.count(fraction)
        allowed = request.allowed()
        if len(request.exclude):
            fraction = count and count / len(allowed)
        picked = self._checked_selection(request.seen, fraction, request.seed)
        picked = replace(picked, indices=allowed[picked.indices])
        if np.isin(request.include, picked.indices).all():
            return picked
        return with_included(picked, request, keep_size=count is not None)

    def check_soft_labels(self, has_teacher: bool = True) -> None:
        if self.synthetic:
            raise ValueError(f"{self.name} makes new samples, for which there are no soft labels")
        if not has_teacher:
            raise ValueError("soft labels need labels of two or more classes, or logits")

    def _checked_selection(self, signals: Signals, fraction: float | None, seed: int) -> Selection:
        answer, size = self.select(signals, fraction, seed), len(signals.labels)
        if not isinstance(answer, Selection):
            self._reject("select", f"{type(answer).__name__}, and not Selection.of(rows)")
        count = None if fraction is None else round(float(fraction) * size)
        indices = self._checked_rows("select", answer.indices, size, count)
        weights = to_numpy(answer.weights)
        if (np.diff(indices) < 0).any() or weights.shape != indices.shape:
            self._reject("select", "unsorted rows, or not one weight each; use Selection.of")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            self._reject("select", "weights that are negative, NaN, infinite or all zero")
        return replace(answer, indices=indices, weights=weights)

    def _checked_rows(self, method: str, answer: Any, size: int, count: int | None) -> Array:
        rows = to_numpy(answer)
        if rows.ndim == 1 and (len(rows) != count if count else not len(rows)):
            self._reject(method, f"{len(rows):,} rows where {count or 'some'} were asked for")
        if rows.ndim != 1 or rows.dtype.kind not in "iu":
            self._reject(method, f"{rows.dtype} values of shape {rows.shape}, and not row numbers")
        if len(outside := rows[(rows < 0) | (rows >= size)]):
            self._reject(method, f"row {outside[0]}, but the rows run from 0 to {size - 1}")
        rows = rows.astype(np.int64, copy=False)
        if (times := np.bincount(rows)).max() > 1:
            self._reject(method, f"row {times.argmax()} more than once")
        return rows

    def _reject(self, method: str, answer: str) -> NoReturn:
        raise ValueError(f"the selector {self.name} is faulty: its `{method}` returned {answer}")


def selector_label(settings: dict[str, Any]) -> str:
    """The selector's name, with those of its options that are not the default."""
    schema = SELECTORS.get(settings["name"])
    defaults = {"name": settings["name"]} | {
        f.name: f.default for f in (fields(schema) if schema else ())
    }
    options = (f"{k}={v}" for k, v in settings.items() if k not in defaults or defaults[k] != v)
    return " ".join([settings["name"], *options])
