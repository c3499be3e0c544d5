"""The embedders that run a frozen network. Their libraries load only when one is run."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from coreness.embedding.base import Embedder, Images, whole_pictures
from coreness.embedding.checkpoints import Weights
from coreness.embedding.dinov2 import DINOV2
from coreness.embedding.model_cards import Card
from coreness.foundation.arrays import Array
from coreness.foundation.revisions import code_revision
from coreness.models import Model
from coreness.sources.image_files import ImageFiles
from coreness.sources.splits import Domain, Split

if TYPE_CHECKING:
    from torch import nn

EMBEDDER_CODE = code_revision(3, __name__)
"""Raise the number when one of these embedders begins to give other features."""


class TorchEmbedder(Embedder):
    layer: str
    """The module whose output, averaged over space, is the features; "last" feeds the head."""

    @abstractmethod
    def network(self) -> nn.Module:
        """It takes images in [0, 1]. If it has a `side`, files are read at that many pixels."""

    def features(self, images: Images, device: str) -> Iterator[Array]:
        from coreness.embedding.extraction import extract_batches
        from coreness.foundation.devices import resolve_device, to_device
        from coreness.training.batches import Batches

        where = resolve_device(device)
        network = to_device(self.network(), where)
        if isinstance(images, ImageFiles):
            images = whole_pictures(images, getattr(network, "side", images.size))
        data = Batches(Split(images, np.zeros(images.shape[0], np.int64)), where)
        return (batch["features"] for batch in extract_batches(network, self.layer, data, False))


@dataclass(frozen=True)
class TimmEmbedder(TorchEmbedder):
    """A timm model, with its published weights unless `weights` is set."""

    name: str
    weights: Weights | None
    card: Card
    size: int | None
    precision: str
    """bf16 or fp32."""
    layer: str

    def identity(self) -> dict[str, Any]:
        return _timm_identity(self)

    def network(self) -> nn.Module:
        from coreness.embedding.frozen import TimmExtractor

        network = TimmExtractor(self.name, self.weights, self.card, self.size)
        if self.precision == "bf16":
            network.body.bfloat16()
        return network


@dataclass(frozen=True)
class Int8Embedder(Embedder):
    """DINOv2-small in ONNX Runtime, on the CPU. It never loads torch."""

    weights: Weights | None
    card: Card
    size: int | None

    def identity(self) -> dict[str, Any]:
        return _timm_identity(self) | {"name": DINOV2, "precision": "int8"}

    def features(self, images: Images, device: str) -> Iterator[Array]:
        from coreness.embedding.int8 import int8_features

        return int8_features(self.weights, self.card, self.size, images)


def _timm_identity(embedder: TimmEmbedder | Int8Embedder) -> dict[str, Any]:
    weights = embedder.weights and embedder.weights.digest
    return vars(embedder) | {"weights": weights, "card": vars(embedder.card), "code": EMBEDDER_CODE}


@dataclass(frozen=True)
class CheckpointEmbedder(TorchEmbedder):
    """A registered model without its classifier, so the weights may come from other classes."""

    model: Model
    weights: Weights
    domain: Domain
    layer: str

    def identity(self) -> dict[str, Any]:
        return {
            "model": self.model.identity(),
            "weights": self.weights.digest,
            "input": [self.domain.shape, self.domain.mean, self.domain.std],
            "layer": self.layer,
            "code": EMBEDDER_CODE,
        }

    def network(self) -> nn.Module:
        from torch import nn

        from coreness.embedding.loading import Checkpoint

        network = self.model.build_proxy(self.domain)
        network.fc = nn.Identity()
        Checkpoint(self.weights).load_into(network)
        return network
