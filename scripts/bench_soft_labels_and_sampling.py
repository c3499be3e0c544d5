"""What soft labels and per-epoch sampling cost, against the same job without them.

The variants of a job take turns, so that a slow spell of the machine falls on all of them.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from statistics import median

import numpy as np
from timing import Results, load, seconds, several_classes

import coreness
from coreness.datasets import Cifar10
from coreness.foundation.devices import describe, resolve_device
from coreness.models import Convnet, Fcn
from coreness.training.loop import train
from coreness.training.recipe import Recipe
from coreness.training.soft_labels import softened

TURNS = 3


def compare(
    results: Results, variants: Mapping[str, Callable[[], object]], **about: object
) -> None:
    """The first turn only warms up."""
    turns = [[seconds(work, 1) for work in variants.values()] for _ in range(1 + TURNS)][1:]
    for variant, taken in zip(variants, zip(*turns, strict=True), strict=True):
        results.add(**about, variant=variant, seconds=median(taken))


def selection(results: Results) -> None:
    for size, classes in (5_000, 10), (100_000, 100):
        work = partial(coreness.select, *several_classes(size, classes, 128), 0.05)
        variants = {"usual": work, "soft_labels": partial(work, soft_labels=True)}
        compare(results, variants, job=f"Keep 5% of {size:,} with `cover`")


def training(results: Results) -> None:
    data, device = load(Cifar10()), resolve_device("auto")
    recipe = Recipe(lr=0.01, epochs=8, step_share=0.5)
    for model, size in (Convnet(), 2_560), (Fcn(), 10_240):
        split = data.train.take(np.arange(size))
        work = partial(train, model, domain=data.domain, split=split, seed=0, device=device)
        targets = softened(10 * np.eye(data.domain.classes)[split.labels])
        variants = {
            "usual": partial(work, recipe),
            "soft_labels": partial(work, recipe, targets=targets),
        }
        for sampling in "rs2", "infobatch", "margins":
            variants[sampling] = partial(work, replace(recipe, sampling=sampling))
        job = f"{recipe.total_steps(size):,} steps of `{model.name}` on {size:,} images"
        compare(results, variants, job=job, **describe(device, recipe.precision))


if __name__ == "__main__":
    record = Results("soft_labels_and_sampling")
    selection(record)
    training(record)
