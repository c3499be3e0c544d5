"""All answers so far, matched to today's samples and settled into one label for each."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from coreness.curation.identity import sample_ids
from coreness.curation.rounds.answers import Answer
from coreness.curation.rounds.spelling import respellings
from coreness.foundation.arrays import Array
from coreness.sources.samples import Samples
from coreness.storage.files import valid_text


@dataclass(frozen=True)
class Given:
    """`names`, `ids`, `labels` and `closed` have an item for each row of the source."""

    answers: list[Answer]
    """Every answer once, under its image's present name. Those whose image has gone are kept."""
    by_row: dict[int, Answer]
    """The answer that counts, for each row that has one."""
    names: list[str]
    """Paths, or row numbers if the samples are no files."""
    ids: list[str]
    labels: list[str | None]
    """From the answers and from the source. None if a row has no label, or conflicting ones."""
    closed: Array
    """Whether a row is labelled, skipped or held out, and so must not be asked for."""
    conflicts: dict[int, list[str]]
    respelt: dict[str, str]
    """The class that each variant spelling is read as."""
    fixed: set[str]
    """The classes whose spelling is beyond doubt."""
    gone: list[Answer]
    unanswered: int
    """How many images were asked for and have no answer."""

    @classmethod
    def of(cls, found: Sequence[Answer], samples: Samples, classes: Collection[str]) -> Given:
        ids = [own.partition("*")[0] for own in sample_ids(samples)]
        names = [valid_text(str(name)) for name in samples.names or range(len(ids))]
        row_of = _finder(samples, names, ids)
        groups = defaultdict(list)
        for answer in found:
            row = row_of(answer)
            if row is not None:
                answer = answer._replace(path=names[row], id=ids[row])
            groups[row, answer.id or answer.path].append(answer)
        merged = [(row, _merged(group)) for (row, _), group in groups.items()]
        answers = [answer for _, group in merged for answer in group]
        gone = [answer for row, group in merged if row is None for answer in group]
        if gone and len(gone) == len(answers):
            raise ValueError(f"no answer is about this source; the first is on {gone[0].path}")

        labels = [
            None if label is None or held else str(label)
            for label, held in zip(samples.labels, samples.held_out, strict=True)
        ]
        fixed = {*classes, *(str(label) for label in set(samples.labels) - {None})}
        fixed |= {answer.label for answer in answers if answer.confirmed and answer.label}
        respelt = respellings((answer.label for answer in answers if answer.label), fixed)
        closed = samples.held_out | np.array([label is not None for label in labels])
        by_row, conflicts = {}, {}
        for row, group in merged:
            if row is None or not group or samples.held_out[row]:
                continue
            trusted = [answer for answer in group if answer.confirmed]
            said = [respelt.get(answer.label, answer.label) for answer in trusted or group]
            said += [] if trusted else [labels[row] or ""]
            said = [label for label in dict.fromkeys(said) if label]
            closed[row], by_row[row] = True, (trusted or group)[0]
            labels[row] = said[0] if len(said) == 1 else None
            if len(said) > 1:
                conflicts[row] = said
        unanswered = sum(not group for row, group in merged if row is not None)
        return cls(
            answers, by_row, names, ids, labels, closed, conflicts, respelt, fixed, gone, unanswered
        )


def _merged(group: list[Answer]) -> list[Answer]:
    """One answer for each label that an image was given. A label makes an earlier skip void.

    An export may lack what the open question knew, such as the image's path.
    """
    given = [answer for answer in group if not answer.is_open]
    given = [answer for answer in given if answer.label or answer.confirmed] or given
    asked = [answer for answer in given if answer.round]
    asked = asked or [answer for answer in reversed(group) if answer.round][:1] or group
    first = min(asked, key=lambda answer: answer.round)
    path = min((answer.path for answer in group), key=lambda name: bool(Answer.about(name).id))
    confirmed = {answer.label for answer in given if answer.confirmed}
    return [
        first._replace(path=path, label=label, skipped=not label, confirmed=label in confirmed)
        for label in dict.fromkeys(answer.label for answer in given)
    ]


def _finder(samples: Samples, names: list[str], ids: list[str]) -> Callable[[Answer], int | None]:
    """An answer with an id goes by that alone, since its old name may now be another image's.

    Of identical files, one stands for all: a training image if there is one.
    """
    by_id: dict[str, int] = {}
    by_file = defaultdict(list)
    for row in np.argsort(samples.held_out, kind="stable").tolist():
        if row not in samples.unreadable:
            by_id.setdefault(ids[row], row)
            parts = _parts(names[row])
            by_file[parts[-1]].append((parts, row))

    def find(answer: Answer) -> int | None:
        wanted = _parts(answer.path)
        named = by_file.get(wanted[-1], [])
        # A path may start above the source's folder, or below it.
        rows = [row for parts, row in named if parts == wanted] or [
            row for parts, row in named if parts[-len(wanted) :] == wanted[-len(parts) :]
        ]
        if answer.id:
            return next((row for row in rows if ids[row] == answer.id), by_id.get(answer.id))
        if len(rows) > 1:
            first, second = names[rows[0]], names[rows[1]]
            raise ValueError(
                f"the answer on {answer.path} may be about {first} or {second}; give its whole path"
            )
        return rows[0] if rows else None

    return find


def _parts(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).strip().replace("\\", "/").split("/")
