"""Max pooling whose backward pass on a CPU doesn't spend its time writing zeros.

PyTorch fills a bf16 tensor one value at a time, which costs a sixth of a small network's step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Halve(nn.MaxPool2d):
    """The maximum of each 2 x 2 window."""

    def __init__(self, ceil_mode: bool = False) -> None:
        super().__init__(2, ceil_mode=ceil_mode)

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and input.dtype == torch.bfloat16 and input.requires_grad:
            return _Halve.apply(input, self.ceil_mode)
        return super().forward(input)


class _Halve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, ceil_mode: bool) -> Tensor:
        maxima, places = functional.max_pool2d(maps, 2, ceil_mode=ceil_mode, return_indices=True)
        context.save_for_backward(places)
        context.size = maps.shape[2:]
        return maxima

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        places, values = (_by_pixel(t) for t in (*context.saved_tensors, *gradients))
        count, _, channels = values.shape
        spread = torch.zeros(count, context.size.numel(), channels, dtype=torch.int16)
        spread.scatter_(1, places, values.view(torch.int16))  # the windows don't overlap
        return spread.view(torch.bfloat16).unflatten(1, context.size).permute(0, 3, 1, 2), None


def _by_pixel(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1, 2)
