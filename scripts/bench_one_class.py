"""How the time of coreness-select grows from one class of 19,000 embeddings to one of 190,000."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from timing import Results, one_class

import coreness

_WIDTH = 384


def run(size: int, place: Path) -> dict[str, float]:
    """A first run with the default method, whose cache is empty."""
    source = place / f"{size}.npz"
    np.savez(source, features=one_class(size, _WIDTH)[0], labels=np.zeros(size, np.int64))
    command = [Path(sys.executable).with_name("coreness-select"), source, "--keep", "10%", "-q"]
    command += ["--out", place / f"out{size}"]
    start, used = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    settings = os.environ | {"CORENESS_CACHE": str(place / "cache")}
    subprocess.run(list(map(str, command)), check=True, env=settings, stdout=subprocess.DEVNULL)
    now = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime
    return {"seconds": time.perf_counter() - start, "cpu_seconds": cpu}


def main() -> None:
    results = Results("one_class")
    with tempfile.TemporaryDirectory() as place:
        run(21_000, Path(place))  # compiles the kernels
        small, large = run(19_000, Path(place)), run(190_000, Path(place))
    results.add(samples=19_000, **small)
    results.add(samples=190_000, **large)
    results.add(**{f"ratio_of_{name}": large[name] / small[name] for name in small})
    rows = one_class(40_000, _WIDTH)[0]
    exact, in_parts = (coreness.rk_core(rows, part_size=size).rank for size in (None, 4000))
    results.add(samples=len(rows), parts=10, rank_correlation=spearmanr(exact, in_parts).statistic)


if __name__ == "__main__":
    main()
