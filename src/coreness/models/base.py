"""What every model is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from coreness.foundation.registry import Component, Registry
from coreness.sources.splits import Domain

if TYPE_CHECKING:
    from torch import nn

MODELS: Registry[Model] = Registry("model", "coreness.models")


@dataclass(frozen=True)
class Model(Component, ABC):
    """A network's settings. `class X(Model, name="x")` makes it available as `x`."""

    registry = MODELS

    @abstractmethod
    def build(self, domain: Domain) -> nn.Module:
        """A fresh network from images in [0, 1] to logits. Its last layer is linear, named `fc`."""

    def check(self, domain: Domain) -> None:
        """Refuse images that the network can't take, before any long work."""

    def build_proxy(self, domain: Domain) -> nn.Module:
        """The same, checked. A proxy's features are whatever its layer `fc` takes in."""
        network = self.build(domain)
        if not hasattr(network, "fc"):
            raise ValueError(f"to serve as a proxy, {self.name} must name its last layer fc")
        return network
