"""Zip and tar files that are written member by member, and WebDataset shards."""

import io
import json
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, BinaryIO

from coreness.curation.exports.contents import Content, Export, Order, as_bytes
from coreness.curation.exports.relabelling import is_number, relabelled
from coreness.sources.common_names import is_image
from coreness.sources.formats.records import NO_OBJECTS, is_label_heading
from coreness.sources.formats.webdataset_shards import ShardOrigin
from coreness.sources.stores import Store
from coreness.storage.files import valid_text

_COMPRESSIONS = {"gz": "gz", "bz": "bz2", "bz2": "bz2", "xz": "xz"}


def packed(files: Mapping[str, Content], store: Store, name: str) -> Content:
    """An archive of the files, of the kind that its name says."""

    def write(target: BinaryIO) -> None:
        _write_archive(((own, as_bytes(held, store)) for own, held in files.items()), name, target)

    return write


def _write_archive(members: Iterable[tuple[str, bytes]], name: str, target: BinaryIO) -> None:
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(target, "w") as archive:
            for own, content in members:
                entry = zipfile.ZipInfo(valid_text(own))
                entry.external_attr = 0o100644 << 16
                method = zipfile.ZIP_STORED if is_image(own) else zipfile.ZIP_DEFLATED
                archive.writestr(entry, content, method)
        return
    compression = next((v for k, v in _COMPRESSIONS.items() if name.lower().endswith(k)), "")
    mode: Any = f"w|{compression}"
    with tarfile.open(fileobj=target, mode=mode) as stream:
        for own, content in members:
            member = tarfile.TarInfo(own)
            member.size = len(content)
            stream.addfile(member, io.BytesIO(content))


def shards_export(order: Order, origin: ShardOrigin) -> Export:
    """Each shard keeps its name, and each sample its key and all of its files."""

    def can_hold(old: Any, new: Any) -> bool:
        if len(origin.labels) != 1 or NO_OBJECTS in (old, new):
            return new in origin.labels
        return not origin.labels[0].startswith("cls") or is_number(new) or not is_number(old)

    order, notes = order.relabelling_where(can_hold)
    shards: dict[str, list[int]] = {}
    for row in order.rows:
        archive, _ = origin.tree.places[order.listing.entries[row].name]
        shards.setdefault(origin.tree.archives[archive], []).append(row)
    export = Export(notes=[f"The exported shards are in {order.shown / 'shards'}.", *notes])
    for shard, rows in shards.items():
        name = f"shards/{shard.removeprefix('shards/')}"
        export.files[name] = partial(_write_archive, _samples(order, origin, rows), name)
    return export


def _samples(order: Order, origin: ShardOrigin, rows: list[int]) -> Iterator[tuple[str, bytes]]:
    tree = origin.tree
    for row in rows:
        contents = {field: tree.read(name) for field, name in origin.members[row].items()}
        if row in order.relabelled:
            _relabel(contents, origin.labels, order.samples.labels[row], order.label(row))
        name = tree.places[order.listing.entries[row].name].member.name
        key = name[: name.index(".", name.rfind("/") + 1)]
        yield from ((f"{key}.{field}", content) for field, content in contents.items())


def _relabel(contents: dict[str, bytes], labels: list[str], old: Any, new: Any) -> None:
    """A sample may have its label both in a file of its own and in its JSON file."""
    record = json.loads(contents.get("json", b"{}"))
    if labels[0] in contents or "json" not in contents:
        text = {labels[0]: contents.get(labels[0], b"").decode().strip()}
        contents[labels[0]] = relabelled(text, labels, old, new)[labels[0]].encode()
        fields = record.items() if isinstance(record, dict) else ()
        labels = [key for key, own in fields if is_label_heading(key) and str(own) == old][:1]
    if labels:
        contents["json"] = json.dumps(relabelled(record, labels, old, new)).encode()
