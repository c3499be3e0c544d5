"""rk_core and cover on memory-mapped features, up to the size of ImageNet. Linux only."""

import multiprocessing
import re
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from timing import Results, labels_and_centres, one_class

import coreness
from coreness.foundation.arrays import Array

_WIDTH, _PER_CLASS = 512, 1280


def _own_gigabytes() -> float:
    """Without the mapped file's pages, which the system can drop."""
    found = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1e6


def measure(path: Path, labels: Array, function: str) -> dict[str, float]:
    """Runs in a process of its own, so that the peak is this job's."""
    features, peak, done = np.load(path, "r"), 0.0, threading.Event()
    work = coreness.rk_core if function == "rk_core" else coreness.select
    work(one_class(1100, _WIDTH)[0], np.zeros(1100))  # loads the compiled kernels

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, _own_gigabytes())

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    work(features, labels)
    elapsed = time.perf_counter() - start
    done.set()
    return {"seconds": elapsed, "peak_gb": max(peak, _own_gigabytes())}


def write(path: Path, size: int, classes: int, identical: bool) -> Array:
    """Classes are shuffled through the file, which is the slow case for reading one of them."""
    labels, centres = labels_and_centres(size, classes, _WIDTH)
    features = np.lib.format.open_memmap(path, "w+", np.float32, (size, _WIDTH))
    for start in range(0, size, 50_000):
        own = labels[start : start + 50_000]
        spread = 0 if identical else one_class(len(own), _WIDTH, start)[0]
        features[start : start + len(own)] = centres[own] + spread
    return labels


def main() -> None:
    results = Results("scale")
    cases = [(classes * _PER_CLASS, classes, False) for classes in (10, 100, 1000)]
    cases += [(50_000, 10, False), (500_000, 10, False), (200_000, 1, False), (50_000, 1, True)]
    for size, classes, identical in cases:
        with tempfile.TemporaryDirectory() as place:
            path = Path(place) / "features.npy"
            labels = write(path, size, classes, identical)
            for function in ("rk_core", "cover"):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    found = pool.apply(measure, (path, labels, function))
                results.add(
                    function=function, samples=size, classes=classes, identical=identical, **found
                )


if __name__ == "__main__":
    main()
