"""The models' settings. torch loads only when one is built."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from coreness.checks import check_choice, check_whole
from coreness.data.base import Domain

if TYPE_CHECKING:
    from torch import nn

MODELS: dict[str, type["Model"]] = {}


@dataclass(frozen=True)
class Model(ABC):
    name: ClassVar[str]

    def __init_subclass__(cls, name: str) -> None:
        cls.name = name
        MODELS[name] = cls

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    @abstractmethod
    def build(self, domain: Domain) -> "nn.Module":
        """A fresh network from images in [0, 1] to logits, whose last layer is linear."""


@dataclass(frozen=True)
class ResNet18(Model, name="resnet18"):
    """He et al. 2016. The small stem is one 3x3 convolution with no pooling."""

    stem: str = "auto"
    """small, imagenet, or auto: small for images of up to 64 pixels."""

    def __post_init__(self) -> None:
        check_choice("model.stem", self.stem, ("auto", "small", "imagenet"))

    def build(self, domain: Domain) -> "nn.Module":
        from coreness.models.networks import resnet18

        small = domain.shape[0] <= 64 if self.stem == "auto" else self.stem == "small"
        return resnet18(domain, small_stem=small)


@dataclass(frozen=True)
class Convnet(Model, name="convnet"):
    """Four convolutions with batch norm, sized for a CPU."""

    width: int = 16

    def __post_init__(self) -> None:
        check_whole("model.width", self.width, 1)

    def build(self, domain: Domain) -> "nn.Module":
        from coreness.models.networks import convnet

        return convnet(domain, self.width)


@dataclass(frozen=True)
class Linear(Model, name="linear"):
    """One layer, for embeddings."""

    def build(self, domain: Domain) -> "nn.Module":
        from coreness.models.networks import linear

        return linear(domain)


@dataclass(frozen=True)
class Vgg1(Model, name="vgg1"):
    """The three-block network of the GHCIDR paper (Mody et al. 2021)."""

    def build(self, domain: Domain) -> "nn.Module":
        from coreness.models.networks import vgg1

        return vgg1(domain)


@dataclass(frozen=True)
class Fcn(Model, name="fcn"):
    """The fully connected network of the GHCIDR paper (Mody et al. 2021)."""

    def build(self, domain: Domain) -> "nn.Module":
        from coreness.models.networks import fcn

        return fcn(domain)
