"""The settings of the network that signals come from. Importing this loads no torch."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from coreness.embedding.base import Embedder
from coreness.embedding.checkpoints import Weights
from coreness.embedding.dinov2 import DINOV2, runs_in_int8
from coreness.embedding.embedders import (
    EMBEDDER_CODE,
    CheckpointEmbedder,
    Int8Embedder,
    TimmEmbedder,
)
from coreness.embedding.model_cards import Card, card_of, weights_in
from coreness.foundation.checks import check_choice, check_path, check_whole
from coreness.foundation.revisions import code_revision
from coreness.models import MODELS, Model
from coreness.numerics.gpu import may_have_gpu
from coreness.sources.splits import Domain
from coreness.storage.keys import file_digest, unless_default
from coreness.training.recipe import PRECISIONS, RECIPE_CODE, WHOLE_EPOCHS, Recipe

PROXY_CODE = code_revision(1, "coreness.signals.from_proxy")
EMBEDDING_CODE = code_revision(1, "coreness.embedding.extraction")
"""The revision of the pass that gives a trained proxy's features. Embedders have their own."""
LOCAL_FOLDER = "local-dir:"


@dataclass(frozen=True)
class Proxy:
    layer: str = "last"
    """The module whose output, averaged over space, is the features; "last" feeds the head."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("proxy.seed", self.seed, 0)

    def network_settings(self) -> dict[str, Any]:
        """Everything that shapes the weights."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {**self.network_settings(), "layer": self.layer, "seed": self.seed}

    def on(self, device: str) -> Self:
        """With whatever was left to the hardware settled, as a cache key needs it."""
        return self


@dataclass(frozen=True, kw_only=True)
class TrainedProxy(Proxy):
    """A network trained once on the whole training split."""

    model: Model
    recipe: Recipe

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recipe.counts_steps:
            raise ValueError("a proxy records whole epochs: set proxy.recipe.epochs, not steps")
        if self.recipe.sampling not in WHOLE_EPOCHS or self.recipe.step_share < 1:
            raise ValueError(
                "a proxy records whole epochs, so it takes no per-epoch sampling and no "
                "step_share; lower proxy.recipe.epochs"
            )

    def network_settings(self) -> dict[str, Any]:
        recipe = self.recipe.settings()
        del recipe["eval_every"]  # a proxy never meets the test split
        return {
            "name": "trained",
            "model": self.model.settings(),
            "recipe": recipe,
            "seed": self.seed,
        }


@dataclass(frozen=True)
class FrozenProxy(Proxy):
    """A network that is only run. A linear probe on its features gives logits and dynamics."""

    weights: str | None = None
    """A .safetensors file, or a state dict or a checkpoint saved by torch."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights is not None:
            check_path(Path(self.weights).expanduser(), "proxy.weights: there is no file")

    @cached_property
    def weights_file(self) -> Weights | None:
        path = self._weights_path()
        return Weights(path, file_digest(path)) if path else None

    def _weights_path(self) -> Path | None:
        return None if self.weights is None else Path(self.weights).expanduser()

    @property
    def weights_digest(self) -> str | None:
        return self.weights_file.digest if self.weights_file else None

    def embedder(self, domain: Domain) -> Embedder:
        raise NotImplementedError


@dataclass(frozen=True)
class TimmProxy(FrozenProxy):
    """A timm model, with its published weights unless `weights` is set."""

    name: str = "resnet18.a1_in1k"
    """As timm takes it, so also hf-hub:REPOSITORY or local-dir:FOLDER."""
    size: int | None = None
    """The side of its input in pixels, if not the one that it was trained at."""
    precision: str = "fp32"
    """fp32, bf16, int8 (DINOv2-small only), or auto: the fastest of them on the hardware."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("proxy.precision", self.precision, (*PRECISIONS, "int8"))
        if self.size is not None:
            check_whole("proxy.size", self.size, 16)
        self._weights_path()  # this raises if a folder holds no model

    def _weights_path(self) -> Path | None:
        if self.weights is None and self.name.startswith(LOCAL_FOLDER):
            return weights_in(Path(self.name.removeprefix(LOCAL_FOLDER)).expanduser())
        return super()._weights_path()

    @cached_property
    def card(self) -> Card:
        path, named = self._weights_path(), not self.name.startswith(LOCAL_FOLDER)
        return card_of(path, self.name if named else None) if path else Card()

    @property
    def architecture(self) -> str:
        return (self.name.startswith(LOCAL_FOLDER) and self.card.architecture) or self.name

    @cached_property
    def has_int8(self) -> bool:
        return runs_in_int8(self.architecture, self.weights_file, self.card, self.layer)

    def on(self, device: str) -> Self:
        if self.precision == "int8" and not self.has_int8:
            raise ValueError(
                f"int8 is only for the last layer of {DINOV2}, with its published weights or "
                "a .safetensors file of its own layers; choose another precision"
            )
        if self.precision != "auto":
            return self
        if self.has_int8 and (device == "cpu" or (device == "auto" and not may_have_gpu())):
            return self.changed(precision="int8")
        from coreness.foundation.devices import resolve_device, uses_bf16

        where = resolve_device(device)
        if self.has_int8 and where.type == "cpu":
            return self.changed(precision="int8")
        return self.changed(precision="bf16" if uses_bf16("auto", where) else "fp32")

    def changed(self, **fields: Any) -> Self:
        """With another size or precision. The weights, which may be large, are not hashed again."""
        other = replace(self, **fields)
        vars(other).update(weights_file=self.weights_file, card=self.card)
        return other

    def network_settings(self) -> dict[str, Any]:
        settings = {"name": "timm", "model": self.architecture, "weights": self.weights_digest}
        card = {k: v for k, v in vars(self.card).items() if v and k != "architecture"}
        return settings | card | unless_default(self, "size", "precision")

    def embedder(self, domain: Domain | None = None) -> Int8Embedder | TimmEmbedder:
        if domain and domain.embedded:
            raise ValueError("a timm model needs images; for embeddings, use protocol=probe")
        assert self.precision != "auto", "features of different precisions would share a key"
        weights, card = self.weights_file, replace(self.card, architecture=None)
        if self.precision == "int8":
            return Int8Embedder(weights, card, self.size)
        return TimmEmbedder(self.architecture, weights, card, self.size, self.precision, self.layer)


@dataclass(frozen=True)
class RawProxy(Proxy):
    """No network: the inputs are the features. A linear probe gives logits and dynamics."""

    def network_settings(self) -> dict[str, Any]:
        return {"name": "raw"}


@dataclass(frozen=True, kw_only=True)
class CheckpointProxy(FrozenProxy):
    """One of this package's models, with the user's weights."""

    model: Model

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights is None:
            raise ValueError("proxy=checkpoint needs proxy.weights=FILE")

    def network_settings(self) -> dict[str, Any]:
        return {
            "name": "checkpoint",
            "model": self.model.settings(),
            "weights": self.weights_digest,
        }

    def embedder(self, domain: Domain) -> CheckpointEmbedder:
        assert self.weights_file
        return CheckpointEmbedder(self.model, self.weights_file, domain, self.layer)


PROXIES = {
    "trained": TrainedProxy,
    "timm": TimmProxy,
    "checkpoint": CheckpointProxy,
    "raw": RawProxy,
}


def proxy_revisions(settings: dict[str, Any]) -> dict[str, str | None]:
    """Today's revision of each piece of code behind the proxy that has these settings."""
    revisions: dict[str, str | None] = {"proxy": PROXY_CODE}
    if settings["name"] != "raw":
        revisions["embedding"] = EMBEDDING_CODE if settings["name"] == "trained" else EMBEDDER_CODE
    if settings["name"] in ("trained", "checkpoint"):
        revisions["proxy.model"] = MODELS.code_of(settings["model"]["name"])
    if settings["name"] == "trained":
        revisions["proxy.recipe"] = RECIPE_CODE
    return revisions
