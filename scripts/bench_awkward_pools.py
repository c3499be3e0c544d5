"""Choosing what to label from CIFAR-10 pools that have a rare class, many copies or few rows."""

from collections.abc import Iterator

import numpy as np
from timing import Results, load

import coreness
from coreness.curation.features import choose_model
from coreness.curation.options import DEFAULT_MODEL, SMALL_SIZE
from coreness.datasets import Cifar10
from coreness.datasets.alterations import thinned
from coreness.embedding.stored import embed
from coreness.foundation.arrays import Array
from coreness.labelling.choosing import choose_to_label
from coreness.labelling.simulation.rounds import Problem, chosen_order
from coreness.labelling.spreading import spread_labels
from coreness.storage.cache import default_cache

_SEEDS, _POOL, _ROUND = range(3), 5000, 20


def labels_until_found(problem: Problem, rare: int, seed: int) -> int:
    order = np.empty(0, np.int64)
    while rare not in problem.labels[order]:
        order = np.append(
            order, choose_to_label(problem.pool, _ROUND, problem.answers(order), seed)
        )
    return int((problem.labels[order] == rare).argmax()) + 1


def rare_classes(results: Results, features: Array, labels: Array) -> None:
    for rare in range(10):
        found = []
        for seed in _SEEDS:
            rows = np.random.default_rng(seed).permutation(len(labels))
            own, others = rows[labels[rows] == rare], rows[labels[rows] != rare]
            rows = np.append(own[: _POOL // 100], others[: _POOL - _POOL // 100])
            problem = Problem(features[rows], labels[rows], features[:0], labels[:0])
            found.append(labels_until_found(problem, rare, seed))
        expected = (_POOL + 1) / (_POOL // 100 + 1)  # the mean place of the first in a shuffle
        results.add(case="a class of 1%", rare=rare, labels=found, random_expects=expected)


def pools(features: Array, labels: Array, seed: int) -> Iterator[tuple[str, Array, Array]]:
    """Each pool's name, its features, and the original of each of its rows."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(labels))[:_POOL]
    yield "plain", features[rows], rows
    yield "tiny", features[rows[:200]], rows[:200]
    kept = rows[thinned(labels[rows], 20)]
    yield "imbalanced", features[kept], kept
    copied = np.append(rows[:1000], rng.choice(rows[:100], _POOL - 1000))
    noise = 0.05 * features.std() * rng.standard_normal((_POOL, features.shape[1]), np.float32)
    yield "redundant", features[copied] + noise, copied


def scores(problem: Problem, originals: Array, seed: int) -> Iterator[tuple[str, list[float]]]:
    """With 30 labels in one round: the accuracy alone, with spreading, and the repeated picks."""
    fraction = 30 / len(originals)
    picks = {
        "representative": coreness.select(problem.features, None, fraction, seed=seed).indices,
        "cover": coreness.select(
            problem.features, None, fraction, method="cover", seed=seed
        ).indices,
        "maxherding": chosen_order(problem, "maxherding", [30], seed),
        "random": chosen_order(problem, "random", [30], seed),
    }
    for method, rows in picks.items():
        spread = spread_labels(problem.pool, problem.answers(rows)).labels
        alone = problem.probe_accuracy(rows, problem.labels[rows])
        repeats = len(rows) - len(set(originals[rows]))
        yield method, [alone, problem.probe_accuracy(slice(None), spread), repeats]


def main() -> None:
    data, results = load(Cifar10()), Results("awkward_pools")
    embedder = choose_model(DEFAULT_MODEL, None, SMALL_SIZE).on("cpu").embedder()
    # The settings were chosen on training rows, so both the pools and the probe's test come from
    # the test split.
    features = embed(embedder, data.test.images, default_cache(), "cpu")
    (features, test), (labels, test_labels) = (
        np.split(a, [7000]) for a in (features, data.test.labels)
    )
    rare_classes(results, features, labels)
    found: dict[tuple[str, str], list[list[float]]] = {}
    for seed in _SEEDS:
        for case, pool, originals in pools(features, labels, seed):
            problem = Problem(pool, labels[originals], test, test_labels)
            for method, values in scores(problem, originals, seed):
                found.setdefault((case, method), []).append(values)
    for (case, method), runs in found.items():
        means = dict(zip(("alone", "spread", "repeats"), np.mean(runs, 0).tolist(), strict=True))
        results.add(case=case, method=method, seeds=len(runs), **means)


if __name__ == "__main__":
    main()
