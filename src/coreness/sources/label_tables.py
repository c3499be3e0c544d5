"""A table of images and their labels, as a source."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from coreness.sources.columns import read_columns
from coreness.sources.image_search import ImageFinder
from coreness.sources.listing import Listing, Reading
from coreness.sources.stores import Files
from coreness.sources.table_text import Table, read_table


class TableOrigin(NamedTuple):
    table: Table
    members: list[list[int]]
    """Each entry's rows of the table."""
    path_place: int | None
    """Which column holds the paths, from 0."""


def list_table(path: Path, reading: Reading, finder: ImageFinder | None = None) -> Listing:
    """`finder` knows the images, if they don't lie in a folder."""
    finder = finder or ImageFinder(images_place(path, reading))
    table = read_table(path, path.read_bytes(), reading, finder)
    rows = read_columns(
        path, table.headings, table.rows, reading, None, finder, table.lines, table.has_header
    )
    store = Files(finder.root, [entry.name for entry in rows.entries])
    origin = TableOrigin(table, rows.members, rows.path_place)
    return Listing("table", store, rows.entries, rows.columns, rows.notes, origin)


def images_place(table: Path, reading: Reading) -> Path:
    """Where a table's paths start. A selection.csv lies in the output, away from its images."""
    if reading.images:
        return reading.images
    if table.name == "selection.csv":
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(table.with_suffix(".json").read_bytes())
            if (root := (table.parent / saved["settings"]["root"]).resolve()).exists():
                return root
    return table.parent
