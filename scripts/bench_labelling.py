"""The time and the memory of a round of labelling, from features. Linux only."""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import Results, one_class, seconds

from coreness.foundation.arrays import Array
from coreness.labelling.choosing import choose_to_label
from coreness.labelling.pool import Pool
from coreness.labelling.spreading import spread_labels

_WIDTH, _CLASSES, _COUNT, _KNOWN = 384, 100, 100, 500


def made_pool(size: int) -> tuple[Array, Array]:
    """Features in classes, and the labels of the first few rows."""
    rng = np.random.default_rng(0)
    labels = rng.integers(_CLASSES, size=size)
    features = (0.25 * rng.standard_normal((_CLASSES, _WIDTH), np.float32))[labels]
    for start in range(0, size, 20_000):
        block = features[start : start + 20_000]
        block += one_class(len(block), _WIDTH, start)[0]
    return features, np.where(np.arange(size) < _KNOWN, labels, np.nan)


def our_round(size: int) -> dict[str, float]:
    features, labels = made_pool(1000)
    spread_labels(features, labels)  # these load the libraries and the compiled kernels
    choose_to_label(features, _COUNT, labels)
    features, labels = made_pool(size)
    started, cpu_started = time.perf_counter(), time.process_time()
    pool = Pool.of(features)
    graph = time.perf_counter() - started
    choosing = seconds(lambda: choose_to_label(pool, _COUNT, labels), 1)
    spreading = seconds(lambda: spread_labels(pool, labels), 1)
    return {
        "seconds": graph + choosing + spreading,
        "cpu_seconds": time.process_time() - cpu_started,
        "graph_seconds": graph,
        "choosing_seconds": choosing,
        "spreading_seconds": spreading,
    }


def peer_round(size: int) -> dict[str, float]:
    from skactiveml.pool import MaxHerding

    MaxHerding().query(*made_pool(1000))
    features, labels = made_pool(size)
    cpu_started = time.process_time()
    taken = seconds(lambda: MaxHerding().query(features, labels, batch_size=_COUNT), 1)
    return {"seconds": taken, "cpu_seconds": time.process_time() - cpu_started}


def with_peak(work: Callable[[int], dict[str, float]], size: int) -> dict[str, Any]:
    """Runs in a process of its own, so that the peak is this job's, with its features."""
    return work(size) | {"peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="250,000 and a million rows")
    parser.add_argument("--peer-rows", type=int, default=20_000, help="20,000 take about 5.5 GB")
    options = parser.parse_args()
    results = Results("labelling_large" if options.large else "labelling")
    jobs = [(our_round, 50_000), (our_round, options.peer_rows), (peer_round, options.peer_rows)]
    for work, size in [(our_round, 250_000), (our_round, 1_000_000)] if options.large else jobs:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            found = pool.apply(with_peak, (work, size))
        method = "coreness" if work is our_round else "scikit-activeml MaxHerding"
        results.add(method=method, samples=size, **found)


if __name__ == "__main__":
    main()
