"""The report of 50,000 images in 1,000 classes with 10,000 findings: its size, and its speed.

The images are CIFAR-10's, as PNG files, which stay in the cache folder for the next run. The
features, classes and findings are made up. Chromium and chromedriver must be on PATH.
"""

import sys
import time
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from made_review import made_review
from PIL import Image
from timing import Results, load, seconds

from coreness.curation.review import Review
from coreness.datasets import DATASETS
from coreness.reporting.review.page import report_page
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache, default_cache

CLASSES = 1000
COUNTS = {"label": 7000, "duplicate": 2000, "conflict": 200, "outlier": 500, "quality": 300}

# Each action is timed until the browser has drawn the next frame.
_TIMED = """new Promise((done) => {
  const start = performance.now();
  %s;
  setTimeout(() => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))));
})"""
_ACTIONS = {
    "classes": "location.hash = 'classes'",
    "map": "location.hash = 'map'",
    "findings": "location.hash = 'findings?kind=label'",
    "decide_one": "document.querySelector('.card .suggested').click()",
    "decide_all": "['#select-open', '.bulk button'].map(q => document.querySelector(q).click())",
    "enlarge": "document.querySelector('.card .picture').click()",
}


def large_review(folder: Path, cache: Cache) -> Review:
    if not (done := folder / "written").exists():
        for row, pixels in enumerate(np.asarray(load(DATASETS["cifar10"]()).train.images)):
            path = folder / "images" / f"class {row % CLASSES}" / f"{row}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path, compress_level=1)
        done.touch()
    samples = open_source(folder / "images", Reading(), 64, cache)
    rng, labels = np.random.default_rng(0), samples.data.train.labels
    features = rng.normal(size=(CLASSES, 32))[labels] + 0.5 * rng.normal(size=(len(labels), 32))
    return made_review(samples, features.astype(np.float32), cache, **COUNTS)


def main() -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    results, cache = Results("report"), default_cache()
    folder = cache.root / "bench_report"
    files = large_review(folder, cache)
    archive = replace(files, samples=replace(files.samples, listing=None))
    for source, review in {"files": files, "archive": archive}.items():
        with TemporaryDirectory(dir=folder) as out:
            make = partial(report_page, replace(review, cache=Cache(Path(out))), Path(out))
            first, again = (seconds(make, runs, time.process_time) for runs in (1, 3))
            (path := Path(out) / "report.html").write_text(make(), "utf-8")
            with import_module("browsers").started("chromium", Path(out) / "browser") as browser:
                browser.resize(1280, 800)
                start = time.perf_counter()
                browser.open(path)
                browser.value(_TIMED % "")
                opening = time.perf_counter() - start
                actions = {
                    name: browser.value(_TIMED % own) / 1000 for name, own in _ACTIONS.items()
                }
            size = path.stat().st_size / 1e6
            results.add(
                source=source, megabytes=size, first=first, again=again, open=opening, **actions
            )


if __name__ == "__main__":
    main()
