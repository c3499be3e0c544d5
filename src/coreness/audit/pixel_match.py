"""Whether two images show the same picture, judged from their sketches and then more closely."""

from typing import NamedTuple

import numpy as np

from coreness.audit.alignment import (
    TURNS,
    refined,
    regression,
    rough_matches,
    rough_warps,
    turned,
    warped,
)
from coreness.audit.filters import band, blurred, centres, doubled, slope
from coreness.foundation.arrays import Array

MOST_MISFIT = 0.18
_TRIES = 6
"""The most alignments that are refined for one image, which bounds the time on look-alikes."""
_ROUGHLY_ALIKE, _RIVAL_TURN = 0.78, 0.06
_LEFT_AT_HALF_SIZE = 0.25
_LEAST_OVERLAP = 0.3
_MARGIN = 1.25


class Matches(NamedTuple):
    """One entry for each pair of images."""

    misfit: Array
    """One minus the correlation of their fine detail once aligned, or 1 if they don't align."""
    allowed: Array
    """The greatest misfit that shows a copy."""
    turn: Array
    warp: Array


def match(sketches: Array, heads: Array, others: Array) -> Matches:
    """Compares n images with (n, k) others, of which the likeliest come first and -1 is none."""
    first, second = (sketches["grey"][rows].astype(np.float32) for rows in (heads, others))
    scores, crops = rough_matches(first, second)
    tried = np.nonzero(_worth_trying(scores, others))
    head, place, turn = tried
    warps = rough_warps(crops[tried])
    misfit, allowed, warps = _fit(first[head], turned(second[head, place], turn), warps)
    misfit += _other_hue(*(sketches["colour"][rows] for rows in (heads[head], others[head, place])))

    shape = others.shape
    found = Matches(
        np.ones(shape), np.zeros(shape), np.zeros(shape, int), np.zeros((*shape, 3, 3), np.float32)
    )
    order = np.argsort(misfit)
    best = order[np.unique((head * shape[1] + place)[order], return_index=True)[1]]
    for whole, part in zip(found, (misfit, allowed, turn, warps), strict=True):
        whole[head[best], place[best]] = part[best]
    return found


def _worth_trying(scores: Array, others: Array) -> Array:
    """A nearly symmetric image is tried in more than one turn."""
    behind = scores.max(axis=2, keepdims=True) - scores
    worth = (scores > _ROUGHLY_ALIKE) & (behind < _RIVAL_TURN) & (others >= 0)[..., None]
    priority = np.where(worth, scores - behind + 0.01 * (np.arange(TURNS) == 0), -1)
    priority[:, 0] += 0.1
    least = np.sort(priority.reshape(len(scores), -1), axis=1)[:, -_TRIES]
    return worth & (priority >= least[:, None, None])


def _other_hue(first: Array, second: Array) -> Array:
    """This tells a red sign from a blue one, but is 0 for a copy that is grey or paler."""
    first, second = (first - 128.0) / 255, (second - 128.0) / 255
    one, other = np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1)
    return (one * other - (first * second).sum(axis=1)) / np.maximum(np.maximum(one, other), 0.01)


def _fit(first: Array, second: Array, warps: Array) -> tuple[Array, Array, Array]:
    misfit, allowed = np.ones(len(first)), np.zeros(len(first))
    half = first.shape[-1] // 2
    warps, left = refined(band(first, 1.5, 6, half), band(second, 1.5, 6, half), warps, 3)
    near = left < _LEFT_AT_HALF_SIZE
    first, second = first[near], second[near]
    warps[near] = refined(band(first, 0.8, 3), band(second, 0.8, 3), warps[near], 3)[0]
    misfit[near], allowed[near] = _compare(first, second, warps[near])
    return misfit, allowed, warps


def _compare(first: Array, second: Array, warps: Array) -> tuple[Array, Array]:
    side = first.shape[-1]
    second, inside = warped(doubled(second), warps, side, _MARGIN)
    away_from_border = np.abs(centres(side)) < 1 - 2 * _MARGIN / side
    inside *= away_from_border & away_from_border[:, None]
    terms = np.concatenate([_variants(first), _variants(second)], axis=1) * inside[:, None]
    terms = terms.reshape(len(first), 10, side * side)
    sums = terms @ terms.swapaxes(1, 2)
    # Either may be the original, from which the other can be made.
    left = np.minimum(
        *(
            regression(sums[:, use][:, :, use])[1]
            for use in ([0, 1, 2, 3, 4, 5], [5, 6, 7, 8, 9, 0])
        )
    )
    # Stretching and shearing make simple shapes alike, so each counts a little against a copy.
    a, b, c, d = warps[:, 0, 0], warps[:, 0, 1], warps[:, 1, 0], warps[:, 1, 1]
    distortion = np.sqrt((a - d) ** 2 + b**2 + c**2)
    misfit = 1 - np.sqrt(np.maximum(1 - left, 0)) + 0.1 * distortion

    overlap = inside.mean(axis=(1, 2))
    misfit[np.minimum(overlap, overlap * (a * d - b * c)) < _LEAST_OVERLAP] = 1
    detail = np.minimum(_detail(first, inside), _detail(second, inside))
    return misfit, np.minimum(0.002 * np.exp(11 * detail), MOST_MISFIT)


def _variants(images: Array) -> Array:
    """The fine detail, and how a change of sharpness or of the tone curve would alter it."""
    tones = images / 128 - 1
    fine, squared, cubed = (band(v, 0.7, 1.3) * 128 for v in (tones, tones**2, tones**2 * tones))
    bends = (slope(slope(fine, axis), axis) for axis in (-1, -2))
    return np.stack([fine, squared, cubed, *bends], axis=1)


def _detail(images: Array, inside: Array) -> Array:
    """The share of the image that has corners or texture, as flat parts and straight edges don't.

    The less of it there is, the more closely two unrelated images can agree by chance.
    """
    smooth = blurred(images, 0.7)
    across, down = slope(smooth, -1), slope(smooth, -2)
    xx, yy, xy = (blurred(v * inside, 1.5) for v in (across * across, down * down, across * down))
    weaker = np.maximum((xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy**2), 0)
    floor = 0.1 * (xx + yy).mean(axis=(1, 2), keepdims=True) + 1e-2
    return (weaker / (weaker + floor)).mean(axis=(1, 2))


def close_misfit(first: Array, second: Array, turns: Array, warps: Array) -> Array:
    """The misfit of larger versions, in which every textured part counts alike.

    Pages, forms and scans share a layout that outweighs their content in a sketch. The filter here
    leaves nothing of level and upright lines, and faint content counts as much as a bold frame.
    """
    first, second = first.astype(np.float32), turned(second, turns).astype(np.float32)
    warps = refined(band(first, 1, 3), band(second, 1, 3), warps, 1)[0]
    second, inside = warped(second, warps, first.shape[-1], 3)
    a, b = (slope(slope(blurred(v, 1.1), -1), -2) * inside for v in (first, second))
    aa, bb, ab = (blurred(v, 4, first.shape[-1] // 4) for v in (a * a, b * b, a * b))
    noise = 0.01
    shared = (ab / np.sqrt((aa + noise) * (bb + noise))).sum(axis=(1, 2))
    own = [(v / (v + noise)).sum(axis=(1, 2)) for v in (aa, bb)]
    return 1 - shared / np.sqrt(own[0] * own[1] + 1e-6)
