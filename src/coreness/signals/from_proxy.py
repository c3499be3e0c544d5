"""Signals from a proxy network, each computed once and kept on disk."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from coreness.embedding.extraction import extract, find_layer
from coreness.embedding.stored import embed
from coreness.foundation.arrays import Array, Arrays, as_rows
from coreness.signals.base import Signals
from coreness.signals.deepfool import boundary_distances
from coreness.signals.proxies import EMBEDDING_CODE, FrozenProxy, Proxy, TrainedProxy
from coreness.signals.stored import StoredSignals
from coreness.signals.teacher import mean_logits
from coreness.sources.splits import Domain, Split
from coreness.storage.cache import Cache
from coreness.training.batches import Batches
from coreness.training.dynamics import Dynamics
from coreness.training.epochs import DivergedError
from coreness.training.loop import build_network, train
from coreness.training.recipe import RECIPE_CODE

log = logging.getLogger(__name__)

_MAX_PIXEL_BYTES = 2 << 30
_SPATIAL_LAYER = "layer3"


@dataclass(frozen=True)
class ProxyInputs:
    """What a proxy works on, and where."""

    split: Split
    domain: Domain
    cache: Cache
    device: torch.device
    compiled: bool = False


def signals_of(proxy: Proxy, inputs: ProxyInputs) -> ProxySignals:
    proxy = proxy.on(str(inputs.device))
    if isinstance(proxy, TrainedProxy):
        return TrainedSignals(proxy, inputs)
    return (FrozenSignals if isinstance(proxy, FrozenProxy) else RawSignals)(proxy, inputs)


class ProxySignals(StoredSignals):
    def __init__(self, proxy: Proxy, inputs: ProxyInputs) -> None:
        self._data_key = {"data": inputs.split.fingerprint, "domain": vars(inputs.domain)}
        key = self._data_key | {"network": proxy.settings()}
        super().__init__(None, inputs.split.labels, proxy.seed, inputs.cache, key)
        self._pixels_key = self._data_key | {"network": None}
        self.proxy, self.inputs = proxy, inputs
        self.seconds: dict[str, float] = {}
        """The time spent on training the "proxy", and on extracting "features"."""

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.monotonic() - started

    @cached_property
    def pixels(self) -> Array:
        images = self.inputs.split.images
        if not isinstance(images, np.ndarray):
            if np.prod(images.shape) > _MAX_PIXEL_BYTES:
                raise ValueError(
                    f"{len(self.labels):,} images of {images.size} pixels a side take more than "
                    "2 GiB; lower dataset.size, or choose a selector that works on features"
                )
            images = images[np.arange(len(self.labels))]
        return images.reshape(len(images), -1)


class RawSignals(ProxySignals):
    @cached_property
    def features(self) -> Array:
        return self.pixels


class FrozenSignals(ProxySignals):
    proxy: FrozenProxy

    @cached_property
    def features(self) -> Array:
        inputs = self.inputs
        embedder = self.proxy.embedder(inputs.domain)
        with self._timed("features"):
            rows = embed(embedder, inputs.split.images, inputs.cache, str(inputs.device))
        return as_rows(rows, "the proxy's features")


class TrainedSignals(ProxySignals):
    proxy: TrainedProxy
    has_history = True

    @cached_property
    def network(self) -> nn.Module:
        network = build_network(self.proxy.model, self.inputs.domain, self.inputs.device)
        run = self._run
        network.load_state_dict(
            {k: torch.from_numpy(run[f"weights.{k}"]) for k in network.state_dict()}
        )
        return network.eval()

    @cached_property
    def features(self) -> Array:
        return as_rows(self._extracted["features"], "the proxy's features")

    @cached_property
    def logits(self) -> Array:
        self._require_classes()
        return self._extracted["logits"]

    @cached_property
    def classifier_inputs(self) -> Array:
        if self.proxy.layer == "last":
            return self.features
        return TrainedSignals(replace(self.proxy, layer="last"), self.inputs).features

    @cached_property
    def spatial_features(self) -> Array:
        """The last map still shows the class, and little else; the one before shows the image."""
        layer = self.proxy.layer
        if layer == "last":
            if not hasattr(self.network, _SPATIAL_LAYER):
                return self.features
            layer = _SPATIAL_LAYER
        return self._extract(layer, spatial=True)["features"]

    @cached_property
    def dynamics(self) -> Dynamics:
        self._require_classes()
        return Dynamics(*self._run["dynamics"])

    def teacher_logits(self, rows: Array) -> Array:
        self._require_classes()
        inputs = self.inputs
        data = Batches(inputs.split.take(rows), inputs.device)
        logits = mean_logits(self.network, data, self.proxy.recipe, inputs.domain.mirror)
        return self._as_if_balanced(logits)

    def boundary_distances(self, steps: int, overshoot: float) -> Array:
        self._require_classes()

        def compute() -> Arrays:
            log.info("Measuring each image's distance to a decision boundary")
            data = Batches(self.inputs.split, self.inputs.device)
            return {"distances": boundary_distances(self.network, data, steps, overshoot)}

        return self.memo({"deepfool": [steps, overshoot]}, compute)["distances"]

    def _reseeded(self, seed: int) -> Signals:
        return TrainedSignals(replace(self.proxy, seed=seed), self.inputs)

    @cached_property
    def _extracted(self) -> Arrays:
        return self._extract(self.proxy.layer, spatial=False)

    def _extract(self, layer: str, spatial: bool) -> Arrays:
        def compute() -> Arrays:
            network, data = self.network, Batches(self.inputs.split, self.inputs.device)
            what = "feature maps" if spatial else "features"
            log.info("Extracting %s of %s images", what, f"{len(data):,}")
            with self._timed("features"):
                return extract(network, layer, data, not spatial, spatial)

        key = self._weights_key | {"layer": layer, "spatial": spatial, "embedding": EMBEDDING_CODE}
        return self.inputs.cache.get("features", key, compute)

    @property
    def _weights_key(self) -> dict[str, Any]:
        """Training can take hours, so only an edit to the model or to the loop repeats it."""
        code = {"model": self.proxy.model.code, "recipe": RECIPE_CODE}
        return self._data_key | {"network": self.proxy.network_settings(), "code": code}

    @cached_property
    def _run(self) -> Arrays:
        proxy, inputs, key = self.proxy, self.inputs, self._weights_key
        checkpoint = inputs.cache.path("checkpoints", key, ".pt")

        def compute() -> Arrays:
            find_layer(proxy.model.build_proxy(inputs.domain), proxy.layer)  # fail before training
            log.info("Training the proxy: %s, %d epochs", proxy.model.name, proxy.recipe.epochs)
            trained = train(
                proxy.model,
                proxy.recipe,
                inputs.domain,
                inputs.split,
                seed=proxy.seed,
                device=inputs.device,
                dynamics=True,
                compiled=inputs.compiled,
                checkpoint_path=checkpoint,
                title="proxy",
            )
            self.seconds["proxy"] = trained.seconds
            state = trained.network.state_dict()
            return {
                "dynamics": np.stack(list(vars(trained.dynamics).values())),
                **{f"weights.{name}": tensor.cpu().numpy() for name, tensor in state.items()},
            }

        try:
            run = inputs.cache.get("proxies", key, compute)
        except DivergedError as error:
            raise ValueError(f"the proxy's {error}; lower proxy.recipe.lr") from None
        checkpoint.unlink(missing_ok=True)
        return run
