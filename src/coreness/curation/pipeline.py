"""From a folder, a table, embeddings or a torch Dataset to a selection and its evidence."""

import logging
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from coreness.audit.duplicates import duplicate_groups
from coreness.curation.budget_search import smallest_budget
from coreness.curation.evidence import Trial, verify
from coreness.curation.features import choose_model, features_of, sized_for
from coreness.curation.findings import find_problems
from coreness.curation.options import THUMBNAIL, VERIFIERS, Keep, parse_keep
from coreness.curation.output import Output
from coreness.curation.saved import SavedSelection
from coreness.foundation.arrays import Array
from coreness.foundation.checks import check_choice, check_device, check_range, check_whole
from coreness.foundation.version import VERSION
from coreness.numerics import gpu
from coreness.selectors import SELECTORS, Selection, Selector
from coreness.selectors.budget import total_budget
from coreness.selectors.request import Request
from coreness.selectors.rkcore import hierarchy_of
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.signals.proxies import proxy_revisions
from coreness.signals.stored import StoredSignals, derived
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source, places_read
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache, default_cache
from coreness.structure.hierarchy import Hierarchy

log = logging.getLogger(__name__)

File = str | PathLike[str]


@dataclass(frozen=True)
class Plan:
    """What to select, and how to check it."""

    selector: Selector
    budget: Keep
    """None for the selector's default, or if `auto` is set."""
    auto: bool
    verifier: str | None
    tolerance: float
    seed: int
    device: str

    @classmethod
    def checked(
        cls,
        keep: str | float | None,
        method: str,
        options: dict[str, Any],
        verify: bool | str,
        tolerance: float,
        seed: int,
        device: str,
    ) -> "Plan":
        budget = None if keep is None else parse_keep(keep)
        auto = keep is not None and budget is None
        selector = _selector(method, options, keep is not None, auto)
        verifier = "linear" if verify is True else verify or None
        check_choice("verify", verifier or "linear", VERIFIERS)
        check_range("tolerance", tolerance, "[0, 100)")
        check_whole("seed", seed, 0)
        check_device(device)
        return cls(selector, budget, auto, verifier, float(tolerance), seed, device)


@dataclass(frozen=True)
class Result:
    """What is saved, and what else the page is drawn from."""

    saved: SavedSelection
    samples: Samples
    features: Array
    hierarchy: Hierarchy
    selection: Selection
    cache: Cache


def curate(
    source: Any,
    labels: File | None,
    skip_unreadable: bool,
    model: File,
    architecture: str | None,
    size: int | None,
    plan: Plan,
    output: Output | None,
) -> Result:
    """Read, embed, audit, select and verify. `output` is checked early, but not written."""
    selector, seed, device = plan.selector, plan.seed, plan.device
    proxy, cache = choose_model(str(model), architecture, size), default_cache()

    labels_path = None if labels is None else absolute(labels)
    samples = open_source(
        source, Reading(labels_path, skip_unreadable=skip_unreadable), THUMBNAIL, cache
    )
    data, count = samples.data, len(samples.data.train)
    log.info("Read %s samples in %s classes", f"{count:,}", f"{len(data.class_names):,}")
    if output:
        output.check_against(samples, [*places_read(source), *places_read(labels)])
    fraction = None if plan.auto else _fraction(selector, plan.budget, samples)
    if plan.verifier or plan.auto:
        _check_trainable(samples, plan)

    proxy = sized_for(proxy, samples)
    features = features_of(data, proxy, cache, device)
    network = None if data.domain.embedded else proxy.network_settings()
    key = {"data": [data.train.fingerprint, data.test.fingerprint], "network": network}
    signals = StoredSignals(features[:count], data.train.labels, seed, cache, key)
    with gpu.using(device):
        log.info("Looking for near-duplicates")
        near = derived(cache, key | {"of": "neighbours"}, lambda: cosine_neighbours(features))
        sketches = None if samples.marks is None else replace(samples.images, size=8)[samples.rows]  # type: ignore[type-var]
        groups = duplicate_groups(near["found"], near["distances"], sketches)

        search = verification = None
        trial = _trial(samples, features, groups, plan)
        if plan.auto:
            log.info("Looking for the smallest budget")
            search = smallest_budget(trial, selector, plan.tolerance)
            fraction = (search.count or count) / count
        log.info("Selecting with %s", selector.name)
        selection = selector.choose(Request(signals, fraction, seed=seed))
        if plan.verifier:
            tried = selection
            if len(trial.pool) < count:
                tried = trial.select(
                    selector, trial.count_for(fraction) if fraction else None, seed
                )
            verification = verify(trial, tried, plan.verifier, device)

        hierarchy = hierarchy_of(signals, None, None)
    saved = SavedSelection(
        _table(samples, selection, hierarchy),
        {
            "selector": selector.settings(),
            "fraction": fraction,
            "seed": seed,
            "network": network,
            "fingerprint": data.fingerprint,
            "candidates": count,
            "held_out": len(data.test),
            "classes": len(data.class_names),
            "split_depth": samples.split_depth,
            "version": VERSION,
            "revisions": {
                "selector": selector.code,
                **(proxy_revisions(network) if network else {}),
            },
        },
        find_problems(samples, signals, near["found"], groups),
        verification,
        search,
    )
    return Result(saved, samples, signals.features, hierarchy, selection, cache)


def absolute(path: File) -> Path:
    return Path(path).expanduser().absolute()


def _selector(method: str, options: dict[str, Any], budgeted: bool, auto: bool) -> Selector:
    selector = SELECTORS.make(method, options, "method")
    if selector.needs_network or selector.synthetic:
        why = "makes new images" if selector.synthetic else "needs a network trained on the images"
        raise ValueError(f"{method} {why}, so it runs only in the coreness command")
    if auto and selector.resolve_fraction(None) is None:
        raise ValueError(f"keep auto tries every size, which {method} can't give")
    if budgeted:
        selector.resolve_fraction(1.0)  # some methods set their own size
    return selector


def _fraction(selector: Selector, budget: Keep, samples: Samples) -> float | None:
    size, classes = len(samples.data.train), len(samples.data.class_names)
    if isinstance(budget, int):
        if not classes <= budget <= size:
            raise ValueError(
                f"keep {budget} is a count, and must be from {classes:,}, one for each class, "
                f"to all {size:,} samples; for a share, write it as in 10%"
            )
        budget /= size
    if (fraction := selector.resolve_fraction(budget)) is not None:
        total_budget(fraction, size, classes)
    return fraction


def _trial(samples: Samples, features: Array, groups: Array, plan: Plan) -> Trial:
    """The search uses every training sample, apart from any that verifying sets aside."""
    make = Trial.of if plan.verifier else Trial.whole
    return make(samples.data, features, groups, plan.seed)


def _check_trainable(samples: Samples, plan: Plan) -> None:
    data, verifier = samples.data, plan.verifier
    if len(data.class_names) < 2:
        raise ValueError("verifying, and keep auto, train a classifier, which needs two classes")
    if verifier not in (None, "linear") and data.domain.embedded:
        raise ValueError(f"verifying with {verifier} needs images, and these are embeddings")
    alone = np.arange(len(data.train) + len(data.test))
    trial = _trial(samples, alone, alone, plan)
    for needed in [trial] * bool(verifier) + (trial.folds() if plan.auto else []):
        _ = needed.scored  # raises if there are too few


def _table(samples: Samples, selection: Selection, hierarchy: Hierarchy) -> dict[str, list[Any]]:
    """One row for each that a loader of the input would index."""
    size, rows = samples.indexed, samples.data.train.rows
    assert rows is not None

    def column(values: Any, places: Any, elsewhere: Any) -> list[Any]:
        cells = np.full(size, elsewhere, object)
        cells[places] = np.asarray(values).tolist()
        return cells.tolist()

    kept = rows[selection.indices]
    return {
        **({"path": samples.names[:size]} if samples.names else {"index": list(range(size))}),
        "label": samples.labels[:size],
        "kept": column(1, kept, 0),
        **{
            name: column(getattr(hierarchy, name), rows, None)
            for name in ("rank", "coreness", "round", "rd")
        },
        "weight": column(selection.weights, kept, 0.0),
    }
