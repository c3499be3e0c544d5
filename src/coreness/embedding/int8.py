"""Running the 8-bit graph in ONNX Runtime.

Each core takes one image at a time. So an image's features never depend on the images beside it,
as they would if a batch shared its scales, and no core waits for another.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from coreness.embedding.base import Images, squeezed
from coreness.embedding.checkpoints import Weights
from coreness.embedding.dinov2 import DINOV2, MEAN, PATCH, STD, trained_side
from coreness.embedding.downloads import published_weights
from coreness.embedding.int8_graph import Graph, dinov2_graph
from coreness.embedding.model_cards import Card
from coreness.foundation.arrays import Array
from coreness.foundation.progress import progress
from coreness.numerics.threads import thread_count
from coreness.sources.image_files import ImageFiles

_IMAGES_PER_THREAD = 16


def int8_features(
    weights: Weights | None, card: Card, size: int | None, images: Images
) -> Iterator[Array]:
    grid = (size or trained_side(weights)) // PATCH
    network, side = int8_network(weights, card, grid), grid * PATCH
    count, threads = images.shape[0], thread_count()
    step = threads * _IMAGES_PER_THREAD
    with ThreadPoolExecutor(threads) as pool, progress("features", count, "image") as bar:
        running = None
        for start in range(0, count + step, step):  # a block is read while the one before runs
            block = np.arange(start, min(start + step, count))
            finished, running = running, pool.map(network, _pictures(images, block, side))
            if finished:
                yield (rows := np.stack(list(finished)))
                bar.update(len(rows))


def _pictures(images: Images, block: Array, side: int) -> list[Image.Image]:
    if isinstance(images, ImageFiles):
        return images.map(partial(squeezed, side=side), block, side)
    colours = (np.broadcast_to(image, (*image.shape[:2], 3)) for image in images[block])
    return [squeezed(Image.fromarray(image), side) for image in colours]


def int8_network(weights: Weights | None, card: Card, grid: int) -> Callable[[Any], Array]:
    """From a picture of grid × grid patches to its features."""
    state = load_file(weights.path if weights else published_weights(DINOV2))
    if weights:
        weights.check_unchanged()
    state = {name: values.astype(np.float32, copy=False) for name, values in state.items()}
    inputs = {"mean": MEAN, "std": STD} | card.inputs
    mean, std = (np.array(inputs[name], np.float32) for name in ("mean", "std"))
    run = _session(dinov2_graph(state, grid, mean, std, signed_products_are_exact()))

    def features(picture: Any) -> Array:
        patches = np.asarray(picture).reshape(grid, PATCH, grid, -1).swapaxes(1, 2)
        return run(patches.astype(np.float32, order="C").reshape(grid**2, -1))[0]

    return features


def signed_products_are_exact() -> bool:
    """x86 processors without VNNI add pairs of products in 16 bits, which overflows.

    Their slower instructions for unsigned weights give the right sums.
    """
    graph, ones = Graph(signed=True), np.ones((64, 64), np.float32)
    product = _session(graph.model(ones.shape, graph.linear("input", ones, 0 * ones[0])))
    return bool(np.allclose(product(ones), len(ones)))


def _session(model: bytes) -> Callable[[Array], Array]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would report its use to Microsoft
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda values: session.run(None, {"input": values})[0]
