"""Approximate nearest neighbours from a Faiss index, for sets too large to compare every pair.

k-means cuts the rows into cells. Each row is compared with the rows of the cells nearest to it, on
whichever side of a border they lie. The index holds one byte for each value.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.numerics.unit_rows import UnitRows

_CELL_ROWS = 200
_CELLS_SEARCHED = 24
_TRAINING_ROWS_PER_CELL = 32
_LEAST_TRAINING_ROWS = 8000
_TRAINING_STEPS = 5


def shortlists(unit: UnitRows, rows: Array, length: int) -> Iterator[tuple[Array, Array]]:
    """Blocks of `rows`, each with the nearest of `rows` to its members, themselves included."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    # Past 250,000 rows the cells grow too, or finding a row's cells would take most of the time.
    cell_count = max(1, min(len(rows) // _CELL_ROWS, int(2.5 * np.sqrt(len(rows)))))
    index: Any = faiss.index_factory(unit.width, f"IVF{cell_count},SQ8")
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.spherical = _TRAINING_STEPS, 1, True
    sample_size = max(_LEAST_TRAINING_ROWS, _TRAINING_ROWS_PER_CELL * cell_count)
    index.train(unit[np.sort(np.random.default_rng(0).permutation(rows)[:sample_size])])

    index.nprobe = min(cell_count, max(_CELLS_SEARCHED, 4 * length // _CELL_ROWS))
    cells = np.empty((len(unit), index.nprobe), np.int32)
    for block in unit.blocks(rows):
        values = unit[block]
        cells[block] = index.quantizer.search(values, index.nprobe)[1]
        add_preassigned(index, values, cells[block, 0].astype(np.int64), block)

    # Rows of one cell search much the same cells, which then stay in the processor's cache.
    for block in unit.blocks(rows[np.argsort(cells[rows, 0], kind="stable")]):
        found = index.search_preassigned(unit[block], length, cells[block].astype(np.int64), None)[
            1
        ]
        if (short := found[:, -1] < 0).any():  # their cells held too few rows
            everywhere = faiss.SearchParametersIVF()
            everywhere.nprobe = cell_count
            found[short] = index.search(unit[block[short]], length, params=everywhere)[1]
        yield block, found
