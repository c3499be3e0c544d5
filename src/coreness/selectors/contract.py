"""What must hold for every selector. Call `check_selector` on your own, in a test or a script."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.selectors.base import SELECTORS, Selector
from coreness.selectors.baselines import Random
from coreness.selectors.budget import BUDGETS
from coreness.selectors.budgeted import BudgetSelector, GreedySelector
from coreness.selectors.request import Request, Selection
from coreness.signals.base import ArraySignals


def check_selector(selector: str | type[Selector] | Selector) -> None:
    """Run a selector on small made-up data, and raise an AssertionError that lists each fault.

    Give its name or its class to check the default settings, or an instance to check others.
    """
    if isinstance(selector, str):
        selector = SELECTORS.make(selector, {})
    elif isinstance(selector, type):
        selector = selector()
    faults: list[tuple[str, Exception]] = []
    for check in _CHECKS:
        try:
            check(selector)
        except Exception as error:
            faults.append((f"- {check.__doc__}\n  {type(error).__name__}: {error}", error))
    if faults:
        lines = [f"{selector.name} breaks these rules:", *(text for text, _ in faults)]
        raise AssertionError("\n".join(lines)) from faults[0][1]


def _settings(selector: Selector) -> None:
    """Its settings can be stored as JSON."""
    json.dumps(selector.settings())


def _repeatable(selector: Selector) -> None:
    """The same seed gives the same answer, and the input is left as it was."""
    features, labels, logits = _blobs(41, 17, 29)
    for given in (None, logits[-1], logits):
        first, again = (_ask(selector, features, labels, given, seed=3) for _ in range(2))
        _require(_same(first, again), "two runs differ; draw only from `group.rng` or the seed")
    _require(
        all(map(np.array_equal, (features, labels, logits), _blobs(41, 17, 29), strict=True)),
        "it wrote to its input",
    )


def _label_names(selector: Selector) -> None:
    """The picks don't depend on what the classes are called."""
    features, labels, logits = _blobs(20, 30, 25)
    expected = _ask(selector, features, labels, logits)
    for names in (np.array(["007", "NA", "cat"]), np.array([-4, 10, 700])):
        found = _ask(selector, features, names[labels].tolist(), logits)
        _require(_same(found, expected), f"they change under the names {names.tolist()}")


def _awkward_data(selector: Selector) -> None:
    """It copes with tiny classes, equal rows, saturated logits and every type of number."""
    features, labels, logits = _blobs(1, 1, 2, 36)
    row = np.arange(40)
    cases: dict[str, tuple[Any, ...]] = {
        "classes of one sample": (features, labels, logits),
        "equal rows": (np.ones_like(features), labels),
        "nothing but zeros": (np.zeros_like(features), labels, np.zeros_like(logits)),
        "some rows of zeros": (features * (row % 3 > 0)[:, None], labels, logits),
        "saturated errors": (features, labels, 1e4 * np.eye(4)[np.where(row % 7, labels, 0)]),
        "saturated logits": (features, labels, 1e4 * np.eye(4)[labels]),
        "one feature": (features[:, :1], labels),
        "float16": (features.astype(np.float16), labels, logits),
        "bytes": (np.abs(features * 40).astype(np.uint8), labels, logits),
        "one class": (features, [3] * 40, logits),
        "one sample": (features[:1], labels[:1], logits[:, :1], 1.0),
    }
    for case, arguments in cases.items():
        try:
            _ask(selector, *arguments)
        except Exception as error:
            raise AssertionError(f"on {case}: {error}") from error


def _without_labels(selector: Selector) -> None:
    """Without labels, it picks on merit unless `needs_labels` or `needs_logits` says otherwise."""
    features, _, logits = _blobs(30, 30)
    chance = _ask(Random(), features, None)
    for given in (None, logits[-1], logits):
        refuses = selector.needs_labels or (selector.needs_logits and given is None)
        try:
            found = _ask(selector, features, None, given)
        except ValueError as error:
            _require(refuses and "needs labels" in str(error), f"it refused: {error}")
        else:
            _require(not refuses, "it should have refused")
            _require(not (selector.uses_proxy() and _same(found, chance)), "all samples tie")


def _budgets(selector: Selector) -> None:
    """It meets every kind of budget, from one sample of each class to all samples."""
    if not isinstance(selector, BudgetSelector):
        return
    for budget in BUDGETS:
        for fraction in (0.04, 0.333, 0.95, 1.0):
            _ask(replace(selector, budget=budget), *_blobs(60, 3, 1, 36), fraction)
    features, labels, logits = _blobs(100, 60, 40, 4)
    for budget, expected in (("proportional", [25, 15, 10, 1]), ("equal", [16, 16, 15, 4])):
        kept = _ask(replace(selector, budget=budget), features, labels, logits).indices
        shares = sorted(np.bincount(labels[kept]).tolist(), reverse=True)
        _require(shares == expected, f"the {budget} shares are {shares}, and not {expected}")


def _ties(selector: Selector) -> None:
    """Ties are settled by chance, and never by the order of the rows."""
    labels = np.repeat(np.arange(40), 20)
    alike = np.eye(40)[labels]
    places = _ask(selector, alike, labels, np.stack([alike] * 2), 0.1).indices % 20
    spread = 6.5 < places.mean() < 12.5 and len(set(places)) > 12
    _require(spread, f"of each 20 equal rows, it keeps those at {np.unique(places).tolist()}")


def _stored_order(selector: Selector) -> None:
    """An order for a smaller count is the start of the order for a larger one."""
    if not isinstance(selector, GreedySelector):
        return
    features, labels, logits = _blobs(50, 30)
    signals = _WithNetwork(features, labels, logits, 0)
    signals.persistent = True
    for fraction in (0.5, 0.1, 0.3):
        sliced = selector.choose(Request(signals, fraction))
        fresh = _ask(selector, features, labels, logits, fraction)
        _require(_same(sliced, fresh), f"a stored order gives other picks at fraction {fraction}")


def _included_and_excluded(selector: Selector) -> None:
    """It keeps the included rows, and none of the excluded ones."""
    include, exclude = [0, 1, 45, 80], [2, 3, 44, 81]
    kept = _ask(selector, *_blobs(41, 17, 29), include=include, exclude=exclude).indices
    _require(np.isin(include, kept).all() and not np.isin(exclude, kept).any(), "it does not")


_CHECKS: tuple[Callable[[Selector], None], ...] = (
    _settings,
    _repeatable,
    _label_names,
    _awkward_data,
    _without_labels,
    _budgets,
    _ties,
    _stored_order,
    _included_and_excluded,
)


class _WithNetwork(ArraySignals):
    """Stands in for a network, whose inputs here lie as far from a boundary as from the origin."""

    def boundary_distances(self, steps: int, overshoot: float) -> Array:
        return np.linalg.norm(self.features, axis=1)


def _ask(
    selector: Selector,
    features: Array,
    labels: Any,
    logits: Array | None = None,
    fraction: float = 0.25,
    seed: int = 0,
    **rows: list[int],
) -> Selection:
    """`choose` checks the rows and their number. This checks the rest of any answer."""
    signals = (_WithNetwork if selector.needs_network else ArraySignals)(
        features, labels, logits, seed
    )
    asked = None if selector.resolve_fraction(None) is None else fraction
    answer = selector.choose(
        Request(signals, asked, seed, rows.get("include"), rows.get("exclude"))
    )
    _require(set(signals.labels[answer.indices]) == set(signals.labels), "a class has no sample")
    _require(abs(answer.weights.mean() - 1) < 1e-5, "the mean weight is not 1; use Selection.of")
    return answer


def _blobs(*sizes: int) -> tuple[Array, Array, Array]:
    """Features, labels in class order, and six epochs of logits that improve with time."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    features = rng.normal(size=(len(sizes), 8))[labels] + rng.normal(size=(len(labels), 8))
    skill = np.linspace(0, 2, 6)[:, None, None] * np.eye(len(sizes))[labels]
    return features.astype(np.float32), labels, skill + rng.normal(size=skill.shape)


def _same(first: Selection, second: Selection) -> bool:
    same_rows = np.array_equal(first.indices, second.indices)
    return same_rows and np.allclose(first.weights, second.weights)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
