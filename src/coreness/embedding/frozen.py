"""A timm model as a feature extractor."""

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from coreness.embedding.checkpoints import Weights
from coreness.embedding.downloads import fetching
from coreness.embedding.loading import Checkpoint
from coreness.embedding.model_cards import Card, family
from coreness.models.networks.architectures import Standardise

_LUMA = (0.299, 0.587, 0.114)
_MISFITS = (AssertionError, RuntimeError, TypeError, ValueError)
"""What timm's models raise for a size or an argument that they can't take."""


class TimmExtractor(nn.Module):
    """Brings images to the size, colours and range that the model was trained on."""

    def __init__(self, name: str, weights: Weights | None, card: Card, size: int | None) -> None:
        super().__init__()
        self.body, config = _trained(name, weights, card) if weights else _published(name, size)
        self.channels, *own = config["input_size"]
        if self.channels not in (1, 3):
            raise ValueError(f"{name} takes {self.channels} channels, and images have 1 or 3")
        self.shape = (size, size) if size else tuple(own)
        self.side: int = max(self.shape)
        self.resizing = "bilinear" if config["interpolation"] == "bilinear" else "bicubic"
        self.standardise = Standardise(*(config[k][: self.channels] for k in ("mean", "std")))
        if list(self.shape) != own:
            try:
                if hasattr(self.body, "set_input_size"):  # a transformer's positions
                    self.body.set_input_size(img_size=self.shape)
                with torch.no_grad():
                    self.eval()(torch.zeros(1, 3, *self.shape))
            except _MISFITS:
                raise _refusal(name, size, own) from None

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2:] != self.shape:
            inputs = functional.interpolate(inputs, self.shape, mode=self.resizing, antialias=True)
        if inputs.shape[1] > self.channels:
            inputs = (inputs * inputs.new_tensor(_LUMA).view(-1, 1, 1)).sum(1, keepdim=True)
        inputs = self.standardise(inputs.expand(-1, self.channels, -1, -1))
        return self.body(inputs.to(next(self.body.parameters()).dtype))

    def channels_first(self, values: Tensor) -> Tensor:
        """One model may use both layouts, so the axes of space are known by their proportions."""
        height, width = self.shape
        last, first = (values.shape[i] * width == values.shape[i + 1] * height for i in (1, 2))
        if last == first:
            last = getattr(self.body, "output_fmt", None) == "NHWC"
        return values.permute(0, 3, 1, 2) if last else values


def _published(name: str, size: int | None) -> tuple[Any, dict[str, Any]]:
    on_hub = ":" in name
    if not on_hub and not _known(name).has_weights:
        raise ValueError(f"timm has no published weights for {name}; give a file of them")
    with fetching(name):
        body = timm.create_model(name, True, num_classes=0)
    config = timm.data.resolve_model_data_config(body)
    own = list(config["input_size"][1:])
    if size and own != [size, size] and _is_fixed(body) and not hasattr(body, "set_input_size"):
        try:  # timm resamples the weights of many such models while it loads them
            body = timm.create_model(name, True, num_classes=0, img_size=size)
        except _MISFITS:
            raise _refusal(name, size, own) from None
    return body, config


def _trained(name: str, weights: Weights, card: Card) -> tuple[Any, dict[str, Any]]:
    """The model as it was when the weights were saved."""
    if card.inputs.keys() >= {"input_size", "mean", "std"}:
        name = family(name)  # the tag only chooses those, and may be one of the user's own
    _known(name)
    checkpoint = Checkpoint(weights)
    arguments: dict[str, Any] = card.arguments | {"num_classes": 0}
    if "input_size" in card.inputs and card.inputs["input_size"][0] != 3:
        arguments["in_chans"] = card.inputs["input_size"][0]

    def built() -> Any:
        try:
            return timm.create_model(name, False, **arguments)
        except _MISFITS as error:
            raise ValueError(f"timm could not build {name} with {arguments}: {error}") from None

    body = built()
    config = timm.data.resolve_model_data_config(body)
    own = arguments.get("img_size", config["input_size"][1:])
    own = [own] * 2 if isinstance(own, int) else list(own)
    if "input_size" in card.inputs:
        trained = list(card.inputs["input_size"][1:])
    else:
        trained = [round(side * _enlargement(body, checkpoint)) for side in own]
    if trained != own and _is_fixed(body):
        arguments["img_size"] = trained[0] if trained[0] == trained[1] else tuple(trained)
        body = built()
    classifier = body.pretrained_cfg.get("classifier") or ()
    checkpoint.load_into(body, [classifier] if isinstance(classifier, str) else classifier)
    return body, config | card.inputs | {"input_size": (arguments.get("in_chans", 3), *trained)}


def _enlargement(body: nn.Module, checkpoint: Checkpoint) -> float:
    """The side that the weights were trained at, over the model's, going by their positions."""
    shapes = checkpoint.shapes_for(body)
    for name, own in body.state_dict().items():
        if "pos_embed" in name and shapes.get(name, own.shape) != own.shape:
            if own.ndim == 3:  # rounding down leaves out the class token
                return math.isqrt(shapes[name][1]) / math.isqrt(own.shape[1])
            return math.sqrt(math.prod(shapes[name]) / own.numel())
    return 1


def _known(name: str) -> Any:
    """timm's record of the model."""
    try:
        if timm.is_model(name):
            return timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        cause = "it has none of that name. For a file of weights, name one with --architecture"
    except RuntimeError as error:
        cause = str(error)
    raise ValueError(f"timm could not load the model {name}: {cause}")


def _is_fixed(body: Any) -> bool:
    return bool(body.pretrained_cfg.get("fixed_input_size"))


def _refusal(name: str, size: int | None, own: list[int]) -> ValueError:
    return ValueError(
        f"{name} can't take images of {size} pixels; leave out the size, and it gets its own "
        f"{own[1]}×{own[0]}"
    )
