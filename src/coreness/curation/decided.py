"""A user's decisions, applied to the samples of this run."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from coreness.curation.decisions import Decision
from coreness.curation.identity import find_again
from coreness.foundation.arrays import Array
from coreness.sources.samples import Samples
from coreness.storage.files import valid_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decided:
    """If two decisions disagree on a sample, dropping it wins, and then the later label."""

    decisions: list[Decision] = field(default_factory=list)
    """Under today's names and ids, where they matched a sample."""
    dropped: set[int] = field(default_factory=set)
    relabelled: dict[int, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    """The new name of each class that was merged into another."""
    apart: set[frozenset[str]] = field(default_factory=set)
    """The pairs of classes that stay two."""
    settled: dict[str, set[int]] = field(default_factory=dict)
    """By kind of finding, or "" for every kind, the rows that were decided."""
    approved: dict[str, set[int]] = field(default_factory=dict)
    """Those of them that were found to be fine."""

    @classmethod
    def of(cls, decisions: list[Decision], samples: Samples, ids: list[str]) -> Decided:
        of_samples = [own for own in decisions if own.finding != "classes"]
        unwanted = {own.sample for own in of_samples if own.decision == "drop"}
        rows = find_again(samples, ids, [(own.sample, own.id) for own in of_samples], unwanted)
        classes = {str(label) for label in set(samples.labels)}
        decided, unmatched = cls(settled=defaultdict(set), approved=defaultdict(set)), []
        spelled = {valid_text(name).strip(): name for name in classes} | {n: n for n in classes}
        for own in decisions:
            own = own._replace(label=spelled.get(own.label, own.label))
            if own.finding == "classes":
                own = own._replace(sample=spelled.get(own.sample, own.sample))
                decided._add_classes(own)
                unmatched += [] if {own.sample, own.label} & classes else [own.sample]
            elif (row := rows.get((own.sample, own.id))) is None:
                unmatched.append(own.sample)
            else:
                own = own._replace(sample=samples.name(row), id=ids[row])
                decided._add_sample(own, row)
            decided.decisions.append(own)
        if unmatched:
            # A set that was cleaned by these decisions lacks the dropped samples, and only those.
            if len(unmatched) == len(decisions) and not unwanted.issuperset(unmatched):
                raise ValueError(f"no decision is about this set; the first is on {unmatched[0]}")
            log.warning(
                "Decisions that match no sample here: %s, such as the one on %s",
                f"{len(unmatched):,}",
                unmatched[0],
            )
        given = {*decided.relabelled.values(), *decided.merged.values()}
        if new := {decided.merged.get(name, name) for name in given} - classes:
            log.warning("Decisions make new classes: %s", ", ".join(sorted(new)))
        if samples.label_sets and (merged := decided.merged.keys() & classes):
            raise ValueError(
                f"a decision merges the class {min(merged)}, but that can't be done where images "
                "have several labels; delete that line"
            )
        for row, label in list(decided.relabelled.items()):
            # It was relabelled already, and another of its labels may be the rarest by now.
            if samples.label_sets and label in map(str, samples.label_sets[row]):
                del decided.relabelled[row]
        return decided

    def _add_sample(self, decision: Decision, row: int) -> None:
        self.settled[decision.finding].add(row)
        if decision.decision == "drop":
            self.dropped.add(row)
        elif decision.decision == "relabel":
            self.relabelled[row] = decision.label
            self.settled["label"].add(row)
        else:
            self.approved[decision.finding].add(row)

    def _add_classes(self, decision: Decision) -> None:
        if decision.decision == "keep":
            self.apart.add(frozenset((decision.sample, decision.label)))
            return
        old, new = (self.merged.get(name, name) for name in (decision.sample, decision.label))
        self.merged.update({name: new for name, into in self.merged.items() if into == old})
        self.merged[old] = new

    def is_settled(self, rows: Array, *kinds: str) -> Array:
        """Whether each row has a decision that closes a finding of one of those kinds."""
        return _among(rows, self.settled, kinds) | np.isin(rows, list(self.dropped))

    def is_approved(self, rows: Array, *kinds: str) -> Array:
        return _among(rows, self.approved, kinds)

    def apply(self, samples: Samples, relabel: bool = True) -> Samples:
        """With merged classes, and with the new labels too if `relabel` is set."""
        relabelled = self.relabelled if relabel else {}
        if not relabelled and not self.merged:
            return samples
        values = _label_values(samples, {*relabelled.values(), *self.merged.values()})

        def mended(row: int, label: Any) -> Any:
            given = label == samples.labels[row] and row in relabelled
            name = relabelled[row] if given else str(label)
            return values[self.merged.get(name, name)] if given or name in self.merged else label

        sets = samples.label_sets and [
            tuple(dict.fromkeys(mended(row, label) for label in own))
            for row, own in enumerate(samples.label_sets)
        ]
        labels = [mended(row, label) for row, label in enumerate(samples.labels)]
        return replace(samples, labels=labels, label_sets=sets)


def _among(rows: Array, by_kind: dict[str, set[int]], kinds: tuple[str, ...]) -> Array:
    return np.isin(rows, [row for kind in ("", *kinds) for row in by_kind.get(kind, ())])


def _label_values(samples: Samples, names: set[str]) -> dict[str, Any]:
    """The file holds text, and the labels of embeddings or of a Dataset may be numbers."""
    values = {str(label): label for label in set(samples.labels) - {None}}
    kind = type(next(iter(values.values())))
    for name in sorted(names - values.keys()):
        try:
            values[name] = kind(name)
        except ValueError:
            raise ValueError(f"a decision gives the label {name}, but labels are numbers") from None
    return values
