"""The features of a user's samples."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from coreness.curation.options import DEFAULT_MODEL, DEFAULT_SIZE, SMALL_SIZE
from coreness.embedding.stored import embed
from coreness.foundation.arrays import Array
from coreness.signals.proxies import TimmProxy
from coreness.sources.image_files import ImageFiles
from coreness.sources.samples import Samples
from coreness.sources.splits import Data
from coreness.storage.cache import Cache

_WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt")


def choose_model(model: str | Path, architecture: str | None, size: int | None) -> TimmProxy:
    """From a timm name, or a file of weights and the name of their architecture."""
    name, path, weights = str(model), Path(model).expanduser(), None
    if path.is_file() or path.suffix in _WEIGHT_SUFFIXES:
        if not path.is_file():
            raise ValueError(f"there is no file of weights {path}")
        name, weights = architecture or _architecture_of(path), str(path)
    elif architecture:
        raise ValueError(f"an architecture goes with a file of weights, and {model} is not one")
    return TimmProxy(name=name, weights=weights, size=size, precision="auto")


def sized_for(proxy: TimmProxy, samples: Samples) -> TimmProxy:
    """The default model's own size is 518 pixels, which costs far more than it gains."""
    if (
        proxy.size
        or samples.marks is None
        or not DEFAULT_MODEL.startswith(proxy.name.split(".")[0] + ".")
    ):
        return proxy
    small = (
        np.median(np.minimum(samples.marks["width"], samples.marks["height"])[samples.rows])
        <= SMALL_SIZE
    )
    return replace(proxy, size=SMALL_SIZE if small else DEFAULT_SIZE)


def _architecture_of(weights: Path) -> str:
    """As the config.json of a timm download says, or else the file's name."""
    config = weights.with_name("config.json")
    if config.is_file() and "architecture" in (fields := json.loads(config.read_bytes())):
        tag = fields.get("pretrained_cfg", {}).get("tag")
        return fields["architecture"] + (f".{tag}" if tag else "")
    import timm

    if not timm.is_model(weights.stem):
        raise ValueError(f"name the timm model that {weights} is for, with --architecture")
    return weights.stem


def features_of(data: Data, proxy: TimmProxy, cache: Cache, device: str) -> Array:
    """The training samples' rows, then the held-out samples'."""
    train, test = data.train.images, data.test.images
    if isinstance(train, np.ndarray):
        return train[:, 0, 0]
    assert isinstance(test, ImageFiles)
    return embed(proxy.embedder(data.domain), train + test, cache, device)
