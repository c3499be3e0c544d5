"""One run: config in, record out. A finished run is found without loading a network."""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coreness.datasets.base import Outline
from coreness.experiments.kept_models import model_path, write_model
from coreness.experiments.record import Accuracy, DataSummary, Hardware, Record, Seconds, Subset
from coreness.experiments.records import read_record, record_path, write_record
from coreness.experiments.rival_files import selector_on
from coreness.experiments.settings import Config, Protocol, current_revisions
from coreness.experiments.tracking import Tracker, log_unless_logged, tracked
from coreness.foundation.torch_lock import holding_torch_lock
from coreness.foundation.version import VERSION
from coreness.numerics import gpu
from coreness.selectors import Request, Selection
from coreness.selectors.baselines import Random
from coreness.selectors.budget import total_budget
from coreness.sources.splits import Data, Split
from coreness.storage.cache import Cache
from coreness.storage.keys import digest, unless_default

if TYPE_CHECKING:
    from coreness.signals.from_proxy import ProxySignals

log = logging.getLogger(__name__)


class Workspace:
    """Keeps what the jobs of one sweep have in common in memory."""

    def __init__(self, protocols: dict[str, Protocol]) -> None:
        self.protocols = protocols
        self._data: dict[str, Data | ValueError] = {}
        self._signals: dict[str, ProxySignals] = {}

    def data(self, config: Config) -> Data:
        """The dataset, after checking that the job's budget and its selector's file fit it."""
        key = repr((config.dataset, config.dataset.alterations, config.roots.data))
        if key not in self._data:
            try:
                self._data[key] = config.dataset.load(config.roots.data, Cache(config.roots.cache))
            except ValueError as error:  # kept, so that a sweep tries a download only once
                self._data[key] = error
        data = self._data[key]
        if isinstance(data, ValueError):
            raise data
        fraction = config.selector.resolve_fraction(config.fraction)
        if fraction is not None and config.task != "label":
            total_budget(fraction, len(data.train), len(data.class_names))
        selector_on(config, data)
        return data

    def outline(self, config: Config) -> Outline:
        """Enough to plan with. It reads a folder of images, but downloads nothing."""
        if outline := config.dataset.outline():
            return outline
        data = self.data(config)
        return Outline(data.domain, len(data.train), len(data.test), data.fingerprint)

    def signals(self, config: Config) -> ProxySignals:
        from coreness.foundation.devices import resolve_device
        from coreness.signals.from_proxy import ProxyInputs, signals_of

        data, cache = self.data(config), Cache(config.roots.cache)
        key = digest([data.fingerprint, config.proxy.settings(), config.device, str(cache.root)])
        if key not in self._signals:
            device = resolve_device(config.device)
            inputs = ProxyInputs(data.train, data.domain, cache, device, config.compile)
            self._signals = {key: signals_of(config.proxy, inputs)}  # features are large: hold one
        return self._signals[key]


def is_done(config: Config, workspace: Workspace) -> bool:
    """Whether the job is a run that has already succeeded on this very data."""
    path = record_path(config.roots.results, config.settings(), workspace.data(config).fingerprint)
    if config.task == "figures" or not path.exists() or lacks_model(config, path):
        return False
    return not read_record(path).error


def lacks_model(config: Config, path: Path) -> bool:
    """Whether the job asks for the network of a recorded run, which didn't keep it."""
    wanted = config.keep_model and config.task == "train"
    return wanted and not model_path(path).exists() and not read_record(path).error


def run(config: Config, workspace: Workspace) -> Record:
    """Select, train if the task says so, and record. A run that has a record is not repeated."""
    data, cache = workspace.data(config), Cache(config.roots.cache)
    path = record_path(config.roots.results, config.settings(), data.fingerprint)
    checkpoint = cache.path("checkpoints", {"record": str(path.resolve())}, ".pt")
    with cache.lock(checkpoint):
        if path.exists() and lacks_model(config, path):
            log.info("%s: its model was not kept, so it is run and recorded again", config)
        elif path.exists():
            record = read_record(path)
            _announce(config, record, "(already recorded)")
            log_unless_logged(config, record, path)
            return record
        with tracked(config, str(config), config.settings()) as tracker:
            # The lock is held through a proxy's training too, since the workspace is shared.
            with holding_torch_lock(), gpu.using(config.device):
                if config.task == "train":
                    config.model.check(data.domain)  # before a proxy trains for hours
                record, selection = _select(config, workspace)
            if config.task == "train":
                record = _train(config, data, selection, record, checkpoint, tracker)
            arrays = {"indices": selection.indices.astype(np.int32), "weights": selection.weights}
            if selection.targets is not None:
                arrays["targets"] = selection.targets
            if data.train.rows is not None:
                arrays["rows"] = data.train.rows[selection.indices].astype(np.int32)
            write_record(config.roots.results, record, arrays)
            checkpoint.unlink(missing_ok=True)
            tracker.record(record, path)
    _announce(config, record, f"-> {path}")
    return record


def _announce(config: Config, record: Record, where: str) -> None:
    if not record.error:
        kept = f"{record.selection.kept:,} of {record.data.train:,}"
        score = f", accuracy {record.accuracy.last:.2f}%" if record.accuracy else ""
        log.info("%s: kept %s%s %s", config, kept, score, where)
        if config.keep_model and record.accuracy:
            log.info("Its model is %s", model_path(record.path(config.roots.results)))


def _select(config: Config, workspace: Workspace) -> tuple[Record, Selection]:
    from coreness.foundation.devices import describe, resolve_device

    hardware = describe(resolve_device(config.device), config.recipe.precision)
    if (config.side_by_side or 1) > 1:
        hardware["side_by_side"] = config.side_by_side
    data, signals = workspace.data(config), workspace.signals(config)
    started, signals.seconds = time.monotonic(), {}
    request = Request(signals, config.fraction, config.seed, soft_labels=config.soft_labels)
    selection = selector_on(config, data).choose(request)
    source = {name: value for name, value in selection.details.items() if name == "file"}
    if config.control:
        share = len(selection.indices) / len(data.train)
        selection = Random(budget="global").choose(replace(request, fraction=share))
    per_class = np.bincount(data.train.labels[selection.indices], minlength=len(data.class_names))
    seconds = {"selection": time.monotonic() - started, **signals.seconds}
    details = selection.details | source
    if data.mislabelled is not None:
        details["mislabelled"] = int(data.mislabelled[selection.indices].sum())
    record = Record(
        settings=config.settings(),
        revisions=current_revisions(config.settings()),
        protocol=config.cell.protocol_name(workspace.protocols),
        data=summary_of(data),
        selection=Subset(len(selection.indices), per_class.tolist(), details),
        status="selected",
        seconds=Seconds(**{name: round(value, 3) for name, value in seconds.items()}),
        hardware=Hardware(**hardware, **unless_default(config, "compile")),
        version=VERSION,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return record, selection


def summary_of(data: Data) -> DataSummary:
    sizes = len(data.train), len(data.test)
    return DataSummary(
        data.fingerprint, *sizes, data.class_names, data.class_sizes.tolist(), data.title
    )


def _subset(split: Split, selection: Selection, embedded: bool) -> Split:
    if selection.prototypes is None:
        return split.take(selection.indices)
    images = selection.prototypes.reshape(-1, *split.images.shape[1:])
    if not embedded:
        images = images.round().astype(np.uint8)
    return Split(images, split.labels[selection.indices])


def _in_own_order(selection: Selection) -> Selection:
    if (order := selection.order) is None:
        return selection
    fields = vars(selection).items()
    return Selection(**{k: v[order] if np.ndim(v) else v for k, v in fields})


def _train(
    config: Config,
    data: Data,
    selection: Selection,
    record: Record,
    checkpoint: Path,
    tracker: Tracker,
) -> Record:
    from coreness.foundation.devices import resolve_device
    from coreness.training.epochs import DivergedError
    from coreness.training.loop import train

    if config.recipe.sampling == "in_order":
        selection = _in_own_order(selection)
    try:
        trained = train(
            config.model,
            config.recipe,
            data.domain,
            _subset(data.train, selection, data.domain.embedded),
            seed=config.seed,
            device=resolve_device(config.device),
            test=data.test,
            weights=selection.weights,
            targets=selection.targets,
            compiled=config.compile,
            checkpoint_path=checkpoint,
            on_epoch=tracker.epoch,
            title=str(config),
        )
    except DivergedError as error:
        return replace(record, status="diverged", history=error.history, error=str(error))
    scored = [epoch for epoch in trained.history if "accuracy" in epoch]
    best = max(scored, key=lambda epoch: epoch["accuracy"])
    if config.keep_model:  # before the record, which says that the run is complete
        path = model_path(record.path(config.roots.results))
        write_model(path, trained.network, data.domain, record)
    return replace(
        record,
        status="trained",
        history=trained.history,
        seconds=replace(record.seconds, training=round(trained.seconds, 3)),
        accuracy=Accuracy(
            scored[-1]["accuracy"], best["accuracy"], best["epoch"], trained.class_accuracy
        ),
    )
