"""Filters for stacks of square grey images, which as products of matrices are fast."""

from functools import cache

import numpy as np

from coreness.foundation.arrays import Array


def centres(side: int) -> Array:
    """Where the pixels lie, if the image reaches from -1 to 1."""
    return ((np.arange(side) + 0.5) * 2 / side - 1).astype(np.float32)


def gaussian_weights(side: int, places: Array, sigma: float | Array) -> Array:
    """For each of `places`, each pixel's weight in a blur of `sigma` pixels around it."""
    offsets = (places[..., None] - centres(side)) * side / 2 / sigma
    weights = np.exp(-0.5 * np.minimum(offsets**2, 40))  # smaller floats are slow to multiply
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


@cache
def _blur(side: int, sigma: float, new_side: int) -> Array:
    return gaussian_weights(side, centres(new_side), sigma)


def blurred(images: Array, sigma: float, new_side: int | None = None) -> Array:
    side = images.shape[-1]
    weights = _blur(side, sigma, new_side or side)
    return weights @ (images @ np.ascontiguousarray(weights.T))


def doubled(images: Array) -> Array:
    """At twice the side, by Lanczos's filter, so that linear interpolation then blurs little."""
    weights = _lanczos(images.shape[-1])
    return weights.T @ (images @ weights)


@cache
def _lanczos(side: int) -> Array:
    offsets = (centres(2 * side) - centres(side)[:, None]) * side / 2
    weights = np.sinc(offsets) * np.sinc(offsets / 3) * (np.abs(offsets) < 3)
    return weights / weights.sum(axis=0)


def band(images: Array, fine: float, coarse: float, new_side: int | None = None) -> Array:
    """What is left of sizes between two blurs, without the noise below and the lighting above."""
    return blurred(images, fine, new_side) - blurred(images, coarse, new_side)


def slope(images: Array, axis: int) -> Array:
    """The change per pixel along axis -1 or -2, which is taken to be 0 at the border."""
    difference = _difference(images.shape[-1])
    return images @ difference if axis == -1 else difference.T @ images


@cache
def _difference(side: int) -> Array:
    weights = (np.eye(side, k=-1, dtype=np.float32) - np.eye(side, k=1, dtype=np.float32)) / 2
    weights[:, [0, -1]] = 0
    return weights
