"""The trained network of a run, kept beside its record if `keep_model` asks for it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from coreness.experiments.record import Record
from coreness.models import MODELS
from coreness.sources.splits import Domain
from coreness.storage.files import atomic_write, check_format

if TYPE_CHECKING:
    from torch import nn

FORMAT = 1
_FIELDS = "coreness"
"""The entry of the file's metadata that says what the weights belong to."""


def model_path(record_path: Path) -> Path:
    return record_path.with_suffix(".safetensors")


def write_model(path: Path, network: nn.Module, domain: Domain, record: Record) -> None:
    from safetensors.torch import save

    fields = {
        "format": FORMAT,
        "model": record.settings["model"],
        "domain": asdict(domain),
        "classes": record.data.classes,
        "created": record.created,
    }
    # The format takes neither channels-last tensors nor two that share their memory.
    state = {name: own.cpu().contiguous().clone() for name, own in network.state_dict().items()}
    with atomic_write(path) as file:
        file.write(save(state, {_FIELDS: json.dumps(fields)}))


def load_model(path: str | Path) -> nn.Module:
    """A kept network, on the CPU and in eval mode.

    It maps images of shape (n, channels, height, width), with values from 0 to 1, to logits. Their
    columns are the record's `classes`.
    """
    from safetensors import safe_open
    from safetensors.torch import load_file

    with safe_open(path := Path(path).expanduser(), "pt") as file:
        if _FIELDS not in (metadata := file.metadata() or {}):
            raise ValueError(f"{path} was not written by keep_model=true")
    fields = json.loads(metadata[_FIELDS])
    check_format(path, fields["format"], FORMAT)
    domain = fields["domain"] | {k: tuple(fields["domain"][k]) for k in ("shape", "mean", "std")}
    options = fields["model"]
    network = MODELS.make(options.pop("name"), options).build(Domain(**domain))
    network.load_state_dict(load_file(path))
    return network.eval()
