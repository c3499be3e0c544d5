"""What the audit measures on a user's samples, and what that makes of each sample."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coreness.audit.copies import find_copies
from coreness.audit.outliers import find_outliers
from coreness.audit.quality import poor_images
from coreness.audit.similar_classes import find_similar_classes
from coreness.audit.wrong_labels import judge_labels
from coreness.curation.cleaning import Harm
from coreness.curation.decided import Decided
from coreness.foundation.arrays import Array, Arrays
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.signals.stored import derived
from coreness.sources.image_files import ImageFiles
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache
from coreness.storage.keys import array_digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspection:
    """Every array is by position: the training samples, and then the held-out ones.

    Held-out samples of other classes can't be scored, but they can leak. They come last, and only
    in the arrays that are about leaks.
    """

    samples: Samples
    all_features: Array
    """Of `compared_rows(samples)`."""
    network: dict[str, Any] | None
    """The settings of the model that made the features."""
    decided: Decided
    cache: Cache

    @cached_property
    def rows(self) -> Array:
        return self.samples.rows

    @cached_property
    def all_rows(self) -> Array:
        return compared_rows(self.samples)

    @cached_property
    def features(self) -> Array:
        return self.all_features[: len(self.rows)]

    @cached_property
    def labels(self) -> Array:
        return np.concatenate([self.samples.data.train.labels, self.samples.data.test.labels])

    @cached_property
    def held_out(self) -> Array:
        return self.samples.held_out[self.rows]

    @cached_property
    def dropped(self) -> Array:
        return np.isin(self.rows, list(self.decided.dropped))

    @cached_property
    def label_is_open(self) -> Array:
        """Whether each sample shows something, and the user has said nothing on its label."""
        settled = self.decided.is_settled(self.rows, "label", "conflict", "outlier")
        return ~settled & (self.flaws != "blank")

    @property
    def judges_labels(self) -> bool:
        """Among one class no label can be wrong, and several labels have no single rival."""
        return len(self.samples.data.class_names) > 1 and self.samples.label_sets is None

    @cached_property
    def graph(self) -> Arrays:
        return self._stored("neighbours", lambda: cosine_neighbours(self.features))

    @cached_property
    def all_copies(self) -> Arrays:
        others = self.all_rows[len(self.rows) :]

        def compute() -> Arrays:
            log.info("Looking for copies")
            graph = cosine_neighbours(self.all_features) if len(others) else self.graph
            images, marks = self._pictures(self.all_rows)
            labels = np.concatenate([self.labels, np.full(len(others), -1)])
            return find_copies(self.all_features, graph, images, marks, self.cache, labels)

        more = [array_digest(self.all_features[len(self.rows) :])] if len(others) else []
        return self._stored("copies", compute, *more)

    @cached_property
    def copies(self) -> Arrays:
        own = {name: values[: len(self.rows)] for name, values in self.all_copies.items()}
        return own | {"groups": np.unique(own["groups"], return_inverse=True)[1]}

    @cached_property
    def flaws(self) -> Array:
        """The word for what is wrong with each picture, or ""."""
        causes = np.full(len(self.rows), "", "U12")

        def compute() -> Arrays:
            images, marks = self._pictures(self.rows)
            assert images and marks is not None
            found = poor_images(images, marks, self.cache)
            causes[list(found)] = list(found.values())
            return {"causes": causes}

        return self._stored("flaws", compute)["causes"] if self._images else causes

    @cached_property
    def groups(self) -> Array:
        return group_numbers(self.samples, self.rows)

    @cached_property
    def together(self) -> Array:
        """A number shared by samples that no split may part: copies, and the user's groups."""
        if self.samples.groups is None:
            return self.copies["groups"]
        from scipy.sparse import coo_array, csgraph

        size = len(self.rows)
        links = np.ones(size), (self.groups, size + self.copies["groups"])
        parts = csgraph.connected_components(coo_array(links, (2 * size, 2 * size)), False)[1]
        return np.unique(parts[self.groups], return_inverse=True)[1]

    def judged(self, unseen: Array) -> Arrays:
        """The doubt in each label, without learning from the labels that are `unseen`."""
        if not self.judges_labels:
            return {"doubt": np.zeros(len(self.rows)), "flagged": np.zeros(len(self.rows), bool)}
        judged = self._from_labels("labels", judge_labels, unseen)
        return judged | {"flagged": judged["flagged"] & ~self.outliers(unseen)["flagged"]}

    def outliers(self, unseen: Array) -> Arrays:
        """The samples that belong to no class, for which no other label would be right."""
        if not self.judges_labels:
            return {"score": np.zeros(len(self.rows)), "flagged": np.zeros(len(self.rows), bool)}
        return self._from_labels("outliers", find_outliers, unseen)

    @cached_property
    def alike_classes(self) -> Arrays:
        return self._from_labels("classes", find_similar_classes, self.held_out)

    def leaking(self, groups: Array) -> Array:
        """Whether each of `all_rows` is for training, and in one of `groups` with a held-out one.

        The user accepts a leak by keeping both sides. So having kept a training sample doesn't hide
        that it leaks into another held-out one, perhaps one that came later.
        """
        rows, decided = self.all_rows, self.decided
        held = self.samples.held_out[rows]
        left, kept = ~np.isin(rows, list(decided.dropped)), decided.is_approved(rows, "leak")
        undecided = ~kept | np.isin(groups, groups[held & left & ~kept])
        return np.isin(groups, groups[held & left]) & undecided & left & ~held

    def harm(self, unseen: Array, wanted: Array, unwanted: Array) -> Array:
        """Each training sample's `Harm`. Of copies, a `wanted` one is kept before the others."""
        rows, decided = self.rows, self.decided
        harm = np.zeros(len(rows), np.int64)
        for kind, found in ((Harm.LABEL, self.judged), (Harm.OUTLIER, self.outliers)):
            harm[found(unseen)["flagged"] & self.label_is_open] = kind
        harm[(self.flaws == "blank") & ~decided.is_approved(rows, "quality")] = Harm.BLANK
        groups = self.all_copies["groups"], group_numbers(self.samples, self.all_rows)
        harm[np.any([self.leaking(own)[: len(rows)] for own in groups], axis=0)] = Harm.LEAK
        harm[self.dropped | unwanted] = Harm.DROPPED
        approved = decided.is_approved(rows, "duplicate", "conflict")
        order = [self.merit(unseen), approved, -harm, wanted & (harm < Harm.LEAK), ~self.held_out]
        spare = ~self._best(np.lexsort(order)) & ~approved
        harm[spare & (harm == Harm.NONE)] = Harm.COPY
        return harm[~self.held_out]

    def merit(self, unseen: Array) -> Array:
        """Higher for the better of two copies: the one with the likelier label, then the larger."""
        _, claim = np.unique(
            self.copies["groups"] * len(self.rows) + self.labels, return_inverse=True
        )
        doubt = np.bincount(claim, self.judged(unseen)["doubt"]) / np.bincount(claim)
        return np.argsort(np.lexsort((self.copies["preference"], -doubt[claim])))

    def _best(self, ascending: Array) -> Array:
        """Whether each sample is the last of its copies in that order."""
        descending = ascending[::-1]
        firsts = np.unique(self.copies["groups"][descending], return_index=True)[1]
        return np.isin(np.arange(len(ascending)), descending[firsts])

    @cached_property
    def _images(self) -> ImageFiles | None:
        return self._pictures(self.rows)[0]

    def _pictures(self, rows: Array) -> tuple[ImageFiles | None, Array | None]:
        images, marks = self.samples.images, self.samples.marks
        if marks is None or not isinstance(images, ImageFiles):
            return None, None
        return images.take(rows), marks[rows]

    @cached_property
    def _content(self) -> str:
        """For images this leaves out the labels, so relabelling starts no new search for copies."""
        return array_digest(self._images.digests) if self._images else self.samples.data.fingerprint

    @cached_property
    def _known(self) -> dict[tuple[str, ...], Arrays]:
        return {}

    def _from_labels(self, name: str, measure: Callable[..., Arrays], unseen: Array) -> Arrays:
        def compute() -> Arrays:
            log.info("Checking the %s", name)
            return measure(self.features, self.labels, self.graph, self.together, unseen)

        return self._stored(name, compute, *map(array_digest, (self.labels, self.together, unseen)))

    def _stored(self, name: str, compute: Callable[[], Arrays], *more: str) -> Arrays:
        if (of := (name, *more)) not in self._known:
            key = {"data": self._content, "network": self.network, "of": of}
            self._known[of] = derived(self.cache, key, compute)
        return self._known[of]


def compared_rows(samples: Samples) -> Array:
    """`samples.rows`, and then the held-out rows whose class has no training sample."""
    rows, others = samples.rows, samples.held_out & samples.readable & samples.labelled
    others[rows] = False
    return np.concatenate([rows, np.flatnonzero(others)])


def group_numbers(samples: Samples, rows: Array) -> Array:
    """The user's group of each row. A sample that has none is alone in one."""
    if samples.group_ids is None:
        return np.arange(len(rows))
    return np.unique(samples.group_ids[rows], return_inverse=True)[1]
