"""Which pictures the report holds inside itself, and how large, within a budget of bytes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from coreness.curation.review import Review
from coreness.foundation.arrays import Array
from coreness.reporting.pages.thumbnails import SIDES, most_bytes, side_within, thumbnails
from coreness.reporting.review.originals import Originals
from coreness.sources.image_files import ImageFiles

BUDGET, BUDGET_WITH_LINKS = 64_000_000, 24_000_000
"""The second holds if the page can show every image from its own file."""

_FIRST, _FIRST_BUDGET = 200, 6_000_000
_SHOWN_OF_A_FINDING = 8
_MOST_LINKED = 3000
"""How many images get a thumbnail although they have no finding, and their file can be shown."""


def embedded_pictures(
    review: Review,
    flagged: list[list[list[int]]],
    typical: list[list[int]],
    ranked: list[Array],
    originals: Originals | None,
) -> dict[str, Any] | None:
    """By row, a thumbnail or "", and the side that it was made for or 0.

    `flagged` has the rows of each finding of each kind, and `ranked` those of each class. The
    surest findings get the largest pictures. The other findings and the `typical` images share
    half of the bytes that are left, or as little as a quarter if all other images need the rest.
    """
    images, marks = review.samples.images, review.samples.marks
    if not isinstance(images, ImageFiles) or marks is None:
        return None
    waiting = marks["digest"] != 0
    linked = originals.viewable if originals and originals.link else np.zeros(len(marks), bool)
    all_linked = linked[waiting].all()
    left = BUDGET_WITH_LINKS if all_linked else BUDGET
    pictures, sides = [""] * len(marks), np.zeros(len(marks), int)

    def embed(rows: Array, budget: int, most: int) -> int:
        rows = rows[waiting[rows]]
        # A tiny image is stored with less loss if it is given twice its side.
        ample = 2 * max(marks[name][rows].max(initial=0) for name in ("width", "height"))
        side = side_within(budget, len(rows), min([most, *(s for s in SIDES if s >= ample)]))
        rows = rows[: budget // most_bytes(side)]
        made = thumbnails(images.take(rows), side, review.cache)
        for row, picture in zip(rows.tolist(), made, strict=True):
            pictures[row] = picture
        sides[rows], waiting[rows] = side, False
        return sum(map(len, made))

    shown = [[row for own in all for row in _ends(own)] for all in flagged]
    first = _in_turn(shown)
    left -= embed(first[:_FIRST], min(left // 4, _FIRST_BUDGET), 512)
    every = (row for all in flagged for own in all for row in own)
    wanted = _distinct([*_in_turn([first, _in_turn(typical)]).tolist(), *every])
    spare = left - int((waiting & ~linked).sum()) * most_bytes(SIDES[0])
    left -= embed(wanted, min(left // 2, max(left // 4, spare)), 192 if all_linked else 384)
    rest = np.concatenate([wanted, _in_turn(ranked), np.flatnonzero(review.samples.held_out)])
    rest = _distinct(rest[waiting[rest]].tolist())
    rest = np.concatenate([rest[~linked[rest]], rest[linked[rest]][:_MOST_LINKED]])
    embed(rest, left, 128 if all_linked else 256)
    return {"thumbnail": pictures, "side": sides.tolist()}


def _ends(rows: list[int]) -> list[int]:
    """A large finding's first and last rows, as a leak's held-out samples come last."""
    half = _SHOWN_OF_A_FINDING // 2
    return rows[:half] + rows[half:][-half:]


def _in_turn(lists: Sequence[Any]) -> Array:
    """The first row of each list, then the second of each, and so on, with no row twice."""
    rows = np.concatenate([np.asarray(own, int) for own in lists])
    places = np.concatenate([np.arange(len(own)) for own in lists])
    return _distinct(rows[np.argsort(places, kind="stable")].tolist())


def _distinct(rows: Iterable[int]) -> Array:
    return np.fromiter(dict.fromkeys(rows), int)
