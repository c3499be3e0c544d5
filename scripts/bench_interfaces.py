"""The same work through the function, the command and a sweep, cold and warm, at three sizes.

Cold is an empty cache. Warm is the same job again with its cache, but without its record.
Every figure is one run's wall time, and a command's includes starting Python.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import Results, seconds, several_classes

import coreness
from coreness.datasets.folder import Folder
from coreness.experiments.records import Records
from coreness.selectors import SELECTORS
from coreness.storage.cache import Cache

SIZES = {"small": (5_000, 10), "usual": (50_000, 10), "10x": (500_000, 100)}
METHODS = [
    name
    for name, own in SELECTORS.items()
    if not (own.needs_network or own.needs_file) and name != "full"
]

_WIDTH = 128
_BIN = Path(sys.executable).parent


class Bench:
    """Runs commands with a cache and a results folder of their own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.roots = {"CORENESS_CACHE": folder / "cache", "CORENESS_RESULTS": folder / "results"}

    def clear(self, *roots: str) -> None:
        for name in roots or self.roots:
            shutil.rmtree(self.roots[name], ignore_errors=True)

    def time(self, program: str, *arguments: object, **variables: object) -> float:
        environment = os.environ | {k: str(v) for k, v in (self.roots | variables).items()}
        start = time.perf_counter()
        done = subprocess.run(
            [_BIN / program, *map(str, arguments)],
            env=environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        return time.perf_counter() - start

    def run(self, *arguments: str) -> float:
        return self.time("coreness", *arguments, "tracking=none")

    def cold_and_warm(self, *arguments: str) -> tuple[float, float]:
        self.clear()
        cold = self.run(*arguments)
        self.clear("CORENESS_RESULTS")
        return cold, self.run(*arguments)

    def embeddings(self, size: int, classes: int) -> list[str]:
        """Writes enough of them that `size` are left once a fifth is held out."""
        features, labels = several_classes(size * 5 // 4, classes, _WIDTH)
        np.save(self.folder / "x.npy", features)
        np.save(self.folder / "y.npy", labels)
        return ["dataset=folder", "dataset.path=x.npy", "dataset.labels=y.npy", "protocol=probe"]


def start_up(bench: Bench) -> None:
    results = Results("start_up")
    call = (
        "import coreness, numpy; coreness.rk_core(numpy.random.default_rng(0).random((2000, 64)))"
    )
    kernels = bench.folder / "kernels"
    for what, work, repeats in (
        ("python alone", partial(bench.time, "python", "-c", ""), 5),
        ("import coreness", partial(bench.time, "python", "-c", "import coreness"), 5),
        ("coreness-select --help", partial(bench.time, "coreness-select", "--help"), 5),
        (
            "first rk_core ever",
            partial(bench.time, "python", "-c", call, NUMBA_CACHE_DIR=kernels),
            1,
        ),
        (
            "first rk_core of a later process",
            partial(bench.time, "python", "-c", call, NUMBA_CACHE_DIR=kernels),
            5,
        ),
    ):
        results.add(what=what, seconds=seconds(work, repeats))
    sweep = ["-m", "dataset=cifar10", "selector=random,herding,kcenter,moderate,cover", "proxy=raw"]
    sweep += "task=select", "dataset.validation=0.99", "seed=range(5)", "fraction=0.1,0.2,0.3,0.4"
    bench.run(*sweep)
    results.add(what="a finished sweep of 100 runs", seconds=bench.run(*sweep))


def selectors(bench: Bench, results: Results, size: str, dataset: list[str]) -> None:
    source = Folder(path=str(bench.folder / "x.npy"), labels=str(bench.folder / "y.npy"))
    train = source.load(bench.folder, Cache(bench.folder / "cache")).train
    features = np.asarray(train.images).reshape(len(train), -1)
    job = *dataset, "task=select"
    for method in METHODS:
        coreness.select(features[:1100], train.labels[:1100] % 2, method=method)  # loads kernels
        function = seconds(partial(coreness.select, features, train.labels, method=method), 1)
        cold, warm = bench.cold_and_warm(*job, f"selector={method}")
        results.add(size=size, method=method, function=function, cold=cold, warm=warm)
    cold, warm = bench.cold_and_warm("-m", *job, f"selector={','.join(METHODS)}")
    results.add(size=size, method="sweep", cold=cold, warm=warm)


def stages(bench: Bench, results: Results, size: str, job: list[str]) -> None:
    """One run of `cover`, with the time of each stage from its record."""
    for state in ("cold", "warm", "recorded"):
        if state != "recorded":
            bench.clear(*(() if state == "cold" else ("CORENESS_RESULTS",)))
        whole = bench.run(*job)
        (record,) = Records(bench.roots["CORENESS_RESULTS"]).all
        own = record.to_json()["seconds"] | {"selection": record.seconds.own_selection}
        parts = {} if state == "recorded" else own
        results.add(size=size, job=job[0], state=state, whole=whole, **parts)


def curation(bench: Bench, results: Results, size: str) -> None:
    bench.clear()
    for state, keep in (("cold", "10%"), ("warm", "20%")):
        options = "--labels", "y.npy", "--keep", keep, "--out", "out", "--force"
        whole = bench.time("coreness-select", "x.npy", *options)
        results.add(size=size, job="coreness-select", state=state, whole=whole)


def main() -> None:
    with tempfile.TemporaryDirectory() as place:
        bench = Bench(Path(place))
        start_up(bench)
        by_selector, by_stage = Results("interfaces"), Results("stages")
        stages(bench, by_stage, "small", ["dataset=fashion_mini"])
        stages(bench, by_stage, "usual", ["dataset=cifar10"])
        for size, shape in SIZES.items():
            dataset = bench.embeddings(*shape)
            stages(bench, by_stage, size, dataset)
            curation(bench, by_stage, size)
            selectors(bench, by_selector, size, dataset)


if __name__ == "__main__":
    main()
