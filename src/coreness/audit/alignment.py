"""Laying one image over another: a turn or mirroring, and then an affine warp.

A warp is a 3 × 3 matrix from places in the first image to places in the turned second one.
"""

from functools import cache

import numpy as np

from coreness.audit.filters import band, blurred, centres, gaussian_weights, slope
from coreness.foundation.arrays import Array
from coreness.numerics.compiling import compiled

TURNS = 8
_VIEW = 8
_ZOOMS = {0.64: 2, 0.8: 1, 1.0: 1, 1.25: 1, 1.56: 2}
"""Each zoom, and by how many of `_SHIFT` its crops move each way, so that they reach the edges."""
_SHIFT = 0.18
_LARGEST_STEP = 0.15


def turned(images: Array, turns: Array) -> Array:
    """Each image mirrored across, mirrored down and transposed, as its turn's three bits say."""
    images = images.copy()
    for bit, view in enumerate((images[..., ::-1], images[..., ::-1, :], images.swapaxes(-1, -2))):
        chosen = (turns >> bit & 1).astype(bool)
        images[chosen] = view[chosen]
    return images


def rough_matches(first: Array, others: Array) -> tuple[Array, Array]:
    """Tries a grid of crops at 8 × 8 pixels, for n images and (n, k) others.

    For each pair and turn it gives the best correlation, and the number of that `rough_warps`.
    """
    count, width, side = others.shape[:3]
    weights, across, down, inside = _grid(side)
    first = first - blurred(first, side / 5)
    views = (weights @ first @ weights.T).reshape(count, -1, _VIEW, len(weights) // _VIEW, _VIEW)
    views = views.swapaxes(2, 3)[:, down, across].reshape(count, len(down), -1)
    views /= np.sqrt(np.einsum("nvp,nvp->nv", views, views) + 1e-3)[..., None]
    small = band(others, side / 16, side / 4.8, _VIEW).reshape(count, width, -1)
    small = small[..., _turned_places()].reshape(count, width * TURNS, -1)
    scores, lengths = small @ views.swapaxes(1, 2), (np.square(small) + 1e-4) @ inside
    scores /= np.sqrt(lengths, out=lengths)
    best = scores.argmax(axis=2)[..., None]
    shape = count, width, TURNS
    return np.take_along_axis(scores, best, 2).reshape(shape), best.reshape(shape)


@cache
def _turned_places() -> Array:
    places = np.tile(np.arange(_VIEW**2).reshape(_VIEW, _VIEW), (TURNS, 1, 1))
    return turned(places, np.arange(TURNS)).reshape(TURNS, -1)


@cache
def _crops() -> tuple[Array, Array, Array, Array]:
    """The zooms and shifts along one axis, and which two of them make each crop of the grid."""
    zooms, shifts = np.array(
        [(zoom, _SHIFT * n) for zoom, most in _ZOOMS.items() for n in range(-most, most + 1)]
    ).T
    across, down = np.nonzero(np.abs(np.log(zooms[:, None] / zooms)) < 0.3)
    return zooms, shifts * np.maximum(zooms, 1), across, down


@cache
def _grid(side: int) -> tuple[Array, Array, Array, Array]:
    zooms, shifts, across, down = _crops()
    places = zooms[:, None] * centres(_VIEW) + shifts[:, None]
    seen = np.abs(places) < 1
    weights = gaussian_weights(side, places, zooms[:, None, None] * side / 16) * seen[..., None]
    inside = (seen[down, :, None] & seen[across, None]).reshape(len(down), -1)
    return weights.reshape(-1, side), across, down, np.ascontiguousarray(inside.T, np.float32)


def rough_warps(numbers: Array) -> Array:
    zooms, shifts, *axes = _crops()
    warps = np.tile(np.eye(3, dtype=np.float32), (len(numbers), 1, 1))
    for row, axis in enumerate(axes):
        chosen = axis[numbers]
        warps[:, row, row], warps[:, row, 2] = 1 / zooms[chosen], -shifts[chosen] / zooms[chosen]
    return warps


def refined(first: Array, second: Array, warps: Array, steps: int) -> tuple[Array, Array]:
    """Better warps, and the share of the second image's variance that they leave unexplained.

    Each step regresses the warped image on the first and its slopes, as in Lucas and Kanade's
    method, with a free gain and offset for brightness.
    """
    count, side = first.shape[:2]
    terms = np.ones((count, 9, side, side), np.float32)
    for row, axis in ((0, -1), (3, -2)):
        change = terms[:, row + 2] = slope(first, axis) * (side / 2)
        terms[:, row], terms[:, row + 1] = change * centres(side), change * centres(side)[:, None]
    terms[:, 6] = first
    flat = terms.reshape(count, 9, side * side)
    for _ in range(steps):
        terms[:, 8], inside = warped(second, warps, side, 0.25)
        sums = (flat * inside.reshape(count, 1, side * side)) @ flat.swapaxes(1, 2)
        # Damping keeps a warp still in a direction in which the image has no detail.
        sums[:, range(6), range(6)] += 0.002 * (sums[:, 2, 2] + sums[:, 5, 5])[:, None]
        weights, left = regression(sums)
        step = weights[:, :6] / np.maximum(weights[:, 6:7], 1e-3)
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LARGEST_STEP)
        warps = warps - warps[:, :, :2] @ step.reshape(count, 2, 3).astype(np.float32)
    return warps, left


def regression(sums: Array) -> tuple[Array, Array]:
    """From the products of some terms, the weights that best give the last from the others, and
    the share of its square that is left. A flat image leaves all of it."""
    sums = sums.astype(np.float64)
    diagonal = np.arange(sums.shape[1])
    sums[:, diagonal, diagonal] = sums[:, diagonal, diagonal] * (1 + 1e-5) + 1e-2
    weights = np.linalg.solve(sums[:, :-1, :-1], sums[:, :-1, -1:])[..., 0]
    return weights, 1 - (weights * sums[:, :-1, -1]).sum(axis=1) / sums[:, -1, -1]


def warped(images: Array, warps: Array, side: int, margin: float) -> tuple[Array, Array]:
    """The images as seen through the warps, at `side` pixels, and 1 where the view lies `margin`
    such pixels inside them."""
    moved, inside = np.empty((2, len(images), side * side), np.float32)
    y, x = np.meshgrid(centres(side), centres(side), indexing="ij")
    bound = np.float32(1 - 2 * margin / side)
    _warp(np.ascontiguousarray(images), warps, x.ravel(), y.ravel(), bound, moved, inside)
    return moved.reshape(-1, side, side), inside.reshape(-1, side, side)


@compiled(fastmath=True)
def _warp(
    images: Array, warps: Array, x: Array, y: Array, bound: np.float32, moved: Array, inside: Array
) -> None:
    side = images.shape[1]
    half, middle = np.float32(side / 2), np.float32((side - 1) / 2)
    zero, last = np.float32(0), np.float32(side - 1.001)
    for k in range(len(images)):
        a, b, c = warps[k, 0, 0], warps[k, 0, 1], warps[k, 0, 2]
        d, e, f = warps[k, 1, 0], warps[k, 1, 1], warps[k, 1, 2]
        for p in range(len(x)):
            u, v = a * x[p] + b * y[p] + c, d * x[p] + e * y[p] + f
            inside[k, p] = max(abs(u), abs(v)) < bound
            u, v = min(max(u * half + middle, zero), last), min(max(v * half + middle, zero), last)
            i, j = np.uint32(u), np.uint32(v)
            u, v = u - np.float32(i), v - np.float32(j)
            top = images[k, j, i] + u * (images[k, j, i + 1] - images[k, j, i])
            low = images[k, j + 1, i] + u * (images[k, j + 1, i + 1] - images[k, j + 1, i])
            moved[k, p] = top + v * (low - top)
