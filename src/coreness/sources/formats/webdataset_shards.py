"""WebDataset shards: tar files in which a sample's files share their name up to its first dot.

The webdataset library only reads a shard from its start, and loads torch. So the shards are read
through tarfile, as that library reads them.
"""

import json
from collections import Counter
from typing import Any, NamedTuple

from coreness.sources.common_names import is_image, says_masks
from coreness.sources.formats.archives import Archives
from coreness.sources.formats.records import columns_of, file_splits, is_label_heading, read_records
from coreness.sources.formats.trees import file_of, folder_of
from coreness.sources.listing import Listing, Reading, counted, some

_CLASS_FIELDS = ("cls", "cls2", "class", "label", "cls.txt")
_TEXT_FIELDS = (*_CLASS_FIELDS, "txt", "text", "id", "index", "inx", "group", "split")


class ShardOrigin(NamedTuple):
    tree: Archives
    members: list[dict[str, str]]
    """Each entry's files, by their extension."""
    labels: list[str]
    """The labels' fields, each an extension or a key of the sample's JSON file."""


def list_shards(tree: Archives, reading: Reading) -> Listing | None:
    """None unless most of the images come with a file that may label them."""
    if "zip" in tree.kinds:
        return None
    grouped: dict[tuple[int, str], dict[str, str]] = {}
    for name, (archive, _) in tree.places.items():
        stem, _, field = file_of(name).partition(".")
        grouped.setdefault((archive, folder_of(name) + stem), {})[field.lower()] = name
    counts = Counter(field for files in grouped.values() for field in files)
    pictures = [field for field, _ in counts.most_common() if is_image(f".{field}")]
    described = max(counts[field] for field in ("json", *_TEXT_FIELDS))
    if not pictures or 2 * described <= counts[pictures[0]]:
        return None
    pictures.sort(key=lambda field: (says_masks(field), "." in field))
    if reading.path_column:
        if reading.path_column not in pictures:
            raise ValueError(
                f"the samples of {tree.root} have no image {reading.path_column} (--path-column); "
                f"they have {some(pictures)}"
            )
        pictures = [reading.path_column]

    notes: list[str] = []
    splits = file_splits(tree.archives, reading, notes)
    names, members, own_splits, lacking = [], [], [], []
    for (archive, key), files in grouped.items():
        if (split := splits.get(tree.archives[archive])) is None:
            continue
        if not (name := next((files[field] for field in pictures if field in files), "")):
            lacking.append(key)
            continue
        names.append(name)
        members.append(files)
        own_splits.append(split)
    if lacking:
        notes.append(f"Left out: {counted(len(lacking), 'sample')} with no image: {some(lacking)}.")
    columns = columns_of([_record(tree, files) for files in members])
    label = next((field for field in _CLASS_FIELDS if field in columns), None)
    sorted_by_class = len({folder_of(tree.places[name].member.name) for name in names}) > 1
    if sorted_by_class and not (
        label or reading.label_column or any(map(is_label_heading, columns))
    ):
        return None
    rows, labels = read_records(tree.root, columns, names, own_splits, reading, label)
    store = tree.store([entry.name for entry in rows.entries])
    origin = ShardOrigin(tree, [members[own[0]] for own in rows.members], labels)
    return Listing("WebDataset", store, rows.entries, rows.columns, notes + rows.notes, origin)


def _record(tree: Archives, files: dict[str, str]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for field, name in files.items():
        try:
            if field == "json" and isinstance(fields := json.loads(tree.read(name)), dict):
                record = fields | record
            elif field in _TEXT_FIELDS:
                record[field] = tree.read(name).decode().strip()
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{tree.root / name} is not valid text or JSON: {error}") from None
    return record
