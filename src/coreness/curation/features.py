"""The model that embeds a user's samples, with its size and its precision."""

from pathlib import Path

import numpy as np

from coreness.curation.options import DEFAULT_SIZE, SMALL_SIZE
from coreness.embedding.checkpoints import WEIGHT_SUFFIXES
from coreness.embedding.dinov2 import OWN_SIDE, is_dinov2, trained_side
from coreness.embedding.embedders import TimmEmbedder
from coreness.embedding.model_cards import card_of
from coreness.embedding.stored import unembedded
from coreness.foundation.arrays import Arrays
from coreness.foundation.checks import check_path, check_reachable
from coreness.signals.proxies import LOCAL_FOLDER, TimmProxy
from coreness.sources.image_files import ImageFiles
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache

_NEARLY_ALL = 0.9


def choose_model(
    model: str | Path, architecture: str | None, size: int | None, precision: str = "auto"
) -> TimmProxy:
    """From a timm name, a folder that timm saved, or a file of weights and its architecture."""
    name, path, weights = str(model), Path(model).expanduser(), None
    if "/" in name or path.is_dir():
        check_reachable(path / "config.json")
    if path.is_file() or path.suffix in WEIGHT_SUFFIXES:
        check_path(path, "there is no file of weights")
        name = architecture or card_of(path).architecture or path.stem.removesuffix(".pth")
        weights = str(path.absolute())
    elif architecture:
        raise ValueError(f"an architecture goes with a file of weights, and {model} is not one")
    elif (path / "config.json").is_file() or (path.is_dir() and "/" in name):
        name = f"{LOCAL_FOLDER}{path.absolute()}"
    proxy = TimmProxy(name=name, weights=weights, size=size, precision=precision)
    return proxy if precision == "auto" else proxy.on("cpu")  # this checks that it has int8


def check_model(proxy: TimmProxy, cache: Cache) -> None:
    """Raise now if the model can't be loaded, or not at its size. A model is tried only once."""
    embedder = proxy.changed(precision="fp32").embedder()
    assert isinstance(embedder, TimmEmbedder)

    def load() -> Arrays:
        embedder.network()
        return {}

    if not proxy.has_int8:
        cache.get("models", embedder.identity(), load)


def sized_for(proxy: TimmProxy, samples: Samples) -> TimmProxy:
    """The default model's own size is 518 pixels, which costs far more than it gains."""
    if proxy.size or samples.marks is None or not is_dinov2(proxy.architecture):
        return proxy
    given = proxy.card.inputs.get("input_size", [OWN_SIDE])[-1]
    if {given, trained_side(proxy.weights_file)} != {OWN_SIDE}:  # the user trained it at another
        return proxy
    marks = samples.marks[samples.marks["digest"] != 0]
    small = np.median(np.minimum(marks["width"], marks["height"])) <= SMALL_SIZE
    return proxy.changed(size=SMALL_SIZE if small else DEFAULT_SIZE)


def with_cached_precision(proxy: TimmProxy, images: ImageFiles, cache: Cache) -> TimmProxy:
    """With "auto" replaced by the precision in which the cache has nearly all the images, if any.

    Then features that a cluster's GPUs made serve a machine that has none, and no torch is loaded
    to ask about the hardware.
    """
    if proxy.precision != "auto":
        return proxy
    best, fewest = proxy, (1 - _NEARLY_ALL) * len(np.unique(images.digests))
    for precision in ["int8"] * proxy.has_int8 + ["bf16", "fp32"]:
        other = proxy.changed(precision=precision)
        if fewest and (missing := len(unembedded(other.embedder(), images, cache).rows)) < fewest:
            best, fewest = other, missing
    return best
