"""Training from the first epoch, or a checkpoint, to the last."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from coreness.algorithms.arrays import Array
from coreness.algorithms.dynamics import Dynamics
from coreness.data.base import Domain, Split
from coreness.data.batches import Batches
from coreness.models import Model
from coreness.training.checkpoint import Checkpoint
from coreness.training.recipe import Recipe
from coreness.training.step import GraphedStep, Step

log = logging.getLogger(__name__)

# A finite loss has diverged too, if it is this many times that of guessing.
_EXPLODED, _EXPLODED_AT_THE_END = 100, 5

Epoch = dict[str, Any]


class DivergedError(ValueError):
    def __init__(self, history: list[Epoch], loss: float) -> None:
        super().__init__(f"training diverged in epoch {len(history) + 1} (loss {loss:.3g})")
        self.history = history


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    history: list[Epoch]
    """Per epoch: epoch, step, lr, loss, and accuracy in percent where the test split was scored."""
    class_accuracy: list[float | None]
    """After the last epoch; None for a class that the test split lacks."""
    predictions: Array | None
    """The last epoch's, for the test split."""
    dynamics: Dynamics | None
    seconds: float


def build_network(model: Model, domain: Domain, device: torch.device) -> nn.Module:
    return model.build(domain).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def train(
    model: Model,
    recipe: Recipe,
    domain: Domain,
    split: Split,
    *,
    seed: int,
    device: torch.device,
    test: Split | None = None,
    weights: Array | None = None,
    dynamics: bool = False,
    checkpoint_path: Path | None = None,
    on_epoch: Callable[[Epoch], None] = lambda _: None,
    title: str = "train",
) -> Trained:
    """Train a fresh network on `split`. Raises `DivergedError` rather than score a broken one.

    `dynamics` records each sample's margins as the training batches see it, at no extra pass.
    """
    started = time.monotonic()
    _reseed(seed, 0)
    network = build_network(model, domain, device)
    data = Batches(split, device)
    test_data = None if test is None else Batches(test, device)
    weights = np.ones(len(split)) if weights is None else weights
    loss_weights = torch.as_tensor(weights, dtype=torch.float32, device=device)
    step = Step(network, data, loss_weights, recipe, domain.mirror, dynamics)
    advance = GraphedStep(step) if device.type == "cuda" else step

    history: list[Epoch] = []
    margins: list[Tensor] = []
    checkpoint = Checkpoint(checkpoint_path)
    if saved := checkpoint.load():
        history, margins, started = saved["history"], saved["margins"], started - saved["seconds"]
        network.load_state_dict(saved["network"])
        step.optimizer.load_state_dict(step.optimizer.state_dict() | {"state": saved["optimizer"]})
        step.optimizer.param_groups[0]["lr"] = step.rate  # loading replaced it with a copy
        log.info("Resuming after epoch %d", len(history))
        for epoch in history:
            on_epoch(epoch)

    sizes, total = recipe.batch_sizes(len(split)), recipe.total_steps(len(split))
    done, scored_every = len(history) * len(sizes), recipe.scored_every(len(split))
    class_accuracy: list[float | None] = []
    predictions = None
    with tqdm(desc=title, total=total, initial=done, unit="step", leave=False, disable=None) as bar:
        while done < total:
            number = len(history) + 1
            _reseed(seed, number)  # so that a resumed run needs no generator state
            batches = torch.randperm(len(split)).to(device).split(sizes)[: total - done]
            network.train()
            step.loss.zero_()
            for indices, images in zip(batches, data(batches), strict=True):
                step.rate.fill_(recipe.rate(done, total))
                advance(images, indices)
                done += 1
                bar.update()

            loss = step.loss.item() / sum(map(len, batches))
            finite = torch.stack([p.isfinite().all() for p in network.parameters()]).all()
            limit = _EXPLODED if done < total else _EXPLODED_AT_THE_END
            if not (finite and loss < limit * math.log(domain.classes + 1)):
                raise DivergedError(history, loss)
            epoch = {
                "epoch": number,
                "step": done,
                "lr": recipe.rate(done - 1, total),
                "loss": loss,
            }
            if test_data is not None and (number % scored_every == 0 or done == total):
                logits = _logits(step, test_data)
                if not logits.isfinite().all():
                    raise DivergedError(history, math.nan)
                epoch["accuracy"], class_accuracy = _accuracy(logits, test_data.labels)
                predictions = logits.argmax(1).cpu().numpy()
            history.append(epoch)
            if step.margins is not None and len(batches) == len(sizes):
                margins.append(step.margins.to("cpu", copy=True))
            on_epoch(epoch)
            bar.set_postfix(
                {k: epoch[k] for k in ("loss", "accuracy") if k in epoch}, refresh=False
            )
            if done < total:
                state = {
                    "network": network.state_dict(),
                    "optimizer": step.optimizer.state_dict()["state"],
                    "history": history,
                    "margins": margins,
                    "seconds": time.monotonic() - started,
                }
                checkpoint.save_if_due(state)

    recorded = Dynamics(*torch.stack(margins, 1).numpy()) if margins else None
    seconds = time.monotonic() - started
    return Trained(network.eval(), history, class_accuracy, predictions, recorded, seconds)


def _reseed(seed: int, epoch: int) -> None:
    torch.manual_seed(int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0]))


@torch.no_grad()
def _logits(step: Step, data: Batches) -> Tensor:
    step.network.eval()
    return torch.cat([step.logits(images) for images in data(data.in_order())])


def _accuracy(logits: Tensor, labels: Tensor) -> tuple[float, list[float | None]]:
    classes = logits.shape[1]
    right = labels[logits.argmax(1) == labels].bincount(minlength=classes).tolist()
    counts = labels.bincount(minlength=classes).tolist()
    per_class = [100 * r / count if count else None for r, count in zip(right, counts, strict=True)]
    return 100 * sum(right) / len(labels), per_class
