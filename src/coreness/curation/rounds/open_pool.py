"""The pool of a user's samples, and which of them are still open to be asked for."""

import hashlib
import logging
from typing import NamedTuple

import numpy as np

from coreness.audit.copies import find_copies
from coreness.curation.intake import Intake
from coreness.curation.rounds.given import Given
from coreness.foundation.arrays import Array, Arrays
from coreness.labelling.pool import Pool
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.signals.stored import derived
from coreness.sources.image_files import ImageFiles
from coreness.sources.samples import Samples

log = logging.getLogger(__name__)


class OpenPool(NamedTuple):
    rows: Array
    """The rows of the source that are readable and not held out."""
    features: Array
    pool: Pool
    left: Array
    """The places in `rows` that may be asked for."""


def open_pool(intake: Intake, samples: Samples, given: Given) -> OpenPool:
    """Held-out images serve only to rule out their own copies, whose labels would leak theirs."""
    rows, cache = np.flatnonzero(samples.readable), intake.cache
    features, network = intake.features(samples, rows)
    content = hashlib.sha256("".join(given.ids).encode()).hexdigest()
    key = {"data": content, "network": network}
    graph = derived(cache, key | {"of": "neighbours"}, lambda: cosine_neighbours(features))

    def copy_groups() -> Arrays:
        log.info("Looking for copies")
        images = samples.images.take(rows) if isinstance(samples.images, ImageFiles) else None
        marks = None if samples.marks is None else samples.marks[rows]
        return find_copies(features, graph, images, marks, cache)

    copies = derived(cache, key | {"of": "copies"}, copy_groups)["groups"]
    closed, training = np.isin(copies, copies[given.closed[rows]]), ~samples.held_out[rows]
    left = np.flatnonzero(~closed[training])
    if training.all():
        return OpenPool(rows, features, Pool.of(features, graph, copies), left)
    features = features[training]
    return OpenPool(rows[training], features, Pool.of(features, None, copies[training]), left)
