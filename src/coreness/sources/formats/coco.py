"""COCO annotations. A sample is an image, and its labels are its objects' categories."""

import io
import json
import re
from collections import Counter
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from coreness.sources.formats.records import NO_OBJECTS, file_splits, read_records, split_in
from coreness.sources.formats.trees import Tree, file_of, folder_of
from coreness.sources.image_search import Hint
from coreness.sources.listing import Listing, Reading, counted, some

_KEY = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[\s*\{')
_START = 1 << 16
_MOST_FILES = 20
"""A folder with more has a JSON file for each image."""
_LABELS = "categories"
_NOT_COLUMNS = ("file_name", "width", "height", "license", "date_captured", _LABELS)


class CocoOrigin(NamedTuple):
    tree: Tree
    """The annotations are read again for an export, since they can take gigabytes in memory."""
    members: list[tuple[str, Any]]
    """Each entry's annotation file, and its id there."""
    apart: bool
    """Whether the images lie elsewhere than the annotations."""


def coco_files(tree: Tree, survey: list[str]) -> list[str]:
    """COCO's own download also has captions and keypoints of the same images."""
    files = [name for name in survey if name.lower().endswith(".json")]
    crowd = Counter(map(folder_of, files))
    files = [name for name in files if crowd[folder_of(name)] <= _MOST_FILES][: 3 * _MOST_FILES]
    files = [name for name in tree.in_reading_order(files) if _KEY.search(tree.read(name, _START))]
    return sorted([name for name in files if file_of(name).startswith("instances")] or files)


def load_coco(tree: Tree, file: str) -> Any:
    """A `pycocotools.coco.COCO`, or None if the file holds other JSON."""
    from pycocotools.coco import COCO

    coco, source = COCO(), tree.root / file
    try:
        coco.dataset = json.loads(tree.read(file))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{source} is not whole JSON: {error}") from None
    if not isinstance(coco.dataset, dict) or not {"images", _LABELS} <= coco.dataset.keys():
        return None
    try:
        with redirect_stdout(io.StringIO()):
            coco.createIndex()
        for image in coco.imgs.values():
            image["file_name"].strip()
        unknown = coco.catToImgs.keys() - {
            key for key, own in coco.cats.items() if own["name"] != ""
        }
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is not in COCO's format for objects: {cause}") from None
    if unknown:
        raise ValueError(
            f"{source} has objects of categories that it doesn't name: {some(unknown)}"
        )
    if len(coco.imgs) < len(coco.dataset["images"]):
        raise ValueError(f"{source} gives several images the same id, so their objects are mixed")
    return coco


def list_coco(tree: Tree, files: list[str], images: Tree, reading: Reading) -> Listing | None:
    reading.refuse(("path_column", "label_column", "label_pattern"), "COCO annotations")
    notes: list[str] = []
    names, splits, members, fields = [], [], [], []
    finder, listed_in = images.finder(), dict[tuple[str, str], str]()
    for file, split in file_splits(files, reading, notes).items():
        if (coco := load_coco(tree, file)) is None or not coco.imgs:
            continue
        cells = [image["file_name"] for image in coco.imgs.values()]
        beside = [folder_of(file) + finder.spelled(cell) for cell in cells]
        if images is not tree or not any(map(tree.has, beside[:50])):
            hints: list[Hint] = [(split_in(file) or "", ())]
            beside, said = finder.find(tree.root / file, cells, hints * len(cells))
            notes += said
        # A test set often comes without its answers, and a set to be labelled with some of them.
        empty = [NO_OBJECTS] if coco.anns and reading.needs_labels else []
        for name, (key, image) in zip(beside, coco.imgs.items(), strict=True):
            if (other := listed_in.setdefault((name, split), file)) != file:
                raise ValueError(
                    f"{other} and {file} both annotate {name}; give one of them as the source"
                )
            labels = [coco.cats[own["category_id"]]["name"] for own in coco.imgToAnns.get(key, ())]
            own = {field: value for field, value in image.items() if field not in _NOT_COLUMNS}
            fields.append(own | {_LABELS: labels or empty})
            members.append((file, key))
        if strays := coco.imgToAnns.keys() - coco.imgs.keys():
            notes.append(f"Left out: objects of {counted(len(strays), 'image')} that {file} lacks.")
        names += beside
        splits += [split] * len(beside)
    if not names:
        return None
    headings = dict.fromkeys(field for own in fields for field in own)
    columns = {heading: [own.get(heading) for own in fields] for heading in headings}
    rows, _ = read_records(tree.root / files[0], columns, names, splits, reading, _LABELS)
    used = some(dict.fromkeys(file for file, _ in members))
    return Listing(
        "coco",
        images.store([entry.name for entry in rows.entries]),
        rows.entries,
        rows.columns,
        [f"The annotations are from {used}.", *notes, *rows.notes],
        CocoOrigin(tree, [members[own[0]] for own in rows.members], images is not tree),
    )
