"""Simulate rounds of coreness-label, with a labelled set's own labels as the answers.

It measures how often the accuracy's interval holds, what the random share costs, whether "more
labels have stopped paying" comes too early, and how many wrong answers are pointed out.

Usage: bench_rounds.py CIFAR10.npz CIFAR100.npz
Each file holds the training set's `features` and `labels`. The
pools are drawn from the second 25,000 rows of a fixed shuffle; the first were used for tuning.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from timing import Results

from coreness.curation.rounds.doubts import wrong_answers
from coreness.curation.rounds.estimate import estimate_accuracy, measure_progress
from coreness.curation.rounds.options import RANDOM_SHARE
from coreness.curation.rounds.questions import ask
from coreness.foundation.arrays import Array
from coreness.labelling.pool import Pool
from coreness.labelling.spreading import spread_labels


class Setting(NamedTuple):
    dataset: int
    classes: int
    size: int
    imbalance: float
    """The largest class's size over the smallest's."""
    per_round: int
    seeds: int


SETTINGS = {
    "CIFAR-10": Setting(0, 10, 3000, 1, 100, 12),
    "CIFAR-10, 20:1": Setting(0, 10, 3000, 20, 100, 18),
    "CIFAR-10, small": Setting(0, 10, 1000, 1, 50, 30),
    "CIFAR-10, 2 classes": Setting(0, 2, 2000, 1, 50, 18),
    "CIFAR-10, large": Setting(0, 10, 12_000, 1, 100, 5),
    "CIFAR-100": Setting(1, 100, 3000, 1, 100, 9),
    "CIFAR-100, 20:1": Setting(1, 100, 3000, 20, 100, 9),
    "CIFAR-10, 5 classes": Setting(0, 5, 8000, 1, 100, 12),
}
LOOKS, WRONG = (1, 2, 4, 8), 0.05
"""The rounds after which everything is measured, and the share of answers made wrong."""
TOO_EARLY = 0.02
"""A stop was too early if doubling the labels then gained more than this."""


def draw_pool(labels: Array, rows: Array, setting: Setting, rng: np.random.Generator) -> Array:
    shares = setting.imbalance ** -np.linspace(0, 1, setting.classes)
    sizes = (setting.size * shares / shares.sum()).round().astype(int)
    classes = rng.permutation(labels.max() + 1)
    members = [rng.permutation(rows[labels[rows] == own]) for own in classes[: len(sizes)]]
    return rng.permutation(np.concatenate([own[:n] for own, n in zip(members, sizes, strict=True)]))


def rounds_on(pool: Pool, truth: Array, count: int, share: float, seed: int) -> Iterator[dict]:
    labels, rounds = np.full(len(pool), None), np.zeros(len(pool), int)
    left, drawn = np.arange(len(pool)), np.empty(0, int)
    for number in range(1, LOOKS[-1] + 1):
        rows, at_random = ask(pool, labels.tolist(), left, count, share, seed)
        labels[rows], rounds[rows], drawn = truth[rows], number, np.append(drawn, rows[at_random])
        left = np.flatnonzero(~np.isin(pool.copies, pool.copies[rounds > 0]))
        if number not in LOOKS:
            continue
        guess = spread_labels(pool, labels)
        right = guess.labels == truth
        row: dict[str, Any] = {"round": number, "true": right[left].mean(), "all": right.mean()}
        if found := estimate_accuracy(guess, drawn, left):
            unaided = guess.likeliest[:, 0] == truth
            wilson = binomtest(int(unaided[drawn].sum()), len(drawn)).proportion_ci(
                0.95, "wilsoncc"
            )
            row |= vars(found) | {"from_all_answers": unaided[rounds > 0].mean()}
            row |= {"wilson_low": wilson.low, "wilson_high": wilson.high}
            if number < LOOKS[-1]:
                row |= vars(measure_progress(pool, guess, rounds))
            if number == LOOKS[-2]:
                row |= with_wrong_answers(pool, labels, np.random.default_rng(seed))
        yield row


def with_wrong_answers(pool: Pool, labels: Array, rng: np.random.Generator) -> dict[str, int]:
    """Some answers are changed to another class, as by a slip of the finger."""
    rows = np.flatnonzero(~pd.isna(labels))
    classes, labels = np.unique(labels[rows]), labels.copy()
    planted = rng.choice(rows, round(WRONG * len(rows)), replace=False)
    for row in planted:
        labels[row] = rng.choice(classes[classes != labels[row]])
    found = np.isin(wrong_answers(spread_labels(pool, labels)), planted)
    return {"planted": len(planted), "pointed_out": len(found), "rightly": int(found.sum())}


def summary(runs: pd.DataFrame) -> dict[str, Any]:
    """`runs` has a row for each seed, share and look of one setting."""
    own = runs[runs.share == RANDOM_SHARE].set_index(["seed", "round"])
    without = runs[runs.share == 0].set_index(["seed", "round"])
    true, widths = own["true"], (own.high - own.low).groupby("round").mean()
    doubling = (own["all"].groupby("seed").shift(-1) - own["all"]).dropna()
    stopped = own.stopped_paying[doubling.index].astype(bool)
    gains = doubling.groupby(stopped).mean()
    return {
        "seeds": runs.seed.nunique(),
        "intervals": len(own),
        "held": int(true.between(own.low, own.high).sum()),
        "too_high": int((own.low > true).sum()),
        "wilson_held": int(true.between(own.wilson_low, own.wilson_high).sum()),
        "width_over_wilson": ((own.high - own.low) / (own.wilson_high - own.wilson_low)).mean(),
        "bias": (own.value - true).mean(),
        "bias_from_all_answers": (own.from_all_answers - true).mean(),
        "widths": widths.round(3).tolist(),
        "accuracies": true.groupby("round").mean().round(3).tolist(),
        "cost": (without["all"] - own["all"]).mean(),
        "cost_seeds": len(without) // len(LOOKS),
        "verdicts": len(stopped),
        "stops": int(stopped.sum()),
        "stops_too_early": int((doubling[stopped] > TOO_EARLY).sum()),
        "gain_after_stop": gains.get(True),
        "gain_otherwise": gains.get(False),
        **{name: int(own[name].sum()) for name in ("planted", "pointed_out", "rightly")},
    }


def simulate(features: Array, labels: Array, rows: Array, setting: Setting) -> pd.DataFrame:
    runs = []
    for seed in range(setting.seeds):
        members = draw_pool(labels, rows, setting, np.random.default_rng(seed))
        pool = Pool.of(features[members])
        for share in (RANDOM_SHARE, 0)[: 2 if seed < setting.seeds / 3 else 1]:
            found = rounds_on(pool, labels[members], setting.per_round, share, seed)
            runs += [row | {"seed": seed, "share": share} for row in found]
    return pd.DataFrame(runs)


def main(cifar10: str, cifar100: str) -> None:
    sets, results = [dict(np.load(path)) for path in (cifar10, cifar100)], Results("rounds")
    rows = np.random.default_rng(0).permutation(50_000)[25_000:]
    for name, setting in SETTINGS.items():
        features, labels = sets[setting.dataset]["features"], sets[setting.dataset]["labels"]
        labels = np.unique(labels, return_inverse=True)[1]
        runs = simulate(features, labels, rows, setting)
        results.add(pool=name, size=setting.size, per_round=setting.per_round, **summary(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
