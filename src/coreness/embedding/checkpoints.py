"""Reading a file of weights without torch, and without running any code that it names.

A training script saves its settings beside the weights, as objects of any class. torch's own safe
loader refuses such a file whole. Here each of those objects becomes an inert placeholder.
"""

import pickle
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import safe_open

from coreness.storage.keys import file_digest

WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar")

_DEEPEST = 16
"""How far down in nested dictionaries tensors are looked for."""


@dataclass(frozen=True)
class Weights:
    """A file of weights, and the digest of its content, by which the cache knows it."""

    path: Path
    digest: str

    def check_unchanged(self) -> None:
        """Call it after reading. A training job may have written its next checkpoint since."""
        if file_digest(self.path) != self.digest:
            raise ValueError(f"{self.path} was changed while coreness was running; run it again")


class StoredTensor(NamedTuple):
    shape: tuple[int, ...]
    kind: str
    """The type of its numbers, as the file names it: F32, say, or FloatStorage."""
    member: str = ""
    """In a file of torch's, the member of the zip archive that holds its numbers."""
    offset: int = 0
    stride: tuple[int, ...] = ()


def read_contents(path: Path) -> dict[Any, Any]:
    """What was saved, with a `StoredTensor` for each tensor."""
    if path.suffix != ".safetensors" and not zipfile.is_zipfile(path):
        raise ValueError(f"{not_weights(path)}. Torch's format from before 1.6 is not safe to read")
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "numpy") as file:
                parts = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
                return {k: StoredTensor((*v.get_shape(),), v.get_dtype()) for k, v in parts.items()}
        with zipfile.ZipFile(path) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            with archive.open(name) as member:
                return dict(_Unpickler(member, name.removesuffix(".pkl")).load())
    except OSError:
        raise
    except Exception:  # a damaged pickle fails in a dozen ways
        raise not_weights(path) from None


def not_weights(path: Path) -> ValueError:
    return ValueError(
        f"{path} is not a file of plain weights; save model.state_dict() with torch.save "
        "or safetensors"
    )


def flattened(contents: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    """The values of nested dictionaries, each under its keys joined by dots."""

    seen = set()  # saved settings may refer to their parents

    def walk(part: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        seen.add(id(part))
        for key, value in part.items():
            if not isinstance(value, dict):
                yield f"{prefix}{key}", value
            elif id(value) not in seen and prefix.count(".") < _DEEPEST:
                yield from walk(value, f"{prefix}{key}.")

    return walk(contents, "")


class _Placeholder(dict[Any, Any]):
    """Stands for an object of any class, and keeps its items and its attributes as items."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        pass

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __call__(self, *arguments: Any) -> _Placeholder:
        return _Placeholder()

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict) and "_modules" in state:  # a whole network was saved
            self.update(state["_parameters"] | state["_buffers"] | state["_modules"])
        elif isinstance(state, dict):
            self.update(state)

    def extend(self, items: Any) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    """It imports nothing. Every name gives a new object, so a file can't alter a shared one."""

    def __init__(self, file: Any, folder: str) -> None:
        super().__init__(file)
        self._folder = folder

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, stride, *_: StoredTensor(
                shape, storage[0], storage[1], offset, stride
            )
        if module == "torch._utils" and name.startswith("_rebuild_parameter"):
            return lambda tensor, *_: tensor
        return type(name, (_Placeholder,), {})

    def persistent_load(self, storage: Any) -> tuple[str, str]:
        _, kind, key, *_ = storage
        return kind.__name__, f"{self._folder}/{key}"
