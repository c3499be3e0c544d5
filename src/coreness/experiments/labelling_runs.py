"""`task=label`: one simulated labelling of a dataset, and its record."""

import logging
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from coreness.embedding.stored import embed
from coreness.experiments.labelling_records import FOLDER, labelling_revisions
from coreness.experiments.record import Hardware, Record, Seconds, Subset, record_name
from coreness.experiments.records import read_record, write_record
from coreness.experiments.runner import Workspace, summary_of
from coreness.experiments.settings import Config
from coreness.experiments.tracking import log_unless_logged, tracked
from coreness.foundation.arrays import Array, as_rows
from coreness.foundation.hardware import cpu_name
from coreness.foundation.version import VERSION
from coreness.labelling.simulation.rounds import Problem, simulate
from coreness.numerics.threads import thread_count
from coreness.signals.proxies import FrozenProxy, Proxy, RawProxy
from coreness.sources.splits import Data, Split
from coreness.storage.cache import Cache
from coreness.storage.keys import digest

log = logging.getLogger(__name__)

_problems: dict[str, Problem] = {}
"""The last job's features and graph, which the other jobs of a sweep share."""


def run_labelling(config: Config, workspace: Workspace) -> None:
    """A run that has a record is not repeated."""
    data, labelling = workspace.data(config), config.labelling
    proxy = RawProxy() if data.domain.embedded else config.proxy.on(config.device)
    rows = np.sort(np.random.default_rng(0).permutation(len(data.train))[: labelling.pool])
    settings = {
        "dataset": config.dataset.settings(),
        "selector": {"name": labelling.strategy},
        "labelling": {"pool": len(rows), "budgets": labelling.budgets},
        "proxy": proxy.settings(),
        "seed": config.seed,
    }
    revisions, results = labelling_revisions(settings), config.roots.results / FOLDER
    path = results / f"records/{record_name(settings, revisions, data.fingerprint)}.json"
    if path.exists():
        log.info("%s: already recorded", config)
        log_unless_logged(config, read_record(path), path)
        return
    key = digest([data.fingerprint, proxy.settings(), len(rows)])
    if key not in _problems:
        pool = data.train.take(rows)
        features, test = (_features(split, data, proxy, config) for split in (pool, data.test))
        _problems.clear()
        _problems[key] = Problem(features, pool.labels, test, data.test.labels)
    with tracked(config, str(config), settings) as tracker:
        order, rounds, seconds = simulate(_problems[key], labelling, config.seed)
        details = {"classes": _problems[key].classes, "rounds": rounds}
        per_class = np.bincount(data.train.labels[rows[order]], minlength=len(data.class_names))
        record = Record(
            settings=settings,
            revisions=revisions,
            protocol=None,
            data=summary_of(data),
            selection=Subset(len(order), per_class.tolist(), details),
            status="selected",
            seconds=Seconds(round(seconds, 3)),
            hardware=Hardware(cpu_name(), thread_count(), "fp32", version("torch")),
            version=VERSION,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        path = write_record(results, record, {"indices": rows[order].astype(np.int32)})
        for number, scores in enumerate(rounds, 1):
            tracker.epoch({"epoch": number, **scores})
        tracker.record(record, path)
    last = rounds[-1]
    log.info("%s: accuracy %.2f%% at %d labels -> %s", config, last["accuracy"], len(order), path)


def _features(split: Split, data: Data, proxy: Proxy, config: Config) -> Array:
    if isinstance(proxy, FrozenProxy):
        cache = Cache(config.roots.cache)
        return as_rows(embed(proxy.embedder(data.domain), split.images, cache, config.device))
    if not isinstance(split.images, np.ndarray):
        raise ValueError("task=label needs a model to embed image files; use proxy=pretrained")
    return as_rows(split.images)
