"""The pairs of unit rows that may be edges, given that their similarities are float32."""

import math
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics import gpu, products
from coreness.numerics.compiling import compiled
from coreness.numerics.threads import thread_count

MAX_EDGES = 100_000_000
ROUNDING = 1e-5
"""Well above the error of a float32 product of unit rows."""

_SAMPLE = 300
_MARGIN = 1.5
_WORTH_SCREENING = 1000

Pairs = tuple[Array, ...]
"""Heads, tails and similarities."""


def more_similar_than(unit: Array, threshold: float) -> Pairs:
    return _gather(unit, threshold, 0)


def most_similar(unit: Array, wanted: int) -> Pairs:
    """At least the `wanted` most similar pairs, and all that rounding might put among them."""
    _check_edges(min(wanted, len(unit) * (len(unit) - 1) // 2))
    floor = _likely_floor(unit, wanted)
    pairs = _gather(unit, floor, wanted)
    if floor > -1 and (pairs[2] >= floor).sum() < wanted:
        return _gather(unit, -1.0, wanted)
    return pairs


def _check_edges(count: int) -> None:
    if count > MAX_EDGES:
        raise ValueError(
            f"one class's graph would have more than {MAX_EDGES:,} edges; "
            "lower density or raise threshold"
        )


def _likely_floor(unit: Array, wanted: int) -> float:
    """From a sample, a similarity that comfortably more than `wanted` pairs should reach."""
    sampled = _sample_products(unit, max(4, len(unit) // _SAMPLE))
    above = math.ceil(_MARGIN * wanted * len(sampled) / (len(unit) ** 2 / 2)) + 10
    return float(np.partition(sampled, -above)[-above]) if above < len(sampled) else -1.0


@compiled()
def _sample_products(unit: Array, stride: int) -> Array:
    """Not by BLAS, whose threads would go on spinning beside the screen's."""
    size = (len(unit) - 1) // stride + 1
    sampled = np.empty(size * (size - 1) // 2, np.float32)
    for i in range(size):
        for j in range(i):
            sampled[i * (i - 1) // 2 + j] = products.dot(unit, i * stride, j * stride)
    return sampled


def _gather(unit: Array, floor: float, wanted: int) -> Pairs:
    """The pairs above `floor`, which rises whenever far more than `wanted` have been found."""
    found: list[Pairs] = []
    count = 0
    with closing(_tiles(unit, lambda: floor - ROUNDING)) as tiles:
        for pairs in tiles:
            found.append(pairs)
            count += len(pairs[2])
            if wanted and count > 3 * wanted:
                pairs = _joined(found)
                floor = max(floor, float(np.partition(pairs[2], -wanted)[-wanted]))
                kept = np.flatnonzero(pairs[2] >= floor - ROUNDING)
                found, count = [tuple(values[kept] for values in pairs)], len(kept)
                _check_edges(count)
            elif not wanted:
                _check_edges(count)
    heads, tails, values = _joined(found)
    return heads, tails, values.astype(np.float64)


def _tiles(unit: Array, floor: Callable[[], float]) -> Generator[Pairs]:
    if device := gpu.for_pairs(unit):
        return gpu.pairs_above(unit, floor, device)
    from coreness.numerics.intrinsics import HAS_FAST_INT16

    screened = HAS_FAST_INT16 and len(unit) >= _WORTH_SCREENING
    return (_by_screen if screened else _by_blas)(unit, floor)


def _joined(found: list[Pairs]) -> Pairs:
    return tuple(map(np.concatenate, zip(*found, strict=True)))


class _Room(threading.local):
    """Space for every pair of a tile. Each thread reuses its own, since fresh pages are slow."""

    def __init__(self, size: int) -> None:
        room = min(size, products.TILE_ROWS) * min(size, products.TILE_COLUMNS)
        self._pairs = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)

    def filled(self, collect: Callable[..., int], *arguments: object) -> Pairs:
        count = collect(*arguments, self._pairs)
        return tuple(values[:count].copy() for values in self._pairs)


def _by_screen(unit: Array, floor: Callable[[], float]) -> Generator[Pairs]:
    from coreness.numerics.screening import Screen

    screen, room = Screen(unit), _Room(len(unit))
    with ThreadPoolExecutor(thread_count()) as pool:
        spans = products.upper_spans(len(unit))
        yield from pool.map(lambda span: room.filled(screen.collect, span, floor()), spans)


def _by_blas(unit: Array, floor: Callable[[], float]) -> Generator[Pairs]:
    room = _Room(len(unit))
    for top, left, tile in products.upper_tiles(unit):
        yield room.filled(_collect, tile, top, left, floor())


@compiled()
def _collect(tile: Array, top: int, left: int, floor: float, found: Pairs) -> int:
    heads, tails, values = found
    least, width, count = np.float32(floor), tile.shape[1], 0
    passed = np.zeros(width + 8 - width % 8, np.uint8)
    words = passed.view(np.uint64)
    for i in range(tile.shape[0]):
        row = tile[i]
        # Most pairs fail, so compare a whole row at once and then skip eight at a time.
        for j in range(width):
            passed[j] = row[j] >= least
        if top == left:
            passed[: i + 1] = 0
        for word in range(len(words)):
            bits = words[word]
            while bits:
                j = 8 * word + products.lowest_bit(bits) // 8
                heads[count], tails[count], values[count] = top + i, left + j, row[j]
                count += 1
                bits &= bits - np.uint64(1)
    return count
