"""The default model at 224 pixels in each runtime that could serve it, on one thread.

It needs openvino and nncf, and a folder of photos.
"""

import copy
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bench_models import plain_model
from PIL import Image
from timing import Results, seconds

from coreness.embedding import int8
from coreness.embedding.dinov2 import MEAN, PATCH, STD
from coreness.embedding.model_cards import Card

_IMAGES = 32


@torch.no_grad()
def main() -> None:
    # Both libraries would report their use to Intel. Without this module, they do not.
    sys.modules["openvino_telemetry"], os.environ["NNCF_CI"] = None, "1"  # type: ignore[assignment]
    import nncf
    import openvino

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    paths = sorted(Path(sys.argv[1]).rglob("*.*"))
    chosen = paths[:: len(paths) // _IMAGES][:_IMAGES]
    pixels = np.array([Image.open(path).convert("RGB").resize((224, 224)) for path in chosen])
    inputs = torch.tensor((pixels / 255 - MEAN) / STD).permute(0, 3, 1, 2).float().contiguous()
    model, results = plain_model(), Results("runtimes")
    exact = model(inputs)

    def in_torch(network: Any, kind: torch.dtype = torch.float32) -> Callable[[], Any]:
        return lambda: torch.cat([network(part.to(kind)).float() for part in inputs.split(16)])

    def in_openvino(quantise: Callable[[Any], Any], **settings: Any) -> Callable[[], Any]:
        graph = openvino.convert_model(model, example_input=inputs[:1], input=[1, 3, 224, 224])
        settings["INFERENCE_NUM_THREADS"] = 1
        network = openvino.Core().compile_model(quantise(graph), "CPU", settings)
        return lambda: np.concatenate([network(image.numpy())[0] for image in inputs.split(1)])

    def in_onnx_runtime() -> Callable[[], Any]:
        network = int8.int8_network(None, Card(), 224 // PATCH)
        return lambda: np.stack([network(image) for image in pixels])

    calibration = nncf.Dataset([image.numpy() for image in inputs.split(1)])
    quantisation: Any = torch.ao.quantization
    per_channel = {torch.nn.Linear: quantisation.per_channel_dynamic_qconfig}
    runtimes: dict[str, Callable[[], Callable[[], Any]]] = {
        "torch, fp32": lambda: in_torch(model),
        "torch, bf16": lambda: in_torch(copy.deepcopy(model).bfloat16(), torch.bfloat16),
        "torch, dynamic int8": lambda: in_torch(quantisation.quantize_dynamic(model, per_channel)),
        "OpenVINO, dynamic int8": lambda: in_openvino(
            nncf.compress_weights,
            INFERENCE_PRECISION_HINT="f32",
            DYNAMIC_QUANTIZATION_GROUP_SIZE=128,
        ),
        "OpenVINO, int8 calibrated on the same photos": lambda: in_openvino(
            lambda graph: nncf.quantize(graph, calibration, model_type=nncf.ModelType.TRANSFORMER)
        ),
        "ONNX Runtime, dynamic int8": in_onnx_runtime,
    }
    for runtime, prepare in runtimes.items():
        start = time.process_time()
        run = prepare()
        preparing = time.process_time() - start
        cosine = torch.cosine_similarity(torch.as_tensor(run()), exact).mean().item()
        ms = 1e3 * seconds(run, 1, time.process_time) / _IMAGES
        results.add(runtime=runtime, preparing=preparing, ms=ms, cosine=cosine)


if __name__ == "__main__":
    main()
