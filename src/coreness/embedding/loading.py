"""Putting the weights of a user's checkpoint into a network."""

import logging
import zipfile
from collections.abc import Iterable, Iterator

import torch
from safetensors import safe_open
from torch import Tensor, nn

from coreness.embedding.checkpoints import (
    StoredTensor,
    Weights,
    flattened,
    not_weights,
    read_contents,
)

log = logging.getLogger(__name__)

_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class Checkpoint:
    """The tensors of a file. They are read only when a network takes them."""

    def __init__(self, weights: Weights) -> None:
        self._weights, self._path = weights, weights.path
        found = flattened(read_contents(self._path))
        self._tensors = {k: v for k, v in found if isinstance(v, StoredTensor)}
        if not self._tensors:
            raise not_weights(self._path)

    def shapes_for(self, network: nn.Module) -> dict[str, tuple[int, ...]]:
        names = self._names(self._prefixes(network)[0])
        return {name: tuple(self._tensors[whole].shape) for name, whole in names.items()}

    def load_into(self, network: nn.Module, unused: Iterable[str] = ()) -> None:
        """`unused` names the modules, such as a classifier, that the network was built without."""
        path, needed, shapes = self._path, network.state_dict(), self.shapes_for(network)
        for name, tensor in needed.items():
            if shapes.get(name) != tensor.shape and not name.endswith("num_batches_tracked"):
                found = f"has shape {shapes[name]}" if name in shapes else "is missing"
                raise ValueError(
                    f"{path} doesn't fit the model: {name} {found}, "
                    f"and the model needs shape {tuple(tensor.shape)}"
                )
        # A deeper network of the same family holds every name that a shallower one needs.
        parts = {name.split(".")[0] for name in needed}
        spare = tuple(f"{name}." for name in unused)
        for name in sorted(shapes.keys() - needed.keys() - dict(network.named_buffers()).keys()):
            if name.split(".")[0] in parts and not name.startswith(spare):
                raise ValueError(f"{path} doesn't fit the model, which has no {name}")
        first, *others = self._prefixes(network)
        if others:
            log.warning("%s holds several such networks; %s is used", path, first.rstrip("."))
        names = {name: whole for name, whole in self._names(first).items() if name in needed}
        network.load_state_dict(needed | dict(zip(names, self._read(names.values()), strict=True)))
        self._weights.check_unchanged()

    def _prefixes(self, network: nn.Module) -> list[str]:
        """Training scripts nest the weights, and wrappers put their own names in front."""
        needed, counts = network.state_dict().keys(), {"": 0}
        for whole in self._tensors:
            for start in (0, *(place + 1 for place, sign in enumerate(whole) if sign == ".")):
                if whole[start:] in needed:
                    counts[whole[:start]] = counts.get(whole[:start], 0) + 1
        most = max(counts.values())
        best = [prefix for prefix, count in counts.items() if count == most]
        return [prefix for prefix in best if "ema" not in prefix.lower()] or best

    def _names(self, prefix: str) -> dict[str, str]:
        return {k.removeprefix(prefix): k for k in self._tensors if k.startswith(prefix)}

    def _read(self, names: Iterable[str]) -> Iterator[Tensor]:
        if self._path.suffix == ".safetensors":
            with safe_open(self._path, "pt") as file:
                yield from map(file.get_tensor, names)
            return
        tensors = [self._tensors[name] for name in names]
        try:
            with zipfile.ZipFile(self._path) as archive:
                for shape, kind, member, offset, stride in tensors:
                    numbers = torch.frombuffer(bytearray(archive.read(member)), dtype=_TYPES[kind])
                    yield numbers.as_strided(shape, stride, offset)
        except zipfile.BadZipFile, KeyError, RuntimeError, TypeError, ValueError:
            self._weights.check_unchanged()
            raise not_weights(self._path) from None
