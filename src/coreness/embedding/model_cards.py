"""What a file of weights, or the config.json beside it, says about its model. No torch loads."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coreness.embedding.checkpoints import WEIGHT_SUFFIXES, read_contents
from coreness.foundation.checks import check_reachable

_PREFERRED = ("model.safetensors", "pytorch_model.bin", "pytorch_model.pth", "model.pth")
"""The names that timm looks for first in a folder."""
_ARCHITECTURE_KEYS = ("model", "model_name", "arch", "architecture", "backbone")
_INPUT_KEYS = ("input_size", "mean", "std", "interpolation")


@dataclass(frozen=True)
class Card:
    """How a model was built and fed. For whatever is left out, timm's own values hold."""

    architecture: str | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    """Any of input_size (channels, height, width), mean, std and interpolation."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """For `timm.create_model`."""


def card_of(weights: Path, architecture: str | None = None) -> Card:
    """A card that is for another architecture than the one given is passed over."""
    for card in (_from_checkpoint(weights), _from_config(weights.with_name("config.json"))):
        if card and (not architecture or family(card.architecture) in ("", family(architecture))):
            return card
    return Card()


def family(name: str | None) -> str:
    """A timm name without the tag of its weights."""
    return (name or "").partition(".")[0]


def weights_in(folder: Path) -> Path:
    """The file of weights in a folder that timm saved or downloaded."""
    check_reachable(config := folder / "config.json")
    if not config.is_file():
        raise ValueError(f"a model's folder needs timm's config.json, and {folder} has none")
    files = sorted(path for path in folder.iterdir() if path.suffix in WEIGHT_SUFFIXES)
    files = [folder / name for name in _PREFERRED if folder / name in files][:1] or files
    if len(files) != 1:
        found = f"{len(files)} files of weights; name one of them" if files else "no weights"
        raise ValueError(f"{folder} holds {found}")
    return files[0]


def _from_config(path: Path) -> Card | None:
    if not path.is_file():
        return None
    try:
        fields = json.loads(path.read_bytes())
        if "architecture" not in fields:  # it is another library's
            return None
        config = fields.get("pretrained_cfg", fields)  # older releases of timm wrote one level
        name = fields["architecture"] + (f".{config['tag']}" if config.get("tag") else "")
        return _card(name, config, fields.get("model_args") or {})
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a timm configuration ({error})") from None


def _from_checkpoint(path: Path) -> Card | None:
    """From the arguments of timm's train.py, or the hyperparameters of a Lightning module."""
    contents = read_contents(path)
    saved = contents.get("args", contents.get("hyper_parameters"))
    if not isinstance(saved, dict):
        return None
    given = {key: value for key, value in saved.items() if value and _is_plain(value)}
    name = next((given[key] for key in _ARCHITECTURE_KEYS if isinstance(given.get(key), str)), None)
    arguments = given.get("model_kwargs", {})
    arguments |= {"global_pool": given["gp"]} if "gp" in given else {}
    size = given.pop("input_size", None) or given.get("img_size") or given.get("image_size")
    size = [size] * 2 if isinstance(size, int) else size
    if isinstance(size, list | tuple) and len(size) in (2, 3):
        given["input_size"] = [given.get("in_chans", 3), *size][-3:]
    if "in_chans" in given:
        arguments["in_chans"] = given["in_chans"]
    card = _card(name, given, arguments)
    return None if card == Card() else card


def _card(name: str | None, config: dict[str, Any], arguments: dict[str, Any]) -> Card:
    inputs = {key: config[key] for key in _INPUT_KEYS if config.get(key)}
    for key in inputs.keys() & {"mean", "std"}:
        values = inputs[key] if isinstance(inputs[key], list | tuple) else [inputs[key]]
        inputs[key] = [float(value) for value in values]
    return Card(name, inputs, dict(arguments))


def _is_plain(value: Any) -> bool:
    """Whether JSON can hold it, as a cache key must."""
    try:
        json.dumps(value, sort_keys=True)
    except TypeError, ValueError:
        return False
    return True
