"""The time and memory of an audit from features, and the recall of its neighbour graph.

Given FEATURES, an .npz file of `features` and `labels`, it times the audit beside cleanlab's
Datalab, which needs `pip install "cleanlab[datalab]"`. Without, it audits a million made-up rows
in 1,000 classes. Linux only.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from timing import Results, one_class, seconds

from coreness.audit.copies import find_copies
from coreness.audit.outliers import find_outliers
from coreness.audit.similar_classes import find_similar_classes
from coreness.audit.wrong_labels import judge_labels
from coreness.foundation.arrays import Array, Arrays
from coreness.numerics.unit_rows import UnitRows
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.storage.cache import default_cache

_ROWS, _WIDTH, _CLASSES, _BLOCK = 1_000_000, 384, 1000, 50_000
_PLANTED = 1000


def audit(features: Array, labels: Array) -> tuple[dict[str, float], Arrays]:
    """The seconds of each step, and the graph with the copies' groups and the flagged labels."""
    times = {}

    def timed(work: Any, *arguments: Any) -> Arrays:
        start = time.perf_counter()
        found = work(features, *arguments)
        times[work.__name__] = time.perf_counter() - start
        return found

    graph = timed(cosine_neighbours)
    groups = timed(find_copies, graph, None, None, default_cache(), labels)["groups"]
    flagged = timed(judge_labels, labels, graph, groups)["flagged"]
    timed(find_outliers, labels, graph, groups)
    timed(find_similar_classes, labels, graph, groups)
    return times | {"seconds": sum(times.values())}, graph | {"groups": groups, "flagged": flagged}


def recall(features: Array, found: Array) -> float:
    """The share of the true neighbours that the graph holds, for 200 random rows."""
    unit, rows = UnitRows(features), np.random.default_rng(0).permutation(len(found))[:200]
    own = unit[rows]
    cosines = np.hstack([own @ unit[block].T for block in unit.blocks(np.arange(len(found)))])
    cosines[np.arange(len(rows)), rows] = -2
    least = np.array([np.partition(row, -found.shape[1])[-found.shape[1]] for row in cosines])
    return float((np.take_along_axis(cosines, found[rows], 1) >= least[:, None]).mean())


def datalab(features: Array, labels: Array) -> None:
    """Only its checks that the audit has too."""
    from cleanlab import Datalab

    kinds: dict[str, Any] = {"label": {}, "outlier": {}, "near_duplicate": {}}
    lab = Datalab({"label": labels}, label_name="label", verbosity=0)
    lab.find_issues(features=features, issue_types=kinds)
    assert set(lab.get_issue_summary()["issue_type"]) == set(kinds)


def beside_datalab(path: Path) -> None:
    results = Results("audit_speed")
    with np.load(path) as stored:
        features, labels = stored["features"], np.unique(stored["labels"], return_inverse=True)[1]
    audit(features[:3000], labels[:3000])  # loads the compiled kernels
    times, found = audit(features, labels)
    results.add(rows=len(labels), **times, recall=recall(features, found["found"]))
    theirs = seconds(lambda: datalab(features, labels), 1)
    results.add(datalab_seconds=theirs, share_of_datalab=times["seconds"] / theirs)


def write_million(path: Path) -> tuple[Array, Array]:
    """The true labels, and those with a tenth wrong. The last rows nearly copy the first."""
    rng = np.random.default_rng(0)
    truth, centres = rng.integers(_CLASSES, size=_ROWS), one_class(_CLASSES, _WIDTH)[0]
    features = np.lib.format.open_memmap(path, "w+", np.float32, (_ROWS, _WIDTH))
    for start in range(0, _ROWS, _BLOCK):
        block = slice(start, start + _BLOCK)
        features[block] = centres[truth[block]] + one_class(_BLOCK, _WIDTH, start + 1)[0]
    features[-_PLANTED:] = features[:_PLANTED] + 0.1 * rng.standard_normal((_PLANTED, _WIDTH))
    truth[-_PLANTED:] = truth[:_PLANTED]
    return truth, np.where(rng.random(_ROWS) < 0.1, rng.permutation(truth), truth)


def measure_million(path: Path, truth: Array, labels: Array) -> dict[str, float]:
    """Runs in a process of its own. The peak counts the pages of the mapped file too."""
    features = np.load(path, "r")
    found = audit(features, labels)[1]
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    assert peak
    wrong, groups = labels != truth, found["groups"]
    return {
        "cpu_seconds": time.process_time(),
        "peak_gb": int(peak[1]) * 1024 / 1e9,
        "recall": recall(features, found["found"]),
        "copies_found": float((groups[-_PLANTED:] == groups[:_PLANTED]).mean()),
        "f1": float(2 * (wrong & found["flagged"]).sum() / (wrong.sum() + found["flagged"].sum())),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path, nargs="?")
    if path := parser.parse_args().features:
        beside_datalab(path)
        return
    with tempfile.TemporaryDirectory() as place:
        path = Path(place) / "features.npy"
        labels = write_million(path)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            measured = pool.apply(measure_million, (path, *labels))
    Results("audit_million").add(rows=_ROWS, classes=_CLASSES, **measured)


if __name__ == "__main__":
    main()
