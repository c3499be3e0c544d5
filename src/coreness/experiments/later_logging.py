"""`task=log`: sending runs that are already recorded to Weights & Biases."""

import logging
from collections.abc import Iterator

from coreness.experiments.filters import Filter
from coreness.experiments.labelling_records import labelling_beside
from coreness.experiments.records import Records
from coreness.experiments.settings import Config
from coreness.experiments.tracking import destination, is_logged, replay
from coreness.foundation.progress import progress

log = logging.getLogger(__name__)


def log_records(config: Config) -> None:
    """Each run goes to a project once, so the same command goes on after an interruption."""
    if destination(config) is None:
        raise ValueError("task=log needs W&B, which tracking=none or W&B's own mode switches off")
    runs = [
        (record, record.path(records.results))
        for records in _wanted(config)
        for record in records.counted()
    ]
    pending = [(record, path) for record, path in runs if not is_logged(config, record)]
    with progress("logging", len(pending), "run") as bar:
        for done, (record, path) in enumerate(pending):
            if not replay(config, record, path):
                raise ValueError(f"W&B failed after {done} of {len(pending)} runs; run this again")
            bar.update(1)
    log.info("Logged %d runs to W&B; %d were there already", len(pending), len(runs) - len(pending))


def _wanted(config: Config) -> Iterator[Records]:
    """A filter may fit only the selections, or only the labelling runs."""
    own = Records(config.roots.results)
    kinds = [records for records in (own, labelling_beside(own)) if records.all]
    if not kinds:
        raise ValueError(f"there are no records under {own.results}")
    only, refusals = Filter(config.filter or ""), []
    for records in kinds:
        try:
            yield only.apply(records)
        except ValueError as error:
            refusals.append(error)
    if len(refusals) == len(kinds):
        raise refusals[0]
