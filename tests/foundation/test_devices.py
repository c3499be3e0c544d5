"""The choice of device on made-up machines, and the precision switches on the real PyTorch."""

import os
from types import SimpleNamespace

import pytest
import torch

from coreness.foundation import devices
from coreness.numerics import gpu

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nAdvice follows."
OLD, H100, RTX = None, (9, 0), (8, 9)


@pytest.fixture
def machine(monkeypatch):
    """Call with each GPU's compute capability, or None for one that PyTorch wasn't built for."""

    def forget():
        devices.best_device.cache_clear()
        devices._trial_failure.cache_clear()

    def make(*gpus, mps=None):
        def capability(name):
            return gpus[torch.device(name).index or 0]

        def trial(device):
            if device.type == "mps" and mps == "old":
                raise NotImplementedError("The operator is not implemented for MPS. If you want")
            if device.type == "cuda" and capability(device) is None:
                raise RuntimeError(NO_KERNEL)

        monkeypatch.setattr(devices, "_trial", trial)
        monkeypatch.setattr(gpu, "_has_driver", lambda: bool(gpus))
        monkeypatch.setattr(torch.version, "hip", None)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capability)
        monkeypatch.setattr(torch.cuda, "set_device", current.append)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: bool(mps))
        return current

    current = []
    forget()
    yield make
    forget()


@pytest.mark.parametrize(
    ("gpus", "mps", "chosen", "made_current", "warning"),
    [
        ((), None, "cpu", [], None),
        ((RTX,), None, "cuda", [0], None),
        ((OLD,), None, "cpu", [], "no kernel image"),
        ((OLD, RTX), None, "cuda:1", [1], "no kernel image"),
        ((), "new", "mps", [], None),
        ((), "old", "cpu", [], "not implemented for MPS"),
    ],
)
def test_auto_takes_the_first_gpu_that_works(
    machine, caplog, gpus, mps, chosen, made_current, warning
):
    current = machine(*gpus, mps=mps)
    assert devices.resolve_device("auto") == torch.device(chosen)
    assert current == made_current
    devices.resolve_device("auto")
    assert [warning in message for message in caplog.messages] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("name", "mps", "cause"),
    [
        ("cuda", None, "can't run on it: CUDA error: no kernel image .* device$"),
        ("cuda:2", None, "sees 2 GPUs"),
        ("mps", None, "sees no Apple GPU"),
        ("mps", "old", "can't run on it: The operator is not implemented for MPS$"),
    ],
)
def test_a_named_device_that_cannot_work_is_refused(machine, name, mps, cause):
    machine(OLD, RTX, mps=mps)
    with pytest.raises(ValueError, match=cause):
        devices.resolve_device(name)
    with pytest.raises(ValueError, match=cause), gpu.using(name):
        pass


def test_the_trial_passes_on_a_device_that_works():
    assert devices._trial_failure("cpu") is None
    assert devices._trial_failure("meta")  # which holds no data to copy back


@pytest.mark.parametrize(
    ("gpus", "name", "chosen"),
    [
        ((H100,), "auto", "cuda"),
        ((OLD, H100), "auto", "cuda:1"),
        ((RTX, H100), "cuda:1", "cuda:1"),
        ((H100,), "cpu", None),
        ((OLD,), "auto", None),
        ((RTX,), "auto", None),
        ((RTX,), "cuda", None),
        (((12, 0),), "auto", None),
        ((), "auto", None),
        ((), "mps", None),
    ],
)
def test_float64_goes_only_to_a_gpu_that_is_fast_at_it(machine, gpus, name, chosen):
    machine(*gpus, mps=None if gpus else "new")
    with gpu.using(name):
        assert gpu.for_work(1e15) == chosen


@pytest.mark.parametrize(("family", "fast"), [("gfx942:sramecc+", True), ("gfx1100", False)])
def test_amd_gpus_are_told_apart_by_family(monkeypatch, family, fast):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    properties = SimpleNamespace(gcnArchName=family)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
    assert devices.has_fast_float64("cuda") == fast


def test_an_apple_gpu_gets_float32_channels_first_and_its_own_name(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "get_name", lambda: "Apple M2", raising=False)
    mps = torch.device("mps")
    described = devices.describe(mps, "auto")
    assert (described["device"], described["precision"]) == ("Apple M2 GPU", "fp32")
    network = SimpleNamespace(to=lambda _, memory_format: memory_format)
    assert devices.to_device(network, mps) == torch.contiguous_format
    assert devices.to_device(network, torch.device("cpu")) == torch.channels_last


OPERATIONS = ["cudnn.conv", "cuda.matmul", "mkldnn.conv", "mkldnn.matmul"]
SETTINGS = [
    "pass",
    "torch.backends.cudnn.allow_tf32 = False; torch.backends.cudnn.benchmark = True",
    "torch.backends.cuda.matmul.allow_tf32 = True",
    "torch.set_float32_matmul_precision('medium')",
    "torch.backends.fp32_precision = 'tf32'",
    "torch.backends.cudnn.fp32_precision = 'tf32'",
    "torch.backends.cudnn.conv.fp32_precision = 'ieee'",
    "torch.backends.cuda.matmul.fp32_precision = 'tf32'",
    "torch.backends.mkldnn.conv.fp32_precision = 'bf16'",
    "torch.backends.mkldnn.matmul.fp32_precision = 'ieee'",
]


def switches():
    """Every switch of both APIs. Reading an old one raises if a new one disagrees with it."""
    names = ["cudnn.allow_tf32", "cuda.matmul.allow_tf32", "cudnn.benchmark"]
    names += ["fp32_precision", "cudnn.fp32_precision"]
    names += [f"{operation}.fp32_precision" for operation in OPERATIONS]
    found = {}
    for name in [*(f"backends.{name}" for name in names), "get_float32_matmul_precision()"]:
        try:
            found[name] = eval(f"torch.{name}")
        except RuntimeError:
            found[name] = "raises"
    return found


def in_a_child(work):
    """Some of PyTorch's first settings can't be set again, so each case gets a fork of its own."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, repr(work()).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return eval(text or "'the child raised'")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("second", SETTINGS)
@pytest.mark.parametrize("first", [SETTINGS[0], *SETTINGS[3:5]])
def test_exact_float32_holds_and_leaves_no_trace_under_either_api(first, second):
    def observe(with_block):
        exec(f"{first}\n{second}")
        inside = None
        if with_block:
            with pytest.raises(KeyError), devices.exact_float32():
                inside = switches()
                raise KeyError
        after = [switches()]
        torch.backends.fp32_precision = "ieee"  # what inherited its value must still inherit it
        after.append(switches())
        return inside, after

    inside, after = in_a_child(lambda: observe(True))
    assert after == in_a_child(lambda: observe(False))[1]
    exact = {f"backends.{operation}.fp32_precision": "ieee" for operation in OPERATIONS}
    exact |= {"backends.cudnn.benchmark": False, "backends.cuda.matmul.allow_tf32": False}
    assert inside.items() >= exact.items()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_product_is_exact_whatever_the_caller_allows(device):
    rows = torch.randn(256, 256, generator=torch.Generator().manual_seed(0)).to(device)
    expected = rows @ rows
    torch.set_float32_matmul_precision("medium")
    try:
        with devices.exact_float32():
            assert torch.equal(rows @ rows, expected)
    finally:
        torch.set_float32_matmul_precision("highest")
