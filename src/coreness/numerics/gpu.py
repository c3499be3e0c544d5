"""The products of a large class on a GPU, where there is one. Only then is torch loaded.

They are taken in float64, which no TF32 or autocast setting of the caller can round. Where the
GPU is slow at float64, as consumer GPUs are, or lacks it, as Apple's do, they stay on the CPU.
"""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coreness.foundation.arrays import Array
from coreness.foundation.checks import check_device

if TYPE_CHECKING:
    from torch import Tensor

_WORTH_STARTING = 4e11  # multiply-adds of a matrix product: seconds of a CPU, like starting CUDA
_MEMORY_BOUND = 20  # what one costs in a product with a vector
_TILE = 1 << 25

_device = ContextVar("device", default="auto")


@contextmanager
def using(device: str) -> Iterator[None]:
    """Set the device for the block. "auto" leaves an outer choice in force."""
    check_device(device)
    if device not in ("auto", "cpu"):
        from coreness.foundation import devices

        devices.require(device)
    token = _device.set(_device.get() if device == "auto" else device)
    try:
        yield
    finally:
        _device.reset(token)


def for_work(operations: float) -> str | None:
    """The GPU that should do so many multiply-adds, or None for the CPU."""
    device = _device.get()
    if device == "cpu" or (
        device == "auto" and (operations < _WORTH_STARTING or not _has_driver())
    ):
        return None
    from coreness.foundation import devices

    device = devices.best_device() if device == "auto" else device
    return device if devices.has_fast_float64(device) else None


def for_pairs(rows: Array) -> str | None:
    return for_work(rows.size * len(rows) / 2)


def for_passes(rows: Array, count: int) -> str | None:
    return for_work(_MEMORY_BOUND * rows.size * count)


def may_have_gpu() -> bool:
    """False only where torch would find none: NVIDIA's, AMD's or Apple's."""
    return _has_driver() or Path("/dev/kfd").exists() or sys.platform == "darwin"


@cache
def _has_driver() -> bool:
    """Without NVIDIA's driver, there is no need to spend seconds on importing torch."""
    return bool(find_library("cuda") or find_library("nvcuda"))


def _held(rows: Array, device: str) -> Tensor:
    import torch

    return torch.tensor(rows, device=device).double()


def _bands(rows: Tensor) -> Iterator[tuple[int, Tensor]]:
    height = max(1, _TILE // len(rows))
    return zip(range(0, len(rows), height), rows.split(height), strict=True)


def row_products(rows: Array, count: int) -> Callable[[int], Array]:
    """For up to `count` calls: every row's inner product with one of them."""
    if not (device := for_passes(rows, count)):
        return lambda pick: rows @ rows[pick]
    held = _held(rows, device)
    return lambda pick: (held @ held[pick]).float().cpu().numpy()


def pairs_above(
    unit: Array, floor: Callable[[], float], device: str
) -> Generator[tuple[Array, ...]]:
    """Heads, tails and products of the pairs that reach `floor`, a band of rows at a time."""
    held = _held(unit, device)
    for top, band in _bands(held):
        tile = band @ held[top:].T
        heads, tails = (tile >= floor()).triu_(1).nonzero(as_tuple=True)
        found = (heads + top).int(), (tails + top).int(), tile[heads, tails].float()
        yield tuple(values.cpu().numpy() for values in found)


def nearest(rows: Array, k: int, device: str) -> tuple[Array, Array]:
    """Each row's k nearest other rows, and their squared distances, nearest first."""
    held = _held(rows, device)
    norms = held.square().sum(1)
    found, squares = [], []
    for top, band in _bands(held):
        tile = norms.addmm(band, held.T, alpha=-2)
        tile.diagonal(top).fill_(np.inf)
        values, places = tile.topk(k, largest=False)
        found.append(places.cpu().numpy())
        squares.append((values + norms[top : top + len(band), None]).float().cpu().numpy())
    return np.concatenate(found), np.concatenate(squares)
