"""Pretrained models on a folder of classes: what they cost, and how good their features are."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from timing import Results, seconds

from coreness.curation.embeddings import embed
from coreness.curation.evidence import Trial
from coreness.curation.features import choose_model, with_cached_precision
from coreness.curation.intake import Intake
from coreness.curation.options import DEFAULT_MODEL, DEFAULT_SIZE
from coreness.embedding.base import Embedder, squeezed
from coreness.embedding.stored import embed as stored_features
from coreness.foundation.arrays import Array, encode_labels
from coreness.foundation.devices import uses_bf16
from coreness.numerics.intervals import half_width
from coreness.numerics.logistic import fit_logistic
from coreness.selectors import SELECTORS
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache

_MODELS = (("resnet18.a1_in1k", 224), (DEFAULT_MODEL, 112), (DEFAULT_MODEL, DEFAULT_SIZE))
_SPLITS = 10
_CACHED = 50_000


def merit(folder: Path, step: int, results: Results) -> None:
    """A linear probe's accuracy on splits of the training images, from each kind of subset."""
    samples = Intake.of(folder).samples()
    data = samples.data
    train = data.train.take(np.arange(0, len(data.train), step))
    data = type(data)(train, train.take(np.arange(0)), data.class_names, data.domain)
    for name, size in _MODELS:
        intake = Intake.of(folder, model=name, size=size, device="cpu")
        features, network = intake.features(samples, train.rows)
        alone = np.arange(len(features))
        trials = [
            Trial.whole(data, features, alone, seed).scorable()
            for seed in range(100, 100 + _SPLITS)
        ]
        for fraction in (0.03, 0.1, 0.25, 1.0):
            count = round(fraction * len(trials[0].pool))
            cover, random = (
                100 * np.array([t.right(t.select(s, count, t.seed), t.seed).mean() for t in trials])
                for s in (SELECTORS["cover"](), SELECTORS["random"]())
            )
            results.add(
                model=name,
                size=size,
                precision=(network or {}).get("precision", "fp32"),
                images=len(train),
                fraction=fraction,
                cover=float(cover.mean()),
                random=float(random.mean()),
                half_width=half_width(cover - random),
            )


def plain_model() -> Any:
    return timm.create_model(DEFAULT_MODEL, True, num_classes=0, img_size=224).eval()


@torch.inference_mode()
def cost(folder: Path, step: int, results: Results) -> None:
    """A new process with an empty cache, beside a bare forward pass at its best batch size."""
    precision = "bf16" if uses_bf16("auto", torch.device("cpu")) else "fp32"
    kind = torch.bfloat16 if precision == "bf16" else torch.float32
    model, passes = plain_model().to(kind), []
    for batch, repeats in ((4, 8), (16, 4), (64, 1)):
        forward = partial(model, torch.randn(batch, 3, 224, 224, dtype=kind))
        forward()
        passes.append(np.median([_milliseconds(forward) for _ in range(repeats)], axis=0) / batch)
    bare = np.min(passes, axis=0)

    def add(route: str, times: Array) -> None:
        (ms, cpu_ms), (speed_up, cpu_speed_up) = times.tolist(), (bare / times).tolist()
        results.add(route=route, ms=ms, speed_up=speed_up, cpu_ms=cpu_ms, cpu_speed_up=cpu_speed_up)

    add(f"A bare forward pass of timm at 224 px in {precision}", bare)
    paths = sorted(path for path in folder.rglob("*.*") if path.is_file())
    with tempfile.TemporaryDirectory() as place:

        def run(cache: str, *words: Any) -> Array:
            variables = os.environ | {"CORENESS_CACHE": f"{place}/{cache}"}
            call = partial(subprocess.run, env=variables, check=True, capture_output=True)
            return _milliseconds(partial(call, [sys.executable, "-c", *words])) / len(paths)

        embedding = "import sys, coreness; coreness.embed(sys.argv[1], device='cpu')"
        add("`coreness.embed`", run("first", embedding, folder))
        results.add(cached=_CACHED, seconds=_cached_lookup(Cache(Path(place))))
        for path in paths:
            copy = Path(place, "larger", path.relative_to(folder))
            copy.parent.mkdir(parents=True, exist_ok=True)
            Image.open(path).resize((500, 375)).save(copy, "JPEG", quality=90)
        add("The same, on copies of 500×375 px", run("second", embedding, f"{place}/larger"))
        selecting = "from coreness.commands.select import main; main()"
        select = [selecting, folder, "-q", "--device", "cpu", "--force", "--out", f"{place}/out"]
        run("first", *select)  # Numba compiles once for an installation
        add("The whole of `coreness-select`, with its report", run("third", *select))


def _milliseconds(work: Callable[[], object]) -> Array:
    """On the clock, and of CPU time in this process and its children."""
    start = time.perf_counter(), sum(os.times()[:4])
    work()
    return 1e3 * (np.array([time.perf_counter(), sum(os.times()[:4])]) - start)


def _cached_lookup(cache: Cache) -> float:
    """Of features that were stored 250 at a time, as a slow machine stores them."""
    proxy, rng = choose_model(DEFAULT_MODEL, None, DEFAULT_SIZE), np.random.default_rng(0)

    class Noise(Embedder):
        def identity(self) -> dict[str, Any]:
            return proxy.on("cpu").embedder().identity()

        def features(self, images: Any, device: str) -> Iterator[Array]:
            yield rng.standard_normal((images.shape[0], 384), np.float32)

    digests = rng.integers(2**63, size=_CACHED, dtype=np.uint64)
    images = ImageFiles(np.arange(_CACHED), digests, 64, lambda *_: Image.new("RGB", (1, 1)))
    for part in np.arange(_CACHED).reshape(-1, 250):
        stored_features(Noise(), images.take(part), cache, "cpu")

    def look_up() -> None:
        embedder = with_cached_precision(proxy, images, cache).embedder()
        stored_features(embedder, images, cache, "cpu")

    return seconds(look_up, clock=time.process_time)


def right(features: Array, labels: Array) -> Array:
    """For each image, how often a linear probe that was fitted without it is right, in percent."""
    folds, repeats = (2, 1) if len(labels) > 10_000 else (5, 5)
    ids, hits = encode_labels(labels, len(labels))[1], np.zeros(len(labels))
    for seed in range(repeats):
        fold_of = np.random.default_rng(seed).permutation(len(ids)) % folds
        for held in fold_of == np.arange(folds)[:, None]:
            probe = fit_logistic(features[~held], ids[~held])
            hits[held] += probe.predict(features[held]) == ids[held]
    return 100 * hits / repeats


def accuracy(folder: Path, step: int, results: Results) -> None:
    """The .npz files of --save-features in a folder, each paired with the first by name."""
    first = None
    for path in sorted(folder.glob("*.npz")):
        found = embed(path)
        rows = np.flatnonzero(np.array(found.splits) == "train")[::step]
        hits = right(np.asarray(found.features[rows]), np.array(found.labels)[rows])
        first = hits if first is None else first
        results.add(
            **json.loads(np.load(path)["network"].item()),
            images=len(rows),
            accuracy=float(hits.mean()),
            change=float((hits - first).mean()),
            half_width=half_width(hits - first),
        )


def framing(folder: Path, step: int, results: Results) -> None:
    """Wide images that are made from square photos, and three ways to bring them to a square."""
    train: Any = Intake.of(folder).samples().data.train
    rows, rng = np.arange(0, len(train), step), np.random.default_rng(0)
    photos = train.images.map(partial(squeezed, side=224), rows, 224)

    def widened(photo: Image.Image, times: int, at_side: bool) -> Image.Image:
        """The background is an enlarged corner of a random photo."""
        corner = photos[rng.integers(len(photos))].crop((0, 0, 32 * times, 32))
        wide, spare = corner.resize((224 * times, 224)), 224 * (times - 1)
        wide.paste(photo, (spare * int(rng.integers(2)) if at_side else spare // 2, 0))
        return wide

    scenes = {
        "3:2, filled by the subject": [photo.crop((0, 37, 224, 187)) for photo in photos],
        "2:1, subject in the middle": [widened(photo, 2, False) for photo in photos],
        "2:1, subject at one side": [widened(photo, 2, True) for photo in photos],
        "3:1, subject at one side": [widened(photo, 3, True) for photo in photos],
    }
    square = DEFAULT_SIZE, DEFAULT_SIZE
    framings: dict[str, Callable[[Image.Image], Image.Image]] = {
        "squeezed": partial(squeezed, side=DEFAULT_SIZE),
        "cropped": partial(ImageOps.fit, size=square),
        "padded": partial(ImageOps.pad, size=square, color="grey"),
    }
    embedder = choose_model(DEFAULT_MODEL, None, DEFAULT_SIZE, "int8").embedder()
    for scene, images in scenes.items():
        scores = {}
        for name, frame in framings.items():
            blocks = embedder.features(np.stack([np.asarray(frame(i)) for i in images]), "cpu")
            scores[name] = float(right(np.concatenate(list(blocks)), train.labels[rows]).mean())
        results.add(scene=scene, images=len(rows), **scores)


def main() -> None:
    benchmarks = {own.__name__: own for own in (cost, merit, accuracy, framing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=benchmarks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", help="for the record")
    parser.add_argument("--step", type=int, default=1, help="use one image in so many")
    given = parser.parse_args()
    benchmarks[given.what](given.folder, given.step, Results(f"{given.what}_{given.name}"))


if __name__ == "__main__":
    main()
