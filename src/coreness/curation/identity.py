"""Knowing a sample again in a later run, by its content, whatever it is called by then."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from coreness.sources.image_files import digest_of
from coreness.sources.samples import Samples
from coreness.storage.files import valid_text


def sample_ids(samples: Samples) -> list[str]:
    """By row, the start of the content's SHA-256, and "*3" if three samples have that content."""
    if samples.marks is None:
        rows = (digest_of(row.tobytes()) for row in np.asarray(samples.images))
        digests = np.fromiter(rows, "<u8", len(samples.labels))
    else:
        digests = samples.marks["digest"]
    text = digests.tobytes().hex()
    _, inverse, counts = np.unique(digests, return_inverse=True, return_counts=True)
    return [
        f"sha256:{text[16 * row : 16 * row + 16]}{f'*{count}' if count > 1 else ''}"
        if count
        else ""
        for row, count in enumerate((counts[inverse] * (digests != 0)).tolist())
    ]


def find_again(
    samples: Samples, ids: list[str], earlier: Sequence[tuple[str, str]], unwanted: set[str]
) -> dict[tuple[str, str], int]:
    """The rows of samples that had these names and ids. One that had no id goes by its name.

    Identical files are told apart by name. If there are fewer of them than there were, those
    whose names are `unwanted` are taken to be gone, so that dropping one never drops its twin.
    """
    if not earlier:
        return {}
    names = [valid_text(samples.name(row)).strip() for row in range(len(ids))]
    row_named = {name: row for row, name in enumerate(names)}
    found, renamed = {}, []
    for name, id in dict.fromkeys(earlier):
        row = row_named.get(valid_text(name).strip())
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
        rows, before = free[_content(id)], id.partition("*")[2]
        fewer = before.isdigit() and now[_content(id)] < int(before)
        if rows and not (fewer and name in unwanted):
            found[name, id] = max(rows, key=lambda row: _likeness(name, names[row]))
            rows.remove(found[name, id])
    return found


def _content(id: str) -> str:
    return id.partition("*")[0]


def _likeness(old: str, new: str) -> int:
    """A rename tends to leave the folders as they were, and a move the file's own name."""
    starts = [old, new], [old[::-1], new[::-1]]
    return sum(len(os.path.commonprefix(pair)) for pair in starts)  # noqa: RUF071
