"""The exported rows of Parquet files, with every column and Hugging Face's description of them."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from coreness.curation.exports.class_folders import class_folders
from coreness.curation.exports.contents import Export, Order
from coreness.curation.exports.relabelling import Record, is_number, relabelled
from coreness.sources.formats.parquet_sets import METADATA_KEY, ParquetOrigin, described
from coreness.sources.formats.parquet_store import batch_rows, open_parquet
from coreness.sources.formats.records import NO_OBJECTS, split_in
from coreness.sources.formats.trees import file_of

_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}")
_TABLE = "export.parquet"
_GROUP_ROWS, _GROUP_BYTES = 100, 32 << 20
"""The size of a row group. Small ones let a reader take any image without reading many others."""


def parquet_export(order: Order, origin: ParquetOrigin) -> Export:
    """The shards are named so that `datasets.load_dataset` finds them and their splits."""
    wanted: dict[str, dict[int, int]] = {}
    for row in order.rows:
        for file, place in origin.members[row]:
            wanted.setdefault(file, {})[place] = row
    schema = open_parquet(origin.root / origin.members[0][0][0]).schema_arrow
    order, notes = order.relabelling_where(partial(_can_hold, schema, origin.labels))
    if not origin.embedded:
        export = class_folders(replace(order, reserved=(*order.reserved, _TABLE)))
        path_of = partial(export.path_of, order)
        for file, rows in wanted.items():
            export.files[_TABLE] = partial(_write, order, origin, file, rows, path_of)
        export.notes.extend(
            [f"The table of the exported images is {order.shown / _TABLE}.", *notes]
        )
        return export
    splits: dict[str, list[str]] = {}
    for file in wanted:
        named, split = _SHARD.match(file_of(file)), split_in(file) or "train"
        own = named[1] if named and split_in(named[1]) else split.replace("val", "validation")
        splits.setdefault(own, []).append(file)
    export = Export(notes=[f"The exported rows are in {order.shown / 'data'}.", *notes])
    for split, files in splits.items():
        for number, file in enumerate(files):
            name = f"data/{split}-{number:05}-of-{len(files):05}.parquet"
            export.files[name] = partial(_write, order, origin, file, wanted[file], None)
    return export


def _can_hold(schema: Any, headings: list[str], old: Any, new: Any) -> bool:
    """A column keeps its type, and an object can't be added or removed by a label."""
    if len(headings) != 1 or NO_OBJECTS in (old, new):
        return new in headings
    if headings[0] in described(schema)[1]:
        return True
    top, _, inner = (
        (headings[0], "", "") if headings[0] in schema.names else headings[0].partition(".")
    )
    kind = schema.field(top).type
    while kind.num_fields:
        kind = kind.field(inner if str(kind).startswith("struct") else 0).type
    return "string" in str(kind) or (new in ("True", "False") if kind == "bool" else is_number(new))


def _write(
    order: Order,
    origin: ParquetOrigin,
    file: str,
    rows: dict[int, int],
    path_of: Callable[[int], str] | None,
    target: BinaryIO,
) -> None:
    """`rows` gives the source's row for each row of the file that is to be written."""
    import pyarrow
    import pyarrow.parquet

    schema = open_parquet(origin.root / file).schema_arrow
    whole, class_labels = described(schema)
    classes: list[str] = class_labels.get("".join(origin.labels[:1]), {}).get("names", [])
    if classes:  # a new class comes last, so that the others keep their numbers
        classes += sorted(set(order.relabelled.values()).difference(classes))
    if whole:
        whole.pop("fingerprint", None)
        schema = schema.with_metadata(schema.metadata | {METADATA_KEY: json.dumps(whole)})

    def changed(record: Record, row: int) -> Record:
        image = record[origin.images]
        if path_of:
            record[origin.images] = path_of(row)
        elif isinstance(image, dict) and not image["bytes"]:
            image |= {"bytes": order.listing.store.content(row), "path": Path(image["path"]).name}
        if row not in order.relabelled:
            return record
        return relabelled(
            record, origin.labels, order.samples.labels[row], order.label(row), classes
        )

    edited = {origin.images, *origin.labels, *(own.partition(".")[0] for own in origin.labels)}
    edited &= set(schema.names)
    with pyarrow.parquet.ParquetWriter(target, schema) as writer:
        for batches, places in _row_groups(origin.root / file, np.array(sorted(rows))):
            table = pyarrow.Table.from_batches(batches)
            records = map(
                changed,
                table.select(list(edited)).to_pylist(),
                map(rows.__getitem__, places),
                strict=True,
            )
            new = pyarrow.Table.from_pylist(
                list(records), pyarrow.schema(map(schema.field, edited))
            )
            columns = [(new if name in edited else table)[name] for name in schema.names]
            writer.write_table(pyarrow.Table.from_arrays(columns, schema=schema), _GROUP_ROWS)


def _row_groups(path: Path, wanted: Any) -> Iterator[tuple[list[Any], list[int]]]:
    """The `wanted` rows and their numbers, about a row group at a time."""
    parquet, start = open_parquet(path), 0
    batches: list[Any] = []
    places: list[int] = []

    def among(count: int) -> Any:
        return wanted[slice(*np.searchsorted(wanted, [start, start + count]))]

    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        if not len(among(group.num_rows)):
            start += group.num_rows
            continue
        for batch in parquet.iter_batches(batch_rows(group), [number], use_threads=False):
            if len(own := among(len(batch))):
                batches.append(batch.take(own - start))
                places += own.tolist()
            start += len(batch)
            if len(places) >= _GROUP_ROWS or sum(held.nbytes for held in batches) > _GROUP_BYTES:
                yield batches, places
                batches, places = [], []
    if places:
        yield batches, places
