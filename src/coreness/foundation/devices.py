"""Choosing the device and the precision, and describing them for the record."""

import ctypes
import logging
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import torch
from torch import nn

from coreness.foundation.hardware import cpu_name

log = logging.getLogger(__name__)

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_FAST_FLOAT64 = {(6, 0), (7, 0), (8, 0), (9, 0), (10, 0)}
"""The compute capabilities of the P100, V100, A100, H100 and B200 families. These take float64 at
half the speed of float32, and NVIDIA's other GPUs at a 32nd or less."""


def resolve_device(name: str) -> torch.device:
    device = torch.device(best_device() if name == "auto" else name)
    require(str(device))
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)  # graphs are captured on the current device
    return device


@cache
def best_device() -> str:
    """What "auto" means: the first GPU that the installed PyTorch can run on, or else the CPU."""
    names = [f"cuda:{i}" if i else "cuda" for i in range(torch.cuda.device_count())]
    for name in names + ["mps"] * torch.backends.mps.is_available():
        if not (failure := _trial_failure(name)):
            return name
        log.warning("PyTorch %s can't run on %s, so it is not used: %s", _version(), name, failure)
    return "cpu"


def require(name: str) -> None:
    """Raise a ValueError that names the cause, unless PyTorch can run on the device."""
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device={name}, but PyTorch sees {torch.cuda.device_count()} GPUs")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise ValueError("device=mps, but PyTorch sees no Apple GPU")
    if device.type != "cpu" and (failure := _trial_failure(name)):
        raise ValueError(f"device={name}, but PyTorch {_version()} can't run on it: {failure}")


@cache
def _trial_failure(name: str) -> str | None:
    """PyTorch also lists GPUs that it was not built for, and fails only when a kernel runs."""
    try:
        _trial(torch.device(name))
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0].partition(". ")[0] or repr(error)
    return None


def _trial(device: torch.device) -> None:
    """Run a few kernels, among them two that not every backend of PyTorch has."""
    image = torch.ones(1, 1, 4, 4, dtype=torch.float32, device=device)
    image.index_copy_(0, torch.zeros(1, dtype=torch.int64, device=device), image + 1)
    nn.functional.interpolate(image, 2, mode="bicubic", antialias=True).cpu()


def has_fast_float64(name: str) -> bool:
    """Whether the device is a GPU that beats the CPU at float64. Apple's have no float64 at all."""
    if torch.device(name).type != "cuda":
        return False
    if torch.version.hip:  # AMD's data-centre GPUs are its gfx9 family
        return torch.cuda.get_device_properties(name).gcnArchName.startswith("gfx9")
    return torch.cuda.get_device_capability(name) in _FAST_FLOAT64


def to_device(network: nn.Module, device: torch.device) -> nn.Module:
    """Move a network, laid out channels-last for speed.

    On Apple's GPUs it stays channels-first, because many releases of PyTorch give wrong gradients
    there for batch norm on channels-last tensors (pytorch/pytorch#175189).
    """
    layout = torch.contiguous_format if device.type == "mps" else torch.channels_last
    return network.to(device, memory_format=layout)  # type: ignore[call-overload]


@cache
def keep_freed_memory() -> None:
    """glibc would hand each step's tensors back to the system, and fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 1 << 30)):
            ctypes.CDLL(None).mallopt(option, value)


def free_gpu_memory(device: torch.device) -> int:
    return torch.cuda.mem_get_info()[0] if device.type == "cuda" else 0


def uses_bf16(precision: str, device: torch.device) -> bool:
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # oneDNN also emulates bf16, which is slower than fp32, so ask for the instructions.
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def exact_float32() -> Iterator[None]:
    """Keep float32 products and convolutions from being rounded to TF32 or bf16 in the block.

    The caller's settings are put back afterwards, whichever of PyTorch's two APIs made them.
    """
    backends: Any = torch.backends
    with ExitStack() as undo:

        def override(owner: object, name: str, value: object) -> None:
            if (before := getattr(owner, name)) != value:
                setattr(owner, name, value)
                undo.callback(setattr, owner, name, before)

        cudnn, matmul, mkldnn = backends.cudnn, backends.cuda.matmul, backends.mkldnn
        override(cudnn, "benchmark", False)
        # Parents come first, so that a setting which only inherits is never written.
        for owner in (backends, cudnn, cudnn.conv, mkldnn.conv, mkldnn.matmul):
            override(owner, "fp32_precision", "ieee")
        # Some CUDA kernels still read the old switch for products, so it is turned off as well.
        # Reading it raises if the caller has set only the new one, and then it is off already.
        with suppress(RuntimeError):
            if matmul.allow_tf32 and torch.get_float32_matmul_precision() == "medium":
                # Going back to "medium" overwrites the first of these.
                undo.callback(setattr, mkldnn.matmul, "fp32_precision", "ieee")
                undo.callback(torch.set_float32_matmul_precision, "medium")
            override(matmul, "allow_tf32", False)
        override(matmul, "fp32_precision", "ieee")
        yield


def describe(device: torch.device, precision: str) -> dict[str, Any]:
    return {
        "device": _device_name(device),
        "threads": torch.get_num_threads(),
        "precision": "bf16" if uses_bf16(precision, device) else "fp32",
        "torch": _version(),
    }


def _device_name(device: torch.device) -> str:
    if device.type == "mps":
        return f"{torch.backends.mps.get_name()} GPU"
    return torch.cuda.get_device_name(device) if device.type == "cuda" else cpu_name()


def _version() -> str:
    return str(torch.__version__)
