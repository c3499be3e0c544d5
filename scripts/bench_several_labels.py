"""How the classes fare when images have several labels, under three ways to select.

Each scene joins one to four objects, and its features are the mean of theirs. The objects are rows
of a labelled set of embeddings, such as `coreness.embed` gives for CIFAR-100. The first object's
class follows a long tail. Every fifth class is never first, and only comes with rarer classes.
A ridge regression on the picks is scored on scenes of other objects by its mean average precision.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score
from timing import Results

from coreness.curation.several_labels import with_every_class
from coreness.foundation.arrays import Array, group_members
from coreness.selectors import SELECTORS
from coreness.selectors.request import Request
from coreness.signals.base import ArraySignals

SCENES, FRACTION, SEEDS = 6000, 0.05, 5


def scenes(
    features: Array, labels: Array, rng: np.random.Generator
) -> tuple[Array, list[list[int]], Array]:
    """Each scene's features and classes, and its classes again as a row of zeros and ones."""
    members = group_members(labels)
    ranks = np.arange(len(members))
    companions = ranks[4::5]
    chance = np.where(np.isin(ranks, companions), 0, 1 / (ranks + 1))
    chance /= chance.sum()
    rare = ranks[(ranks >= len(ranks) // 2) & (chance > 0)]
    sets = []
    for first in rng.choice(ranks, SCENES, p=chance).tolist():
        own = [first, *rng.choice(ranks, rng.integers(3), p=chance).tolist()]
        if np.isin(own, rare).any() and rng.random() < 0.8:
            own.append(int(rng.choice(companions)))
        sets.append(list(dict.fromkeys(own)))
    means = [features[[rng.choice(members[label]) for label in own]].mean(axis=0) for own in sets]
    return np.array(means), sets, np.array([np.isin(ranks, own) for own in sets])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path, help="a .npy file of embeddings")
    parser.add_argument("labels", type=Path, help="a .npy file of their class numbers")
    given = parser.parse_args()
    features, labels = np.load(given.features).astype(np.float32), np.load(given.labels)
    scores: dict[tuple[str, str], list[list[float]]] = {}
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        unseen, seen = np.split(rng.permutation(len(labels)), [len(labels) // 5])
        train, sets, truth = scenes(features[seen], labels[seen], rng)
        test, _, wanted = scenes(features[unseen], labels[unseen], rng)
        sizes = truth.sum(axis=0)
        first, rarest = [own[0] for own in sets], [min(own, key=lambda c: sizes[c]) for own in sets]
        for method in ("random", "kcenter", "cover"):
            selector = SELECTORS.make(method, {}, "method")
            asked = [
                Request(ArraySignals(train, y, None, seed), FRACTION, seed) for y in (first, rarest)
            ]
            by_first, by_rarest = map(selector.choose, asked)
            ways = {
                "first label": by_first,
                "rarest label": by_rarest,
                "every label": with_every_class(by_rarest, asked[1], sets),
            }
            for way, picked in ways.items():
                rows = picked.indices
                counts = truth[rows].sum(axis=0)
                owed = np.clip(sizes * len(rows) // SCENES, 1, len(rows) // len(sizes))
                ridge = Ridge(alpha=float(train.var(axis=0).sum())).fit(train[rows], truth[rows])
                precision = 100 * average_precision_score(wanted, ridge.predict(test))
                row = [(counts == 0).sum(), (counts < owed).sum(), counts.min(), precision]
                scores.setdefault((method, way), []).append(row)
    results = Results("several_labels")
    for (method, way), runs in scores.items():
        empty, short, fewest, precision = np.mean(runs, axis=0).tolist()
        results.add(
            method=method,
            way=way,
            seeds=SEEDS,
            classes_with_no_pick=empty,
            classes_under_their_share=short,
            fewest_picks=fewest,
            mean_average_precision=precision,
            standard_error=float(np.std(runs, axis=0, ddof=1)[3] / SEEDS**0.5),
        )


if __name__ == "__main__":
    main()
