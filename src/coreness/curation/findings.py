"""The findings of an audit that the user has not decided yet."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from coreness.curation.inspection import Inspection, group_numbers
from coreness.curation.options import FINDINGS
from coreness.curation.results import (
    AlikeClasses,
    Copies,
    DoubtfulLabel,
    Findings,
    Flaw,
    Leak,
    Outlier,
    Sample,
)
from coreness.foundation.arrays import Array, Arrays, group_members
from coreness.sources.samples import Samples


def kinds_checked(audit: Inspection) -> list[str]:
    """The kinds of finding that this source can have."""
    possible = {
        "leak": audit.samples.held_out[audit.all_rows].any(),
        "quality": audit.samples.marks is not None,
        "unreadable": audit.samples.marks is not None,
        "conflict": len(audit.samples.data.class_names) > 1,
        **dict.fromkeys(("label", "outlier", "classes"), audit.judges_labels),
    }
    return [kind for kind in FINDINGS if possible.get(kind, True)]


def open_findings(audit: Inspection) -> Findings:
    samples, decided = audit.samples, audit.decided
    duplicates, conflicts = _copies(audit)
    poor = np.flatnonzero((audit.flaws != "") & ~decided.is_settled(audit.rows, "quality"))
    broken = np.array(list(samples.unreadable), np.int64)
    broken = broken[~decided.is_settled(broken, "unreadable")].tolist()
    return Findings(
        duplicate=duplicates,
        leak=_leaks(audit),
        label=list(_labels(audit)),
        unreadable=[Flaw([_sample(samples, row)], samples.unreadable[row]) for row in broken],
        conflict=conflicts,
        outlier=list(_outliers(audit)),
        quality=[Flaw(_named(audit, [at]), str(audit.flaws[at])) for at in poor],
        classes=list(_classes(audit)) if audit.judges_labels else [],
    )


def _sample(samples: Samples, row: int) -> Sample:
    return Sample(row, samples.name(row), samples.labels[row])


def _named(audit: Inspection, positions: Any) -> list[Sample]:
    return [_sample(audit.samples, row) for row in audit.all_rows[positions].tolist()]


def _shared(audit: Inspection, groups: Array) -> Iterator[Array]:
    """The positions in each group that has several, apart from dropped ones."""
    left = ~np.isin(audit.all_rows[: len(groups)], list(audit.decided.dropped))
    shared = np.flatnonzero((np.bincount(groups, left)[groups] > 1) & left)
    if len(shared):
        numbers = np.unique(groups[shared], return_inverse=True)[1]
        yield from (shared[members] for members in group_members(numbers))


def _similarity(audit: Inspection, members: Array) -> float:
    return round(float(audit.all_copies["similarity"][members].min()), 4)


def _copies(audit: Inspection) -> tuple[list[Copies], list[Copies]]:
    """The duplicates, and the copies whose labels disagree."""
    merit, sets = audit.merit(audit.held_out), audit.samples.label_sets
    settled = audit.decided.is_settled(audit.rows, "duplicate", "conflict")
    duplicates: list[Copies] = []
    conflicts: list[Copies] = []
    for members in _shared(audit, audit.copies["groups"]):
        held = audit.held_out[members]
        labels = {frozenset(sets[row]) for row in audit.rows[members]} if sets else None
        disagree = len(labels or set(audit.labels[members].tolist())) > 1
        for part in [members] if disagree else [members[~held], members[held]]:
            if len(part) > 1 and not settled[part].all():
                keeper = part[np.lexsort((merit[part], settled[part], audit.held_out[part]))[-1]]
                found = Copies(
                    _named(audit, part), int(audit.rows[keeper]), _similarity(audit, part)
                )
                (conflicts if disagree else duplicates).append(found)
    return _surest_first(duplicates), _surest_first(conflicts)


def _leaks(audit: Inspection) -> list[Leak]:
    samples, rows = audit.samples, audit.all_rows
    given, leaks = group_numbers(samples, rows), []
    for groups in (given, audit.all_copies["groups"]):
        leaking = audit.leaking(groups)
        for members in _shared(audit, groups):
            if leaking[members].any():
                held = samples.held_out[rows[members]]
                train, held_out = _named(audit, members[~held]), _named(audit, members[held])
                if samples.groups and groups is given:
                    leaks.append(Leak(train, held_out, None, samples.groups[train[0].row]))
                elif np.ptp(given[members]):  # otherwise their group is listed already
                    leaks.append(Leak(train, held_out, _similarity(audit, members), None))
    return _surest_first(leaks)


def _surest_first(findings: list[Any]) -> list[Any]:
    return sorted(findings, key=lambda own: -1 if own.similarity is None else -own.similarity)


def _flagged(audit: Inspection, found: Arrays, score: str) -> list[int]:
    positions = np.flatnonzero(found["flagged"] & audit.label_is_open)
    return positions[np.argsort(-found[score][positions], kind="stable")].tolist()


def _labels(audit: Inspection) -> Iterator[DoubtfulLabel]:
    judged, names = audit.judged(audit.held_out), audit.samples.data.class_names
    for at in _flagged(audit, judged, "doubt"):
        votes, doubt = (round(float(judged[score][at]), 4) for score in ("votes", "doubt"))
        suggested, held_out = names[judged["suggested"][at]], bool(audit.held_out[at])
        yield DoubtfulLabel(_named(audit, [at]), suggested, votes, doubt, held_out)


def _outliers(audit: Inspection) -> Iterator[Outlier]:
    found = audit.outliers(audit.held_out)
    for at in _flagged(audit, found, "score"):
        yield Outlier(_named(audit, [at]), round(float(found["score"][at]), 4))


def _classes(audit: Inspection) -> Iterator[AlikeClasses]:
    data, found = audit.samples.data, audit.alike_classes
    for pair, score in zip(found["pairs"].tolist(), found["scores"].tolist(), strict=True):
        names = [data.class_names[own] for own in pair]
        if frozenset(names) not in audit.decided.apart:
            yield AlikeClasses(names, round(score, 4))
