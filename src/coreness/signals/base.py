"""What a selector may know about the training set. There is no test split in here."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array, Arrays, as_rows, encode_labels, to_numpy
from coreness.signals.margins import held_out_margins
from coreness.signals.probe import fitted_logits, probe_logits
from coreness.storage.keys import array_digest, digest
from coreness.training.dynamics import Dynamics, Rows

LOGIT_LIMIT = 500_000_000
"""The most logits that the probe will hold: 2 GB."""


class Signals:
    """Labels, and whatever else is asked for, computed on first use.

    Subclasses supply the features. Unless they know better, a linear probe on those supplies
    the logits and the dynamics.
    """

    persistent = False
    """Whether `memo` outlives this call, so that ranking past the budget pays off."""

    has_history = False
    """Whether `dynamics` come from a network's own training, and not from the probe."""

    def __init__(self, labels: Any, size: int, seed: int) -> None:
        self.classes, self.labels = encode_labels(labels, size)
        self.seed = seed
        self.has_labels = labels is not None
        self.has_rivals = len(self.classes) > 1
        """Whether predictions can err at all. Among one class, or without labels, none can."""
        self._held: dict[str, Arrays] = {}
        self._repeats: dict[int, Signals] = {}
        self._fitted: Arrays = {}
        """The probe's weights, once it has been fitted."""
        self._fitted_to_rows: dict[str, Arrays] = {}
        """The same for each subset, since every draw from the same rows makes a new one."""

    @property
    def has_logits(self) -> bool:
        """Whether `logits` come from a network or from the caller, and not from the probe."""
        return self.has_history

    @cached_property
    def features(self) -> Array:
        raise NotImplementedError

    @cached_property
    def classifier_inputs(self) -> Array:
        """What the layer that gives `logits` takes in."""
        return self.features

    @cached_property
    def spatial_features(self) -> Array:
        """Features that say where in the image things are, if the proxy has such."""
        return self.features

    @cached_property
    def margins(self) -> Array:
        """From the features alone: negative where the other samples point to another label."""

        def compute() -> Arrays:
            return {"margins": held_out_margins(self.features, self.labels)}

        return self.memo({"ridge": "margins"}, compute)["margins"]

    @cached_property
    def pixels(self) -> Array:
        """The raw inputs, one row per sample: bytes for images."""
        return self.features

    @cached_property
    def targets(self) -> Array:
        """The column of `logits` that belongs to each sample's label."""
        return self.labels

    @cached_property
    def logits(self) -> Array:
        return self.memo({"probe": "logits"}, lambda: {"logits": self._last_epoch()})["logits"]

    @cached_property
    def dynamics(self) -> Dynamics:
        def summarise() -> Arrays:
            return vars(Dynamics.from_logits(self._epochs(), self.targets))

        return Dynamics(**self.memo({"probe": "dynamics"}, summarise))

    def teacher_logits(self, rows: Array) -> Array:
        """What the soft labels of these rows are made from."""
        if self.has_logits:
            return self.logits[rows]
        return self._as_if_balanced(self._final_logits()[rows])

    def _as_if_balanced(self, logits: Array) -> Array:
        """Training favours each class by the logarithm of its size, which would bury rare ones."""
        sizes = np.bincount(self.labels)
        return logits - np.log(sizes / sizes.max())

    def repeat(self, index: int) -> Signals:
        """The signals of a run of the same proxy with another seed. Run 0 is this one."""
        if index and index not in self._repeats:
            self._repeats[index] = self._reseeded(self.seed + index)
        return self._repeats.get(index, self)

    def _reseeded(self, seed: int) -> Signals:
        return ArraySignals(self.features, self.labels, None, seed)

    def boundary_distances(self, steps: int, overshoot: float) -> Array:
        """DeepFool's distance from each input to the nearest decision boundary."""
        raise ValueError("deepfool needs the network itself: run it with a trained proxy")

    def memo(
        self,
        settings: dict[str, Any],
        compute: Callable[[], Arrays],
        *,
        from_pixels: bool = False,
        enough: Callable[[Arrays], bool] = lambda _: True,
    ) -> Arrays:
        """`compute()`, or a stored result for the same signals and `settings` that is `enough`.

        A result `from_pixels` doesn't depend on the proxy, and is shared among all proxies.
        """
        key = digest(settings)
        if key not in self._held or not enough(self._held[key]):
            self._held[key] = self._fetch(settings, compute, from_pixels, enough)
        return self._held[key]

    def _fetch(
        self,
        settings: dict[str, Any],
        compute: Callable[[], Arrays],
        from_pixels: bool,
        enough: Callable[[Arrays], bool],
    ) -> Arrays:
        return compute()

    def _require_classes(self) -> None:
        if len(self.classes) < 2:
            raise ValueError(
                "this method follows a classifier, which needs labels of two or more classes, or "
                "its logits (for every epoch, if the method follows training); kcenter, herding, "
                "facility_location and the rkcore methods need neither"
            )

    def _epochs(self) -> Iterator[Rows]:
        self._require_classes()
        for logits in probe_logits(self.features, self.targets, self.seed):
            yield logits
        self._fitted["weights"] = logits.weights

    def _final_logits(self) -> Rows:
        if self._fitted:
            return fitted_logits(self.features, self._fitted["weights"])
        return deque(self._epochs(), maxlen=1)[0]

    def _last_epoch(self) -> Array:
        if len(self.labels) * len(self.classes) > LOGIT_LIMIT:
            raise ValueError(
                f"this method holds a logit per sample and class, and {len(self.classes):,} "
                f"classes leave room for {LOGIT_LIMIT // len(self.classes):,} samples; pass "
                "memory-mapped logits, or use a method that needs none, such as cover"
            )
        return self._final_logits()[:]


class ArraySignals(Signals):
    """Signals from a caller's own arrays."""

    def __init__(self, features: Any, labels: Any, logits: Any, seed: int) -> None:
        self.features = as_rows(features)
        super().__init__(labels, len(self.features), seed)
        self._given = None if logits is None else self._checked(to_numpy(logits))
        if self._given is not None:
            self.logits, self.has_rivals = self._given[-1], self.has_labels
            self.has_history = len(self._given) > 1

    @property
    def has_logits(self) -> bool:
        return self._given is not None

    def _checked(self, logits: Array) -> Array:
        size = len(self.labels)
        if logits.ndim not in (2, 3) or logits.shape[-2] != size or logits.size == 0:
            raise ValueError(
                f"logits must have shape ({size}, classes) or (epochs, {size}, classes); "
                f"got {logits.shape}"
            )
        epochs, columns = logits.reshape(-1, *logits.shape[-2:]), logits.shape[-1]
        for epoch in epochs:
            as_rows(epoch, "logits")
        numbered = self.classes.dtype.kind in "iu" and np.isin(self.classes, range(columns)).all()
        if columns < 2 or not (columns == len(self.classes) or numbered):
            raise ValueError(
                f"logits has {columns} columns for {len(self.classes)} distinct labels; give two "
                "or more, one per label in sorted order, or labels that are column numbers"
            )
        return epochs

    @cached_property
    def targets(self) -> Array:
        if self._given is None or self._given.shape[-1] == len(self.classes):
            return self.labels
        if not self.has_labels:
            raise ValueError("this method compares the logits with the labels, so it needs labels")
        return self.classes[self.labels].astype(np.int64)

    def _epochs(self) -> Iterator[Rows]:
        if self._given is not None and self.has_history:
            return iter(self._given)
        return super()._epochs()  # one set of logits has no history, so the probe supplies that

    def _reseeded(self, seed: int) -> Signals:
        if self._given is not None:
            raise ValueError("repeats above 1 needs several proxies, but logits comes from one")
        return super()._reseeded(seed)


class SubsetSignals(Signals):
    """The signals of some rows. The probe is fitted anew, so the other rows don't shape it."""

    def __init__(self, whole: Signals, rows: Array) -> None:
        labels = whole.classes[whole.labels[rows]] if whole.has_labels else None
        super().__init__(labels, len(rows), whole.seed)
        self._whole, self._rows, self._digest = whole, rows, array_digest(rows.astype("<i8"))
        self._fitted = whole._fitted_to_rows.setdefault(self._digest, {})
        self.has_history, self.persistent = whole.has_history, whole.persistent
        if whole.has_logits:
            self.has_rivals = whole.has_rivals

    @property
    def has_logits(self) -> bool:
        return self._whole.has_logits

    @cached_property
    def features(self) -> Array:
        return self._whole.features[self._rows]

    @cached_property
    def classifier_inputs(self) -> Array:
        return self._rows_of(self._whole.classifier_inputs)

    @cached_property
    def spatial_features(self) -> Array:
        return self._rows_of(self._whole.spatial_features)

    @cached_property
    def pixels(self) -> Array:
        return self._rows_of(self._whole.pixels)

    @cached_property
    def targets(self) -> Array:
        return self._whole.targets[self._rows] if self.has_logits else self.labels

    @cached_property
    def logits(self) -> Array:
        return self._whole.logits[self._rows] if self.has_logits else super().logits

    @cached_property
    def dynamics(self) -> Dynamics:
        return self._whole.dynamics.take(self._rows) if self.has_history else super().dynamics

    def teacher_logits(self, rows: Array) -> Array:
        """With the whole set's columns, where a class that has no row left can't be the answer."""
        if self.has_logits:
            return self._whole.teacher_logits(self._rows[rows])
        logits = np.full((len(rows), len(self._whole.classes)), -np.inf, np.float32)
        present = np.unique(self._whole.labels[self._rows])
        logits[:, present] = super().teacher_logits(rows) if len(present) > 1 else 0
        return logits

    def boundary_distances(self, steps: int, overshoot: float) -> Array:
        return self._whole.boundary_distances(steps, overshoot)[self._rows]

    def _reseeded(self, seed: int) -> Signals:
        return SubsetSignals(self._whole._reseeded(seed), self._rows)

    def _fetch(
        self,
        settings: dict[str, Any],
        compute: Callable[[], Arrays],
        from_pixels: bool,
        enough: Callable[[Arrays], bool],
    ) -> Arrays:
        own = {"rows": self._digest, "of": settings}
        return self._whole._fetch(own, compute, from_pixels, enough)

    def _rows_of(self, values: Array) -> Array:
        """Most signals are the features under another name, and one copy of those is enough."""
        return self.features if values is vars(self._whole).get("features") else values[self._rows]
