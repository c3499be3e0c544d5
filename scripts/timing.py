"""What the benchmarks share: timing, test features, and the record that each one leaves."""

import json
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from coreness.datasets import Dataset
from coreness.foundation.arrays import Array
from coreness.foundation.hardware import cpu_name
from coreness.numerics.threads import thread_count
from coreness.sources.splits import Data
from coreness.storage.cache import default_cache
from coreness.storage.files import write_text


def seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median of `repeats` runs. Callers warm up whatever compiles."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return float(np.median(times))


def one_class(size: int, width: int, seed: int = 0) -> tuple[Array, Array]:
    """Features like a network's (non-negative, of low rank plus noise), and 10 logits from them."""
    rng = np.random.default_rng(seed)
    latent = rng.standard_normal((size, 32), np.float32)
    features = latent @ rng.standard_normal((32, width), np.float32) / 6
    features += 0.3 * rng.standard_normal((size, width), np.float32) + 0.5
    logits = 2 * latent[:, :10] + 4 * np.eye(10, dtype=np.float32)[0]
    return np.maximum(features, 0, out=features), logits


def labels_and_centres(size: int, classes: int, width: int) -> tuple[Array, Array]:
    """Balanced labels in a shuffled order, and how far each class's features are moved."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(size) % classes
    return labels, 0.25 * rng.standard_normal((classes, width), np.float32)


def several_classes(size: int, classes: int, width: int) -> tuple[Array, Array]:
    """The features of `one_class`, moved apart by class, and their labels."""
    labels, centres = labels_and_centres(size, classes, width)
    return one_class(size, width)[0] + centres[labels], labels


def with_history(logits: Array) -> Array:
    noise = np.random.default_rng(0).standard_normal((10, *logits.shape), np.float32)
    return logits + np.linspace(3, 0, 10, dtype=np.float32)[:, None, None] * noise


def load(dataset: Dataset) -> Data:
    data = Path(os.environ.get("CORENESS_DATA", "~/.cache/coreness/data")).expanduser()
    return dataset.load(data, default_cache())


class Results:
    """Prints each row as it comes, and keeps all in benchmarks/NAME.json under the results."""

    def __init__(self, name: str) -> None:
        self._path = Path(os.environ.get("CORENESS_RESULTS", "results")) / f"benchmarks/{name}.json"
        blas: dict[str, Any] = next((p for p in threadpool_info() if p["user_api"] == "blas"), {})
        self._record: dict[str, Any] = {
            "format": 1,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "hardware": {
                "cpu": cpu_name(),
                "cores": thread_count(),
                "blas": {k: blas.get(k) for k in ("internal_api", "architecture", "num_threads")},
            },
            "versions": {name: version(name) for name in ("coreness", "numpy", "numba", "torch")},
            "rows": [],
        }

    def add(self, **row: Any) -> None:
        row = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in row.items()}
        print("  ".join(f"{key}={value}" for key, value in row.items()), flush=True)
        self._record["rows"].append(row)
        write_text(self._path, json.dumps(self._record, indent=1) + "\n")
