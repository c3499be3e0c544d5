"""A `Review` with as many made-up findings as are asked for, to time and test the report on."""

from typing import Any

import numpy as np

from coreness.curation import results
from coreness.curation.options import FINDINGS
from coreness.curation.review import Review
from coreness.curation.saved import SavedSelection
from coreness.foundation.arrays import Array
from coreness.foundation.version import VERSION
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache
from coreness.structure.hierarchy import rk_core


def made_review(samples: Samples, features: Array, cache: Cache, **counts: int) -> Review:
    """`counts` are by kind of finding. A tenth of the training samples is kept."""
    rng, data, size = np.random.default_rng(0), samples.data, len(samples.labels)
    train, held_out = np.split(samples.rows, [len(data.train)])
    kept = np.isin(np.arange(size), [*train[::10], *held_out])
    settings = {
        "selector": {"name": "random"},
        "network": None,
        "candidates": len(train),
        "held_out": len(held_out),
        "classes": len(data.class_names),
        "understood": [],
        "checked": list(FINDINGS),
        "version": VERSION,
    }
    findings = _findings(samples, rng.permutation(train).tolist(), held_out.tolist(), counts)
    reasons = np.where(samples.held_out, "held out", np.where(kept, "picked", "not needed"))
    return Review(
        title="made up",
        saved=SavedSelection({"kept": (kept & ~samples.held_out).tolist()}, settings, findings),
        samples=samples,
        features=features,
        neighbours=cosine_neighbours(features)["found"],
        hierarchy=rk_core(features[: len(train)], data.train.labels, device="cpu"),
        ids=[f"sha256:{value:016x}" for value in rng.integers(2**63, size=size).tolist()],
        kept=kept,
        reasons=reasons.tolist(),
        decisions=[],
        cache=cache,
        key={"data": [data.fingerprint, float(features.sum())], "network": None},
    )


def _findings(
    samples: Samples, train: list[int], held_out: list[int], counts: dict[str, int]
) -> results.Findings:
    names = samples.data.class_names

    def taken(rows: list[int], count: int) -> list[results.Sample]:
        own = [rows.pop() for _ in range(count)]
        return [results.Sample(row, samples.name(row), samples.labels[row]) for row in own]

    def finding(kind: str, number: int) -> Any:
        if kind == "classes":
            return results.AlikeClasses(names[number : number + 2], 0.9)
        own = taken(train, 2 + number % 2 if kind in ("duplicate", "conflict") else 1)
        if kind == "leak":
            return results.Leak(own, taken(held_out, 1), 0.95, None)
        if kind == "label":
            other = names[names.index(str(own[0].label)) - 1]
            return results.DoubtfulLabel(own, other, 0.8, 0.9, False)
        if kind == "outlier":
            return results.Outlier(own, 2.5)
        if kind in ("quality", "unreadable"):
            return results.Flaw(own, "blurred")
        return results.Copies(own, own[-1].row, 0.95)

    return results.Findings(
        **{kind: [finding(kind, n) for n in range(counts.get(kind, 0))] for kind in FINDINGS}
    )
