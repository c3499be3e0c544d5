"""Pretrained models for coreness-select on a folder of classes: their merit, and their cost."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import Results, seconds

from coreness.curation.evidence import Trial
from coreness.curation.features import choose_model, features_of
from coreness.curation.options import DEFAULT_MODEL
from coreness.numerics.intervals import half_width
from coreness.selectors import SELECTORS
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache, default_cache

_MODELS = (("resnet18.a1_in1k", 224), (DEFAULT_MODEL, 112), (DEFAULT_MODEL, 224))
_SPLITS = 10
_BATCH = 16


def merit(folder: Path, step: int, results: Results) -> None:
    """A linear probe's accuracy on splits of the training images, from each kind of subset."""
    cache = default_cache()
    data = open_source(folder, Reading(), 64, cache).data
    train = data.train.take(np.arange(0, len(data.train), step))
    data = type(data)(train, train.take(np.arange(0)), data.class_names, data.domain)
    for name, size in _MODELS:
        features = features_of(data, choose_model(name, None, size), cache, "cpu")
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
                images=len(train),
                fraction=fraction,
                cover=float(cover.mean()),
                random=float(random.mean()),
                half_width=half_width(cover - random),
            )


@torch.no_grad()
def cost(folder: Path, results: Results) -> None:
    """From files to stored features with an empty cache, beside the network alone."""
    for name, size in _MODELS:
        proxy = choose_model(name, None, size)
        embedder: Any = proxy.changed(precision="bf16").embedder()
        network = embedder.network()
        network.to(memory_format=torch.channels_last).eval()
        inputs = torch.randn(_BATCH, size, size, 3, dtype=torch.bfloat16).permute(0, 3, 1, 2)
        network.body(inputs)
        bare = seconds(partial(network.body, inputs), 15) / _BATCH
        with tempfile.TemporaryDirectory() as place:
            start, cache = time.perf_counter(), Cache(Path(place))
            count = len(
                features_of(open_source(folder, Reading(), 64, cache).data, proxy, cache, "cpu")
            )
            whole = (time.perf_counter() - start) / count
        results.add(
            model=name,
            size=size,
            images=count,
            forward_ms=1e3 * bare,
            ms=1e3 * whole,
            ratio=whole / bare,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("merit", "cost"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", help="for the record")
    parser.add_argument("--step", type=int, default=1, help="use one image in so many")
    given = parser.parse_args()
    results = Results(f"{given.what}_{given.name}")
    if given.what == "merit":
        merit(given.folder, given.step, results)
    else:
        cost(given.folder, results)


if __name__ == "__main__":
    main()
