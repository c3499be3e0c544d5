"""How well wrong labels, outliers and alike classes are found, beside cleanlab.

CORENESS_DATA must hold CIFAR-10, MNIST and Fashion-MNIST as torchvision stores them, and the class
folders cifar100/{train,test} and photos/{train,val}. It needs `pip install cleanlab`.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from timing import Results
from torch.utils.data import Subset
from torchvision.datasets import CIFAR10, MNIST, FashionMNIST

import coreness
from coreness.audit.label_scores import LabelScores
from coreness.audit.outliers import find_outliers
from coreness.audit.similar_classes import find_similar_classes
from coreness.foundation.arrays import Array
from coreness.numerics.logistic import fit_logistic
from coreness.signals.neighbour_graph import cosine_neighbours

_TUNED_ON = 25_000
_SEEDS = 5
_PHOTO_SIZE, _SMALL_SIZE = 196, 112


class Set(NamedTuple):
    features: Array
    labels: Array

    def take(self, rows: Any) -> Set:
        return Set(self.features[rows], np.unique(self.labels[rows], return_inverse=True)[1])


def load_sets(data: Path, kept: Path) -> dict[str, Set]:
    """Each set is read from NAME.npz in `kept`, or embedded and then written there."""

    def first(dataset: Any) -> Any:
        return Subset(dataset, range(100))

    sources: dict[str, tuple[Callable[[], Any], int]] = {
        "cifar10": (lambda: CIFAR10(data), _SMALL_SIZE),
        "cifar10_test": (lambda: CIFAR10(data, train=False), _SMALL_SIZE),
        "cifar100": (lambda: data / "cifar100/train", _SMALL_SIZE),
        "cifar100_test": (lambda: data / "cifar100/test", _SMALL_SIZE),
        "photos": (lambda: data / "photos", _PHOTO_SIZE),
        "digits": (lambda: first(MNIST(data, train=False)), _SMALL_SIZE),
        "digits_large": (lambda: first(MNIST(data, train=False)), _PHOTO_SIZE),
        "clothes": (lambda: first(FashionMNIST(data, train=False)), _SMALL_SIZE),
        "clothes_large": (lambda: first(FashionMNIST(data, train=False)), _PHOTO_SIZE),
    }
    kept.mkdir(parents=True, exist_ok=True)
    sets = {}
    for name, (source, size) in sources.items():
        if not (path := kept / f"{name}.npz").exists():
            embedded = coreness.embed(source(), size=size)
            np.savez(path, features=embedded.features, labels=embedded.labels)
        with np.load(path) as stored:
            sets[name] = Set(stored["features"], stored["labels"]).take(slice(None))
    clothes = FashionMNIST(data, train=False)
    pixels = clothes.data.flatten(1).float().numpy()
    return sets | {"pixels": Set(pixels, clothes.targets.numpy())}


def by_coreness(features: Array, labels: Array) -> tuple[Array, Array]:
    scores = coreness.score_labels(features, labels)
    return scores.doubt, scores.flagged


def by_cleanlab(features: Array, labels: Array) -> tuple[Array, Array]:
    """With a logistic probe on unit rows, in five folds or as many as the smallest class allows."""
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    folds = min(5, np.bincount(labels).min())
    # A small set needs a weaker penalty, or its probabilities are all nearly equal.
    model = LogisticRegression(C=max(1, 5000 * (labels.max() + 1) / len(labels)), max_iter=200)
    chances = cross_val_predict(model, unit, labels, cv=folds, method="predict_proba")
    return 1 - chances[np.arange(len(labels)), labels], find_label_issues(labels, chances, n_jobs=1)


METHODS = {"coreness": by_coreness, "cleanlab": by_cleanlab}


def quality(wrong: Array, doubt: Array, flagged: Array) -> dict[str, float]:
    found: dict[str, float] = {"wrong": wrong.mean(), "flagged": flagged.mean()}
    if wrong.any():
        found |= {"f1": f1_score(wrong, flagged), "ap": average_precision_score(wrong, doubt)}
    return found


def real_noise(sets: dict[str, Set], truth: Path, results: Results) -> None:
    features, official = sets["cifar10"]
    table: Any = np.genfromtxt(truth, np.int64, delimiter=",", names=True)
    parts = {"tuned": slice(_TUNED_ON), "untouched": slice(_TUNED_ON, None), "all": slice(None)}
    for name in ("official", "aggregate", "random1", "worst"):
        labels = official if name == "official" else table[name]
        ours = coreness.score_labels(features, labels)
        verdicts = (ours.doubt, ours.flagged), by_cleanlab(features, labels)
        for method, verdict in zip(METHODS, verdicts, strict=True):
            found = labels != official, *verdict
            for part, rows in parts.items():
                scores = quality(*(values[rows] for values in found))
                results.add(check="cifar10n", labels=name, method=method, rows=part, **scores)
        accuracies = cleaned(Set(features, labels), ours, sets["cifar10_test"])
        results.add(check="cleaning", labels=name, **accuracies)


def cleaned(train: Set, scores: LabelScores, test: Set) -> dict[str, float]:
    """A linear probe's accuracy in percent, by what was done about the flagged samples."""
    ways = {
        "as_given": train,
        "random_dropped": train.take(~np.random.default_rng(0).permutation(scores.flagged)),
        "dropped": train.take(~scores.flagged),
        "relabelled": Set(train.features, scores.suggested),
    }
    return {
        way: 100 * (fit_logistic(*own).predict(test.features) == test.labels).mean()
        for way, own in ways.items()
    }


def draw(source: Set, sizes: list[int], rng: np.random.Generator) -> Set:
    """So many samples from each of some random classes."""
    classes = rng.permutation(source.labels.max() + 1)[: len(sizes)]
    members = (rng.permutation(np.flatnonzero(source.labels == label)) for label in classes)
    return source.take(np.concatenate([own[:n] for own, n in zip(members, sizes, strict=True)]))


def mislabel(labels: Array, share: float, rng: np.random.Generator) -> Array:
    given, classes = labels.copy(), labels.max() + 1
    rows = rng.permutation(len(labels))[: round(share * len(labels))]
    given[rows] = (labels[rows] + rng.integers(1, classes, len(rows))) % classes
    return given


def planted_noise(sets: dict[str, Set], results: Results) -> None:
    small = sets["cifar10_test"]
    cases: dict[str, tuple[Callable[[Any], Set], int]] = {
        "CIFAR-100 test": (lambda _: sets["cifar100_test"], 1),
        "photos": (lambda _: sets["photos"], _SEEDS),
        "Fashion-MNIST test, raw pixels": (lambda _: sets["pixels"], 1),
        "CIFAR-10 test, cats and dogs": (lambda _: small.take(np.isin(small.labels, [3, 5])), 1),
        "photos, 5 classes of 10": (lambda rng: draw(sets["photos"], [10] * 5, rng), 4 * _SEEDS),
    }
    for name, (make, seeds) in cases.items():
        for share in (0, 0.1):
            for method, judge in METHODS.items():
                runs = []
                for rng in map(np.random.default_rng, range(seeds)):
                    features, truth = make(rng)
                    labels = mislabel(truth, share, rng)
                    runs.append(quality(labels != truth, *judge(features, labels)))
                means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
                results.add(check="planted", set=name, method=method, seeds=seeds, **means)


def rare_classes(source: Set, results: Results) -> None:
    for share in (0, 0.05):
        runs = []
        for rng in map(np.random.default_rng, range(4 * _SEEDS)):
            features, truth = draw(source, [250] * 10 + [8] * 10, rng)
            labels = mislabel(truth, share, rng)
            rare = np.bincount(truth)[labels] == 8
            runs.append((rare, labels == truth, coreness.score_labels(features, labels).flagged))
        rare, right, flagged = map(np.concatenate, zip(*runs, strict=True))
        kinds = {"right_rare": right & rare, "right_common": right & ~rare}
        kinds |= {"wrong_rare": ~right & rare, "wrong_common": ~right & ~rare}
        shares = {kind: flagged[rows].mean() for kind, rows in kinds.items() if rows.any()}
        results.add(check="rare", wrong=share, seeds=len(runs), **shares)


def foreign(sets: dict[str, Set], large: bool) -> Iterator[tuple[str, Array, bool]]:
    """A name, the features to plant, and whether they all get one label."""
    digits, clothes = (sets[name + "_large" * large].features for name in ("digits", "clothes"))
    yield "a digit and a garment", np.stack([digits[:_SEEDS], clothes[:_SEEDS]], axis=1), False
    yield "15 digits, in any class", digits[: 15 * _SEEDS].reshape(_SEEDS, 15, -1), False
    yield "15 digits, in one class", digits[: 15 * _SEEDS].reshape(_SEEDS, 15, -1), True


def outliers(sets: dict[str, Set], results: Results) -> None:
    for name in ("photos", "cifar10_test", "cifar100_test"):
        features, labels = sets[name]
        clean = find_outliers(features, labels, cosine_neighbours(features))["flagged"]
        results.add(check="outliers", set=name, planted="nothing", flagged=clean.mean())
        for kind, batches, together in foreign(sets, name == "photos"):
            found, areas = [], []
            for seed, batch in enumerate(batches):
                names = np.random.default_rng(seed).choice(labels, 1 if together else len(batch))
                rows, given = (
                    np.vstack([features, batch]),
                    np.append(labels, np.resize(names, len(batch))),
                )
                result = find_outliers(rows, given, cosine_neighbours(rows))
                found.append(result["flagged"][len(labels) :].mean())
                areas.append(roc_auc_score(np.arange(len(rows)) >= len(labels), result["score"]))
            results.add(
                check="outliers", set=name, planted=kind, found=np.mean(found), auc=np.mean(areas)
            )


def alike_classes(sets: dict[str, Set], results: Results) -> None:
    for name in ("photos", "cifar10_test", "cifar100_test", "pixels"):
        features, labels = sets[name]
        graph, new, found, doubted = cosine_neighbours(features), labels.max() + 1, 0, []
        for rng in map(np.random.default_rng, range(_SEEDS)):
            old = rng.integers(new)
            given = np.where((labels == old) & (rng.random(len(labels)) < 0.4), new, labels)
            pairs = find_similar_classes(features, given, graph)["pairs"]
            found += [old, new] in np.sort(pairs).tolist()
            doubted.append(coreness.score_labels(features, given).flagged[labels == old].mean())
        clean = len(find_similar_classes(features, labels, graph)["pairs"])
        results.add(
            check="classes",
            set=name,
            clean=clean,
            split=_SEEDS,
            found=found,
            doubted=np.mean(doubted),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, help="CIFAR-10N as columns aggregate, random1, worst")
    parser.add_argument("features", type=Path, help="a folder in which features are kept")
    given = parser.parse_args()
    sets = load_sets(Path(os.environ["CORENESS_DATA"]), given.features)
    results = Results("labels")
    results.add(cleanlab=version("cleanlab"))
    real_noise(sets, given.truth, results)
    planted_noise(sets, results)
    rare_classes(sets["cifar100"], results)
    outliers(sets, results)
    alike_classes(sets, results)


if __name__ == "__main__":
    main()
