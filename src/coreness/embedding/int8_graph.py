"""DINOv2 as an ONNX graph whose linear layers multiply in 8-bit integers.

The graph is written straight from the weights. That takes a tenth of a second, where importing
torch, exporting and quantising would take many, so no prepared model needs to be stored.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from coreness.foundation.arrays import Array, Arrays

_HEAD_WIDTH = 64
_RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


class Graph:
    """Nodes in the order in which they are added. An input is a node's name, or a constant."""

    def __init__(self, signed: bool) -> None:
        self._signed = signed
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def linear(self, inputs: str, weight: Array, bias: Array) -> str:
        """Each output has its own scale. The inputs' scale is found anew for each image."""
        scale = np.maximum(np.abs(weight).max(axis=1) / 127, 1e-30)
        levels = np.rint(weight / scale[:, None]).astype(np.int8).T
        zero: Any = ""
        if not self._signed:
            levels, zero = levels.view(np.uint8) ^ 128, np.full(len(scale), 128, np.uint8)
        return self("DynamicQuantizeMatMul", inputs, levels, scale, zero, bias, domain=_RUNTIME)

    def model(self, shape: tuple[int, ...], output: str) -> bytes:
        """The graph from "input", which has that shape, to the named node."""
        ends = (("input", shape), (output, None))
        first, last = (helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in ends)
        graph = helper.make_graph(self._nodes, "coreness", [first], [last], self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name


def dinov2_graph(state: Arrays, grid: int, mean: Array, std: Array, signed: bool) -> bytes:
    """It takes one image, as grid² rows that each hold a patch's pixels from 0 to 255."""
    graph = Graph(signed)
    kernel = state["patch_embed.proj.weight"].transpose(2, 3, 1, 0) / std[:, None]
    width = kernel.shape[-1]
    bias = state["patch_embed.proj.bias"] - (kernel * mean[:, None]).sum(axis=(0, 1, 2))
    positions = state["pos_embed"][0]
    tokens = graph("MatMul", "input", kernel.reshape(-1, width) / 255)
    tokens = graph("Add", tokens, _resampled(positions[1:], grid) + bias)
    tokens = graph("Concat", state["cls_token"][0] + positions[:1], tokens, axis=0)
    depth = sum(name.endswith("ls1.gamma") for name in state)
    for number in range(depth):
        prefix = f"blocks.{number}."
        block = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
        tokens = _block(graph, tokens, block, width, last=number == depth - 1)
    return graph.model((grid**2, kernel.size // width), _norm(graph, tokens, state, "norm"))


def _block(graph: Graph, tokens: str, state: Arrays, width: int, last: bool) -> str:
    """The features are the class token, so the last block computes no other."""

    def linear(inputs: str, name: str, gain: Array) -> str:
        weight, bias = state[f"{name}.weight"], state[f"{name}.bias"]
        return graph.linear(inputs, weight * gain[:, None], bias * gain)

    def heads(part: int, order: list[int]) -> str:
        values = graph("Slice", joined, [part * width], [(part + 1) * width], [1])
        values = graph("Slice", values, [0], [1], [0]) if last and part == 0 else values
        values = graph("Reshape", values, [-1, width // _HEAD_WIDTH, _HEAD_WIDTH])
        return graph("Transpose", values, perm=order)

    gain = np.repeat(np.array([_HEAD_WIDTH**-0.5, 1, 1], np.float32), width)
    joined = linear(_norm(graph, tokens, state, "norm1"), "attn.qkv", gain)
    shares = graph("Softmax", graph("MatMul", heads(0, [1, 0, 2]), heads(1, [1, 2, 0])))
    mixed = graph("Transpose", graph("MatMul", shares, heads(2, [1, 0, 2])), perm=[1, 0, 2])
    change = linear(graph("Reshape", mixed, [-1, width]), "attn.proj", state["ls1.gamma"])
    tokens = graph("Add", graph("Slice", tokens, [0], [1], [0]) if last else tokens, change)

    normed = _norm(graph, tokens, state, "norm2")
    hidden = graph.linear(normed, state["mlp.fc1.weight"], state["mlp.fc1.bias"])
    change = linear(graph("Gelu", hidden, domain=_RUNTIME), "mlp.fc2", state["ls2.gamma"])
    return graph("Add", tokens, change)


def _norm(graph: Graph, tokens: str, state: Arrays, name: str) -> str:
    weight, bias = state[f"{name}.weight"], state[f"{name}.bias"]
    return graph("LayerNormalization", tokens, weight, bias, epsilon=1e-6)


def _resampled(positions: Array, grid: int) -> Array:
    """Pillow's bicubic filter is the one that timm resamples positions with."""
    own = math.isqrt(len(positions))
    identity = Image.fromarray(np.eye(own, dtype=np.float32))
    blend = np.asarray(identity.resize((own, grid), Image.Resampling.BICUBIC))
    rows = (blend @ positions.reshape(own, -1)).reshape(grid, own, -1)
    return (blend @ rows).reshape(grid**2, -1)
