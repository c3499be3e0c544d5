"""COCO and YOLO sets that hold only the exported images, each with all of its objects."""

import json
import posixpath
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from coreness.curation.exports.contents import Export, Order, SourceImage
from coreness.curation.exports.names import ExportNames, safe_name
from coreness.sources.formats.coco import CocoOrigin, load_coco
from coreness.sources.formats.records import NO_OBJECTS
from coreness.sources.formats.trees import folder_of
from coreness.sources.formats.yolo import YoloOrigin, objects_in
from coreness.sources.listing import SPLITS, some
from coreness.storage.output_mark import is_inside

_SETTINGS = "data.yaml"


def coco_export(order: Order, origin: CocoOrigin) -> Export:
    """Every file keeps its path, and every image, object and category its id."""
    order, notes = order.relabelling_where(_has_objects)
    names = ExportNames([], [], order.reserved, order.place)
    wanted: dict[str, dict[Any, int]] = {}
    for row in order.rows:
        file, key = origin.members[row]
        wanted.setdefault(file, {})[key] = row
    annotations = {file: names.unique(*posixpath.splitext(file)) for file in wanted}
    export, placed = Export(), dict[str, str]()
    for row in order.rows:
        name = order.listing.entries[row].name
        if name not in placed:
            own = f"images/{name}" if origin.apart else name
            path, kept = PurePosixPath(name), is_inside(own) and "/." not in f"/{own}"
            stem = own.removesuffix(path.suffix) if kept else f"images/{safe_name(path.stem)}"
            placed[name] = names.unique(stem, path.suffix)
            export.files[placed[name]] = SourceImage(row)
        export.names[row] = placed[name]
    for file, rows in wanted.items():
        export.files[annotations[file]] = partial(
            _write_coco, order, origin, file, rows, export.names
        )
    shown = some([order.shown / name for name in annotations.values()])
    export.notes.extend([f"The exported annotations are in {shown}.", *notes])
    return export


def _has_objects(old: Any, _: Any) -> bool:
    """A label can't say where in the image a new object is."""
    return old not in (None, NO_OBJECTS)


def _write_coco(
    order: Order,
    origin: CocoOrigin,
    file: str,
    rows: dict[Any, int],
    paths: dict[int, str],
    target: BinaryIO,
) -> None:
    coco = load_coco(origin.tree, file)
    categories = coco.dataset["categories"]
    # Roboflow may repeat a class's name for the category above all others, which comes first.
    ids = {str(category["name"]): category["id"] for category in categories}
    for name in sorted(set(order.relabelled.values()) - {*ids, NO_OBJECTS}):
        ids[name] = max((key for key in ids.values() if isinstance(key, int)), default=0) + 1
        categories.append({"id": ids[name], "name": name})
    images, objects = [], []
    for image in coco.dataset["images"]:
        if (row := rows.get(image["id"])) is None:
            continue
        if not f"/{paths[row]}".endswith(f"/{image['file_name']}"):
            start = "images/" if origin.apart else folder_of(file)
            image["file_name"] = paths[row].removeprefix(start)
        images.append(image)
        for own in coco.imgToAnns.get(image["id"], ()):
            name = str(coco.cats[own["category_id"]]["name"])
            if row not in order.relabelled or name != order.samples.labels[row]:
                objects.append(own)
            elif order.label(row) != NO_OBJECTS:
                objects.append(own | {"category_id": ids[order.label(row)]})
    target.write(json.dumps(coco.dataset | {"images": images, "annotations": objects}).encode())


def yolo_export(order: Order, origin: YoloOrigin) -> Export:
    """It has the layout that Ultralytics documents, and every class keeps its number."""
    import yaml

    order, notes = order.relabelling_where(_has_objects)
    entries, names = order.listing.entries, ExportNames([], [], (), order.place)
    classes = origin.names
    if not classes:
        numbers = {label for entry in entries for label in entry.labels} - {NO_OBJECTS}
        classes = {number: str(number) for number in range(max(map(int, numbers), default=0) + 1)}
    new = sorted(set(order.relabelled.values()) - {*classes.values(), NO_OBJECTS})
    classes = classes | dict(enumerate(new, max(classes) + 1))
    numbers_of = {name: number for number, name in reversed(classes.items())}

    export, labels = Export(), dict[str, list[tuple[int, str]]]()
    splits = [split for split in SPLITS if any(order.split(row) == split for row in order.rows)]
    shared = {
        split: len(folder_of(posixpath.commonprefix([e.name for e in entries if e.split == split])))
        for split in splits
    }
    for row in order.rows:
        split = order.split(row)
        path = PurePosixPath(entries[row].name[shared[split] :])
        # A label's path is its image's with the last "images" replaced, so there must be only one.
        parts = [part for part in path.parent.parts if part not in ("images", "/", "..")]
        stem = names.unique("/".join([split, *map(safe_name, [*parts, path.stem])]), "")
        export.files[f"images/{stem}{path.suffix}"] = SourceImage(row)
        if file := origin.members[row]:
            labels.setdefault(file, []).append((row, f"labels/{stem}.txt"))

    def write_labels(file: str, row: int, target: BinaryIO) -> None:
        for number, shape in objects_in(origin.tree, file):
            if row in order.relabelled and classes[number] == order.samples.labels[row]:
                if order.label(row) == NO_OBJECTS:
                    continue
                number = numbers_of[order.label(row)]
            target.write(f"{number} {shape}\n".encode())

    for file in origin.tree.in_reading_order(labels):
        export.files.update({name: partial(write_labels, file, row) for row, name in labels[file]})
    others = {k: v for k, v in origin.settings.items() if k not in (*SPLITS, "path", "download")}
    places = {split: f"images/{split}" for split in splits}
    if origin.settings.get("val") and origin.settings["val"] == origin.settings.get("train"):
        places["val"] = "images/train"
    settings = places | others | {"nc": len(classes), "names": classes}
    export.files[_SETTINGS] = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    export.notes.extend([f"The exported set is described in {order.shown / _SETTINGS}.", *notes])
    return export
