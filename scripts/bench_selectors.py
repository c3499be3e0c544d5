"""Every budgeted selector through `coreness.select`, against a plain route and its peers.

With --large, one class of 100,000 instead: each selector's time and its process's peak memory.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from plain_selectors import DRAWN, Plain
from threadpoolctl import threadpool_limits
from timing import Results, one_class, seconds, with_history

import coreness
from coreness.foundation.arrays import Array
from coreness.selectors import SELECTORS, groups
from coreness.selectors.budgeted import BudgetSelector
from coreness.signals.base import ArraySignals
from coreness.signals.gradients import Gradients, residuals

METHODS = [
    n
    for n, s in SELECTORS.items()
    if issubclass(s, BudgetSelector) and not (s.needs_network or s.needs_file)
]
METHODS.append("cover")


def select(method: str, features: Array, logits: Array, fraction: float = 0.1) -> Array:
    labels = np.zeros(len(features), np.int64)
    return coreness.select(features, labels, fraction, method=method, logits=logits).indices


def plain_picks(method: str, features: Array, history: Array) -> Array:
    """From the order in which coreness meets the class, so that ties fall alike."""
    signals = ArraySignals(features, np.zeros(len(features)), None, 0)
    (group,), (count,) = groups.make_groups(signals, 0.1, "proportional", False, 0)
    order = group.members
    return order[getattr(Plain(features[order], history[:, order], count), method)()]


def agreement(method: str, features: Array, history: Array) -> float | None:
    """The share of the picks that the plain route makes too."""
    if method in DRAWN:
        return None
    ours, theirs = select(method, features, history), plain_picks(method, features, history)
    return float(np.isin(ours, theirs).mean())


def unit_gradients(features: Array, logits: Array) -> Gradients:
    return Gradients.of(features, residuals(logits, np.zeros(len(logits), np.int64)), unit=True)


def coverage(unit: Gradients, picks: Array) -> float:
    """Facility location's objective, per sample."""
    return float((1 + unit.products(unit[picks]).max(axis=1).mean()) / 2)


def usual(results: Results) -> None:
    for size, width in ((500, 128), (5_000, 512)):
        features, logits = one_class(size, width)
        history = with_history(logits)
        for method in METHODS:
            work = partial(select, method, features, history)
            work()
            with threadpool_limits(1):  # DeepCore's reference times are for one thread
                one_thread = seconds(work)
            results.add(
                method=method,
                size=size,
                seconds=seconds(work),
                one_thread=one_thread,
                plain=seconds(partial(plain_picks, method, features, history), 3),
                same_picks=agreement(method, features, history),
            )
        product = partial(np.matmul, features, features.T.copy())
        with threadpool_limits(1):
            one_thread = seconds(product) / 2
        both = seconds(product) / 2
        results.add(method="half of the product", size=size, seconds=both, one_thread=one_thread)


def peers(results: Results) -> None:
    """apricot is handed the finished kernel. Our time includes making it."""
    import apricot

    features, logits = one_class(5_000, 512)
    unit = unit_gradients(features, logits)
    kernel = ((1 + unit.products(unit).astype(np.float64)) / 2).clip(0)

    def by_apricot() -> Array:
        return (
            apricot.FacilityLocationSelection(500, "precomputed", optimizer="lazy")
            .fit(kernel)
            .ranking
        )

    ours = partial(select, "facility_location", features, logits)
    own = seconds(ours)
    for name, work in (("coreness", ours), ("apricot", by_apricot)):
        value, taken = coverage(unit, work()), own if work is ours else seconds(work, 3)
        results.add(
            method="facility_location", by=name, seconds=taken, ratio=taken / own, objective=value
        )


def regions(results: Results) -> None:
    """What facility location loses when a class is cut into regions, here five."""
    features, logits = one_class(10_000, 512)
    unit, limit = unit_gradients(features, logits), groups.DENSE_LIMIT
    exact, random = (
        coverage(unit, select(m, features, logits)) for m in ("facility_location", "random")
    )
    groups.DENSE_LIMIT = 2_000
    cut = coverage(unit, select("facility_location", features, logits))
    groups.DENSE_LIMIT = limit
    results.add(
        method="facility_location", size=10_000, exact=exact, five_regions=cut, random=random
    )


def large(method: str) -> tuple[float, float]:
    features, logits = one_class(100_000, 512)
    select(method, features[:50], with_history(logits[:50]))
    taken = seconds(partial(select, method, features, with_history(logits), 0.05), 1)
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    if "--large" in sys.argv:
        results = Results("selectors_large")
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            for method, (taken, peak) in zip(METHODS, pool.map(large, METHODS), strict=True):
                results.add(method=method, size=100_000, picks=5_000, seconds=taken, peak_gb=peak)
    else:
        results = Results("selectors")
        for part in (usual, peers, regions):
            part(results)


if __name__ == "__main__":
    main()
