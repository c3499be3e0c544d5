"""The settings of the built-in models. torch loads only when one is built."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from coreness.foundation.checks import check_choice, check_whole
from coreness.models.base import Model
from coreness.sources.splits import Domain

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class ResNet18(Model, name="resnet18"):
    """He et al. 2016. The small stem is one 3x3 convolution with no pooling."""

    stem: str = "auto"
    """small, imagenet, or auto: small for images of up to 64 pixels."""

    def __post_init__(self) -> None:
        check_choice("model.stem", self.stem, ("auto", "small", "imagenet"))

    def build(self, domain: Domain) -> nn.Module:
        from coreness.models.networks.architectures import resnet18

        small = domain.shape[0] <= 64 if self.stem == "auto" else self.stem == "small"
        return resnet18(domain, small_stem=small)


@dataclass(frozen=True)
class Convnet(Model, name="convnet"):
    """Four convolutions with batch norm, sized for a CPU."""

    width: int = 16

    def __post_init__(self) -> None:
        check_whole("model.width", self.width, 1)

    def build(self, domain: Domain) -> nn.Module:
        from coreness.models.networks.architectures import convnet

        return convnet(domain, self.width)


@dataclass(frozen=True)
class Timm(Model, name="timm"):
    """Any model of the timm library (Wightman 2019), with a new last layer."""

    architecture: str = "resnet18"
    """As timm takes it, so also with a tag, or as hf-hub:REPOSITORY."""
    pretrained: bool = False
    size: int | None = None
    """Resize the images to this side first."""

    def __post_init__(self) -> None:
        if self.size is not None:
            check_whole("model.size", self.size, 1)
        if self.architecture.startswith("local-dir:"):
            raise ValueError(
                "model.architecture can't be a folder, whose files would be in no record's key"
            )

    def build(self, domain: Domain) -> nn.Module:
        from coreness.models.networks.from_timm import timm_network

        return timm_network(self.architecture, domain, self.size, self.pretrained)

    def check(self, domain: Domain) -> None:
        import torch

        with torch.random.fork_rng(devices=[]):  # other runs may be drawing side by side
            self.build(domain)


@dataclass(frozen=True)
class Linear(Model, name="linear"):
    """One layer, for embeddings."""

    def build(self, domain: Domain) -> nn.Module:
        from coreness.models.networks.architectures import linear

        return linear(domain)


@dataclass(frozen=True)
class Vgg1(Model, name="vgg1"):
    """The three-block network of the GHCIDR paper (Mody et al. 2021)."""

    revision = 2

    def build(self, domain: Domain) -> nn.Module:
        from coreness.models.networks.architectures import vgg1

        return vgg1(domain)


@dataclass(frozen=True)
class Fcn(Model, name="fcn"):
    """The fully connected network of the GHCIDR paper (Mody et al. 2021)."""

    revision = 2

    def build(self, domain: Domain) -> nn.Module:
        from coreness.models.networks.architectures import fcn

        return fcn(domain)
