"""A timm model as a network for any image size, with a last layer named `fc`."""

from collections import OrderedDict
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from coreness.models.networks.architectures import Standardise
from coreness.sources.splits import Domain


class _Fitted(nn.Module):
    """Resizes the images, and repeats a grey one's channel for a network that expects colour."""

    def __init__(self, shape: tuple[int, int], channels: int) -> None:
        super().__init__()
        self.shape, self.channels = shape, channels

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2:] != self.shape:
            inputs = functional.interpolate(inputs, self.shape, mode="bilinear", antialias=True)
        return inputs.expand(-1, self.channels, -1, -1)


def timm_network(name: str, domain: Domain, size: int | None, pretrained: bool) -> nn.Module:
    if domain.embedded:
        raise ValueError("model=timm needs images; for embeddings, use protocol=probe")
    shape = (size, size) if size else domain.shape[:2]
    channels = 3 if pretrained else domain.shape[2]
    body = _body(name, shape, channels, pretrained)
    inputs = body.pretrained_cfg if pretrained else vars(domain)
    parts = OrderedDict(
        fitted=_Fitted(shape, channels), input=Standardise(inputs["mean"], inputs["std"]), body=body
    )
    try:
        with torch.no_grad():
            features = nn.Sequential(parts).eval()(torch.zeros(1, domain.shape[2], *shape))
    except (RuntimeError, AssertionError, ValueError) as error:
        raise ValueError(
            f"{name} can't take images of {shape[0]}×{shape[1]} pixels "
            f"({str(error).splitlines()[0]}); set model.size, as in model.size=224"
        ) from None
    parts["fc"] = nn.Linear(features.shape[1], domain.classes)
    return nn.Sequential(parts).train()


def _body(name: str, shape: tuple[int, int], channels: int, pretrained: bool) -> Any:
    options: dict[str, Any] = {"num_classes": 0, "in_chans": channels}
    try:
        if ":" in name:
            config = timm.models.load_model_config_from_hf(name.partition(":")[2])[0]
        else:
            known = timm.get_pretrained_cfg(name)
            config = known.to_dict() if known else {}
        if config.get("fixed_input_size"):
            options["img_size"] = shape
        return timm.create_model(name, pretrained, **options)
    except Exception as error:  # each model, and each HTTP library, has errors of its own
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ValueError(
            f"timm could not build {name} for images of {shape[0]}×{shape[1]} pixels: {cause}"
        ) from None
