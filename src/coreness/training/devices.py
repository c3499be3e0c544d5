"""Choosing the device and the precision, and describing them for the record."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from coreness.algorithms import gpu
from coreness.hardware import cpu_name


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu":
        torch.cuda.set_device(gpu.require(name))  # graphs are captured on the current device
    return torch.device(name)


def free_gpu_memory(device: torch.device) -> int:
    return torch.cuda.mem_get_info()[0] if device.type == "cuda" else 0


def uses_bf16(precision: str, device: torch.device) -> bool:
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # oneDNN also emulates bf16, which is slower than fp32, so ask for the instructions.
    return torch.cpu._is_avx512_bf16_supported()


def exact_float32() -> AbstractContextManager[None]:
    """cuDNN without TF32, and without tuning itself for every new batch size."""
    return torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False)


def describe(device: torch.device, precision: str) -> dict[str, Any]:
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu_name(),
        "threads": torch.get_num_threads(),
        "precision": "bf16" if uses_bf16(precision, device) else "fp32",
        "torch": str(torch.__version__),
    }
