"""How often `--keep auto` holds its tolerance on unseen samples, and how much it keeps.

Each run draws a set from a population of features, and calls `select_images(set, "auto")`. Its loss
is the accuracy of the probe trained on the whole set minus that of the probe trained on what was
kept, both scored on the rest of the population, which the search never saw. The rule was tuned on
seeds from 1000 up, and the record is for seeds from 0 up.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from timing import Results, load

import coreness
from coreness.curation.intake import Intake
from coreness.curation.options import DEFAULT_MODEL, SMALL_SIZE
from coreness.datasets import DATASETS
from coreness.foundation.arrays import Array
from coreness.numerics.logistic import fit_logistic
from coreness.selectors import SELECTORS
from coreness.sources.listing import Entry, Listing, Reading
from coreness.sources.opening import open_listing
from coreness.sources.stores import Files
from coreness.storage.cache import default_cache

_PER_CLASS = 60
_VEHICLES = "bicycle bus lawn_mower motorcycle pickup_truck rocket streetcar tank tractor train"


@dataclass(frozen=True)
class Case:
    name: str
    features: Array
    labels: Array
    size: int
    tolerance: float = 1.0
    copies: int = 1
    """How many times each drawn sample is in the set, each time with a little noise."""
    method: str = "cover"
    runs: int = 10

    def draw(self, seed: int) -> tuple[Array, Array, Callable[[Array], float]]:
        """A set's features and labels, and the unseen accuracy of a probe on some of its rows."""
        rng = np.random.default_rng(seed)
        drawn, unseen = np.split(rng.permutation(len(self.labels)), [self.size // self.copies])
        drawn = np.repeat(drawn, self.copies)
        features, labels = self.features[drawn], self.labels[drawn]
        if self.copies > 1:
            features += 0.02 * features.std() * rng.standard_normal(features.shape, np.float32)

        def accuracy(rows: Array) -> float:
            guesses = fit_logistic(features[rows], labels[rows]).predict(self.features[unseen])
            return 100 * float(np.mean(guesses == self.labels[unseen]))

        return features, labels, accuracy


def cifar100_features(folder: Path) -> tuple[Array, Array]:
    """The default model's features of each class's first images, and their classes' names."""
    entries = [
        Entry(f"{own.name}/{path.name}", (own.name,))
        for own in sorted(folder.iterdir())
        for path in sorted(own.iterdir())[:_PER_CLASS]
    ]
    listing = Listing("folder", Files(folder, [entry.name for entry in entries]), entries)
    samples = open_listing(listing, Reading(), 64, default_cache())
    data, (features, _) = samples.data, Intake.of(folder, device="cpu").features(samples)
    return features, np.array(data.class_names)[data.train.labels]


def cases(features: Array, names: Array) -> list[Case]:
    vehicles = np.isin(names, _VEHICLES.split())
    digits = load(DATASETS["mnist"]()).train
    pair = digits.labels < 2
    pixels = np.asarray(digits.images)[pair, ::2, ::2].reshape(pair.sum(), -1).astype(np.float32)
    rng = np.random.default_rng(0)
    blob_of = np.arange(20_000) % 10
    centres = rng.standard_normal((10, 32), np.float32)[blob_of]
    noise = rng.standard_normal(centres.shape, np.float32)
    overlapping = Case(
        "10 Gaussian classes, overlapping", centres + 2 * noise, blob_of, 3000, tolerance=2, runs=30
    )
    return [
        *(Case("CIFAR-100", features, names, size) for size in (1000, 2000, 3000)),
        Case("CIFAR-100", features, names, 2000, tolerance=3),
        Case("CIFAR-100, 600 images 5 times each", features, names, 3000, tolerance=3, copies=5),
        Case("CIFAR-100, vehicle or not", features, vehicles.astype(int), 3000, runs=20),
        Case("MNIST 0 or 1, every second pixel", pixels, digits.labels[pair], 2000, runs=20),
        Case("10 Gaussian classes, well apart", centres + noise, blob_of, 3000, runs=20),
        overlapping,
        replace(overlapping, method="random"),
    ]


def measure(case: Case, seeds: range, results: Results) -> None:
    losses, shares, too_small, start = [], [], 0, time.process_time()
    for seed in seeds:
        features, labels, accuracy = case.draw(seed)
        with tempfile.TemporaryDirectory() as place:
            np.savez(source := Path(place, "set.npz"), features=features, labels=labels)
            os.environ["CORENESS_CACHE"] = place
            saved = coreness.select_images(
                source, "auto", method=case.method, tolerance=case.tolerance, seed=seed
            )
        assert saved.budget_search
        too_small += saved.budget_search.too_small
        shares.append(len(saved.indices) / case.size)
        dropped_any = shares[-1] < 1
        losses.append(dropped_any and accuracy(np.arange(case.size)) - accuracy(saved.indices))
    loss, share = np.array(losses, float), np.array(shares)
    results.add(
        data=case.name,
        method=case.method,
        revision=SELECTORS[case.method].code,
        size=case.size,
        unseen=len(case.labels) - case.size // case.copies,
        tolerance=case.tolerance,
        seeds=f"{seeds[0]} to {seeds[-1]}",
        runs=len(seeds),
        held=int((loss <= case.tolerance).sum()),
        kept_everything=int((share == 1).sum()),
        said_too_small=too_small,
        median_kept=float(np.median(share)),
        mean_loss=float(loss.mean()),
        worst_loss=float(loss.max()),
        cpu_seconds_a_run=(time.process_time() - start) / len(seeds),
        kept=share.round(4).tolist(),
        losses=loss.round(2).tolist(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CIFAR-100's training images, in class folders")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    results = Results("keep_auto")
    results.add(
        protocol=" ".join(__doc__.split()),
        model=DEFAULT_MODEL,
        pixels=SMALL_SIZE,
        cifar100_images_a_class=_PER_CLASS,
    )
    for case in cases(*cifar100_features(given.folder)):
        measure(case, range(given.first_seed, given.first_seed + case.runs), results)


if __name__ == "__main__":
    main()
