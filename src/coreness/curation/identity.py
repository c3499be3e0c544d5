"""Knowing a sample again in a later run, by its content, whatever it is called by then."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from coreness.sources.image_files import digest_of
from coreness.sources.samples import Samples
from coreness.storage.files import valid_text

_HELD_OUT = ":held-out"


def sample_ids(samples: Samples) -> list[str]:
    """By row, the start of the content's SHA-256, and "*3" if three samples have that content.

    A table may list one file for training and also hold it out. The second row's id says so.
    """
    if samples.marks is None:
        rows = (digest_of(row.tobytes()) for row in np.asarray(samples.images))
        digests = np.fromiter(rows, "<u8", len(samples.labels))
    else:
        digests = samples.marks["digest"]
    text = digests.tobytes().hex()
    _, inverse, counts = np.unique(digests, return_inverse=True, return_counts=True)
    shared = counts[inverse] * (digests != 0)
    ids = [
        f"sha256:{text[16 * row : 16 * row + 16]}{f'*{count}' if count > 1 else ''}"
        if count
        else ""
        for row, count in enumerate(shared.tolist())
    ]
    training = set(map(samples.name, np.flatnonzero((shared > 1) & ~samples.held_out).tolist()))
    for row in np.flatnonzero((shared > 1) & samples.held_out).tolist():
        ids[row] += _HELD_OUT if samples.name(row) in training else ""
    return ids


class Names:
    """The rows of samples, by their names in the spellings that people and programs write."""

    def __init__(self, samples: Samples) -> None:
        self._root, self._rows = samples.root, dict[tuple[str, bool], int]()
        for row, held_out in enumerate(samples.held_out.tolist()):
            self._rows[_plain(samples.name(row)), held_out] = row
            if samples.names is None:
                self._rows[str(row), held_out] = row

    def row(self, name: str, sides: Sequence[bool] = (False, True)) -> int | None:
        """`sides` says in which order to look among the training rows and the held-out ones."""
        found = self._first(name, sides)
        if found is None and self._root:  # a path that is absolute, or from the working directory
            return self._first(os.path.relpath(name, self._root), sides)
        return found

    def _first(self, name: str, sides: Sequence[bool]) -> int | None:
        rows = (self._rows.get((_plain(name), side)) for side in sides)
        return next((row for row in rows if row is not None), None)


def _plain(name: str) -> str:
    return os.path.normpath(valid_text(name).strip().replace("\\", "/"))


def find_again(
    samples: Samples, ids: list[str], earlier: Sequence[tuple[str, str]], unwanted: set[str]
) -> dict[tuple[str, str], int]:
    """The rows of samples that had these names and ids. One that had no id goes by its name.

    Identical files are told apart by name. If there are fewer of them than there were, those
    whose names are `unwanted` are taken to be gone, so that dropping one never drops its twin.
    """
    if not earlier:
        return {}
    names, on_both_sides = Names(samples), {name for name, id in earlier if id.endswith(_HELD_OUT)}
    found, renamed = {}, []
    for name, id in dict.fromkeys(earlier):
        row = names.row(name, [id.endswith(_HELD_OUT)] if name in on_both_sides else [False, True])
        if row is not None and (not id or _content(id) == _content(ids[row])):
            found[name, id] = row
        elif id:
            renamed.append((name, id))

    now, taken = Counter(map(_content, ids)), set(found.values())
    free = defaultdict(list)
    for row, id in enumerate(ids):
        if row not in taken:
            free[_content(id)].append(row)
    for name, id in sorted(renamed, key=lambda pair: pair[0] in unwanted):
        rows, before = free[_content(id)], id.removesuffix(_HELD_OUT).partition("*")[2]
        if name in on_both_sides:
            rows = [row for row in rows if samples.held_out[row] == id.endswith(_HELD_OUT)]
        fewer = before.isdigit() and now[_content(id)] < int(before)
        if rows and not (fewer and name in unwanted):
            found[name, id] = max(rows, key=lambda row: _likeness(name, samples.name(row)))
            free[_content(id)].remove(found[name, id])
    return found


def _content(id: str) -> str:
    return id.partition("*")[0]


def _likeness(old: str, new: str) -> int:
    """A rename tends to leave the folders as they were, and a move the file's own name."""
    starts = [old, new], [old[::-1], new[::-1]]
    return sum(len(os.path.commonprefix(pair)) for pair in starts)  # noqa: RUF071
