"""Training on a subset and scoring unseen samples, to check a selection."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from coreness.curation.cleaning import Candidates
from coreness.curation.results import ClassRecall, Difference, Scores, Verification
from coreness.foundation.arrays import Array, group_members
from coreness.numerics.intervals import difference_interval
from coreness.numerics.logistic import fit_logistic
from coreness.selectors import Selection, Selector
from coreness.selectors.baselines import Random
from coreness.signals.base import ArraySignals, Signals
from coreness.sources.splits import Data, Split, is_imbalanced

log = logging.getLogger(__name__)

FOLDS = 5
_PROBE_RUNS, _NETWORK_RUNS = 5, 3


@dataclass(frozen=True)
class Trial:
    """Samples to select from, and others to score. Positions count training samples first."""

    data: Data
    features: Array
    groups: Array
    """Shared by samples that no split may part: near-duplicates, and the user's groups."""
    pool: Array
    held_out: Array
    seed: int
    copies: Array | None = None
    """Shared by near-duplicates alone, if that differs from `groups`."""
    given: Array | None = None
    """The labels before the user's decisions, if they differ."""
    candidates_of: Callable[[Signals, Array], Candidates] | None = None
    """Audits a pool, given its signals and positions. Without it, every sample is clean."""
    dropped: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """The samples that the user has dropped, which no fold scores."""

    @classmethod
    def whole(cls, data: Data, features: Array, groups: Array, seed: int) -> Trial:
        """With every training sample in the pool, and the input's own held-out samples, if any."""
        pool, held_out = np.split(np.arange(len(features)), [len(data.train)])
        return cls(data, features, groups, pool, held_out, seed)

    def scorable(self) -> Trial:
        """On the input's own held-out samples, or else on a fifth of each training class."""
        return self if len(self.held_out) else self.folds()[0]

    def folds(self) -> list[Trial]:
        """Trials inside the pool that each hold out another fifth of it, class by class.

        A group is held out together. No fold takes the last sample of a class.
        """
        labels = self.labels[self.pool]
        _, firsts, group_of = np.unique(
            self.groups[self.pool], return_index=True, return_inverse=True
        )
        shuffled = np.random.default_rng(self.seed).permutation(len(firsts))
        order = shuffled[np.argsort(labels[firsts[shuffled]], kind="stable")]
        fold_of = (np.argsort(order) % FOLDS)[group_of]
        for members in group_members(labels):
            if np.ptp(fold_of[members]) == 0:
                fold_of[np.isin(group_of, group_of[members])] = -1
        scorable = ~np.isin(self.pool, self.dropped)
        return [
            replace(self, pool=self.pool[~held], held_out=self.pool[held & scorable])
            for held in (fold_of == fold for fold in range(FOLDS))
        ]

    @cached_property
    def labels(self) -> Array:
        return np.concatenate([self.data.train.labels, self.data.test.labels])

    @cached_property
    def scored(self) -> Array:
        """The held-out samples whose group is not in the pool, with one of each set of copies."""
        unseen = self.held_out[~np.isin(self.groups[self.held_out], self.groups[self.pool])]
        copies = self.groups if self.copies is None else self.copies
        scored = np.sort(unseen[np.unique(copies[unseen], return_index=True)[1]])
        if len(np.unique(self.groups[scored])) < 2:
            raise ValueError(
                "the set is too small to score a subset: fewer than two samples can be held out "
                "that are neither near-duplicates of others nor in a group with them"
            )
        return scored

    @cached_property
    def signals(self) -> ArraySignals:
        return ArraySignals(self.features[self.pool], self.labels[self.pool], None, self.seed)

    @cached_property
    def candidates(self) -> Candidates:
        if self.candidates_of:
            return self.candidates_of(self.signals, self.pool)
        return Candidates(self.signals, np.zeros(len(self.pool), np.int64))

    @cached_property
    def as_given(self) -> Trial:
        """With nothing cleaned out of the pool, and under its labels as they came."""
        trial = replace(self, candidates_of=None)
        if self.given is not None:
            labels = self.labels.copy()
            labels[self.pool] = self.given[self.pool]
            vars(trial)["labels"] = labels
        return trial

    def by_group(self, values: Array) -> Array:
        """From a value for each scored sample on the last axis to one for each group, with the
        same mean. A group's samples are right or wrong together, so they count as one draw."""
        _, groups = np.unique(self.groups[self.scored], return_inverse=True)
        sums = np.apply_along_axis(lambda own: np.bincount(groups, own), -1, values)
        return sums * (sums.shape[-1] / len(groups))

    @property
    def everything(self) -> Selection:
        return Selection.of(np.arange(len(self.pool)))

    def select(self, selector: Selector, count: int | None, seed: int) -> Selection:
        return self.candidates.choose(selector, count and count / len(self.pool), seed)

    def count_for(self, fraction: float) -> int:
        """That share of the pool, or more to hold the included samples and one of each class."""
        include = self.candidates.include
        others = len(np.setdiff1d(self.signals.labels, self.signals.labels[include]))
        return max(len(include) + others, round(fraction * len(self.pool)))

    def right(
        self, selection: Selection, seed: int, model: str = "linear", device: str = ""
    ) -> Array:
        """Whether a model trained on the selection labels each scored sample correctly.

        It is trained without the selection's weights, as it would be on an exported folder.
        """
        kept, soft = self.pool[selection.indices], None
        if selection.targets is not None:  # a fold's pool may lack a class
            soft = np.zeros((len(kept), len(self.data.class_names)), np.float32)
            soft[:, np.unique(self.labels[self.pool])] = selection.targets
        if model == "linear":
            if soft is not None:
                soft = soft[:, np.unique(self.labels[kept])]
                soft /= soft.sum(axis=1, keepdims=True)
            probe = fit_logistic(self.features[kept], self.labels[kept], soft)
            guesses = probe.predict(self.features[self.scored])
        else:
            guesses = self._network_predictions(kept, soft, seed, model, device)
        return guesses == self.labels[self.scored]

    def _network_predictions(
        self, kept: Array, soft: Array | None, seed: int, model: str, device: str
    ) -> Array:
        from coreness.foundation.devices import resolve_device
        from coreness.models import MODELS
        from coreness.training.loop import train
        from coreness.training.recipe import COMPARISON

        def decoded(positions: Array) -> Split:
            own = positions[0] < len(self.data.train)
            split = self.data.train if own else self.data.test
            images = split.images[positions - (0 if own else len(self.data.train))]
            return Split(images, self.labels[positions])

        predictions = train(
            MODELS[model](),
            COMPARISON,
            self.data.domain,
            decoded(kept),
            seed=seed,
            device=resolve_device(device),
            test=decoded(self.scored),
            targets=soft,
        ).predictions
        assert predictions is not None
        return predictions


def verify(
    trial: Trial, selection: Selection, rivals: Trial, model: str, device: str
) -> Verification:
    """Train on the selection, on as many drawn from `rivals`, and on the whole pool."""
    runs, count = _PROBE_RUNS if model == "linear" else _NETWORK_RUNS, len(selection.indices)
    seeds = range(trial.seed, trial.seed + runs)
    log.info("Verifying with a %s model, on %s held-out samples", model, f"{len(trial.scored):,}")
    subsets = {
        "subset": (trial, [selection] * (1 if model == "linear" else runs)),  # a probe has no seed
        "random": (rivals, [rivals.select(Random(), count, seed) for seed in seeds]),
    }
    if is_imbalanced(trial.data.class_sizes) and rivals is trial:
        balanced = [trial.select(Random("equal"), count, seed) for seed in seeds]
        subsets["balanced_random"] = trial, balanced
    subsets["everything"] = trial.as_given, [trial.everything]
    right = {
        name: np.array([on.right(*run, model, device) for run in zip(own, seeds, strict=False)])
        for name, (on, own) in subsets.items()
    }

    classes, class_of, counts = np.unique(
        trial.labels[trial.scored], return_inverse=True, return_counts=True
    )
    recalls = [
        ClassRecall(
            trial.data.class_names[label],
            len(members),
            {name: 100 * float(own[:, members].mean()) for name, own in right.items()},
        )
        for label, members in zip(classes, group_members(class_of), strict=True)
    ]
    return Verification(
        **vars(_scores(trial, right, np.ones(len(class_of)))),
        model=model,
        runs=runs,
        trained_on=count,
        pool=len(trial.pool),
        scored=len(trial.scored),
        left_out_as_copies=len(trial.held_out) - len(trial.scored),
        own_held_out=len(trial.pool) == len(trial.data.train),
        balanced=_scores(trial, right, counts.mean() / counts[class_of]),
        classes=sorted(recalls, key=lambda own: (own.recall["subset"], -own.scored)),
    )


def _scores(trial: Trial, right: dict[str, Array], weights: Array) -> Scores:
    """From (runs, samples) of right or wrong for each subset, and weights with mean 1."""

    def against(name: str) -> Difference:
        shares = trial.by_group(weights)
        first, second = (trial.by_group(right[own] * weights) / shares for own in ("subset", name))
        bounds = difference_interval(first, second, shares)
        return Difference(*(100 * min(max(value, -1.0), 1.0) for value in bounds))

    return Scores(
        {name: 100 * float((own * weights).mean()) for name, own in right.items()},
        against("random"),
        against("everything"),
        against("balanced_random") if "balanced_random" in right else None,
    )
