"""YOLO annotations: a text file for each image, with a class number and a shape on each line."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from coreness.sources.common_names import is_image, split_and_rest
from coreness.sources.formats.records import NO_OBJECTS, file_splits, split_in
from coreness.sources.formats.trees import Tree, file_of, folder_of
from coreness.sources.listing import SPLITS, Entry, Listing, Reading, counted, some
from coreness.sources.table_text import table_text

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_OBJECT = re.compile(r"\s*(\d+)(?:\.0*)?(?:\s+[-+.\deE]+){4,}\s*")
_LAST_IMAGES = re.compile(r"(.*/)?images/")
_YAML = (".yaml", ".yml")
_TRIED = 20


class YoloOrigin(NamedTuple):
    tree: Tree
    members: list[str | None]
    """Each entry's label file, if it has one."""
    names: dict[int, str]
    settings: dict[str, Any]
    """What the YAML file holds, if there is one."""


def _settings(tree: Tree, files: list[str]) -> dict[str, dict[str, Any]]:
    """The YAML files that describe a YOLO set, with what they hold."""
    found = {}
    for file in [name for name in files if name.lower().endswith(_YAML)][:_TRIED]:
        if re.search(rb"(?m)^\W*(names|nc)\W*:", content := tree.read(file)):
            import yaml

            try:
                settings = yaml.safe_load(content)
            except yaml.YAMLError as error:
                raise ValueError(f"{tree.root / file} is not valid YAML: {error}") from None
            if isinstance(settings, dict) and settings.keys() & {*SPLITS}:
                found[file] = settings
    return found


def list_yolo(tree: Tree, files: list[str], reading: Reading) -> Listing | None:
    """`files` has the set's YAML file or its file of names, if any. None if nothing has labels."""
    notes: list[str] = []
    described = _settings(tree, files)
    if len(described) > 1:
        raise ValueError(f"{tree.root} has several YOLO sets; give one of {some(described)}")
    if described:
        ((file, settings),) = described.items()
        names = _names(tree, file, settings.get("names"))
        images = list(_listed_images(tree, file, settings, notes))
    elif has_label_files(tree, files):
        file = next((name for name in files if file_of(name) in _NAME_FILES), "")
        names, settings = _names(tree, file, file_of(file)), {}
        paths = list(filter(is_image, tree.paths()))
        splits = file_splits(sorted(set(map(folder_of, paths))), reading, notes)
        images = [(path, splits[folder_of(path)]) for path in paths if folder_of(path) in splits]
    else:
        return None
    texts = [next(filter(tree.has, _label_paths(name)), None) for name, _ in images]
    if not any(texts) and reading.needs_labels:
        return None
    options = ("path_column", "label_column", "split_column", "group_column", "label_pattern")
    reading.refuse((*options, "images"), "YOLO annotations")

    ordered = tree.in_reading_order(dict.fromkeys(filter(None, texts)))
    labels = {name: _labels(tree, name, names) for name in ordered}
    # YOLO takes an image with no file for background, but a whole split has just no answers.
    answered = {split for (_, split), own in zip(images, texts, strict=True) if own}
    answered = answered if reading.needs_labels else set()
    entries = [
        Entry(name, labels[own] if own else (NO_OBJECTS,) * (split in answered), split)
        for (name, split), own in zip(images, texts, strict=True)
    ]
    if bare := [e.name for e, own in zip(entries, texts, strict=True) if e.labels and not own]:
        notes.append(
            f"With no label file, and so with no objects: {counted(len(bare), 'image')}, "
            f"such as {bare[0]}."
        )
    notes.insert(0, f"The classes are named in {file}." if names else "The classes are numbers.")
    store = tree.store([entry.name for entry in entries])
    return Listing("yolo", store, entries, {}, notes, YoloOrigin(tree, texts, names, settings))


def objects_in(tree: Tree, file: str) -> Iterator[tuple[int, str]]:
    """Each object's class number, and the rest of its line."""
    for number, line in enumerate(_text(tree, file).splitlines(), 1):
        if found := _OBJECT.fullmatch(line):
            yield int(found[1]), line.split(None, 1)[1]
        elif line.strip():
            raise ValueError(
                f"{tree.root / file} line {number} is not a class number with a box or an outline"
            )


def _labels(tree: Tree, file: str, names: dict[int, str]) -> tuple[str, ...]:
    numbers = dict.fromkeys(number for number, _ in objects_in(tree, file))
    if names and (unknown := numbers.keys() - names.keys()):
        raise ValueError(
            f"{tree.root / file} has an object of class {min(unknown)}, which is not among the "
            f"{len(names):,} that have names"
        )
    return tuple(dict.fromkeys(names.get(own, str(own)) for own in numbers)) or (NO_OBJECTS,)


def _text(tree: Tree, file: str) -> str:
    return table_text(tree.root / file, tree.read(file))


def _names(tree: Tree, file: str, names: Any) -> dict[int, str]:
    """From a list, a mapping from numbers, or the name of a text file beside `file`."""
    if names and isinstance(names, str) and tree.has(folder_of(file) + names):
        names = list(map(str.strip, _text(tree, folder_of(file) + names).strip().splitlines()))
    if isinstance(names, list) or not names:
        names = dict(enumerate(names or []))
    if not isinstance(names, dict) or not all(str(number).isdecimal() for number in names):
        raise ValueError(f"names in {tree.root / file} must list the classes, or number them")
    return {int(number): str(name) for number, name in names.items()}


def _label_paths(image: str) -> list[str]:
    beside = f"{image[: image.rfind('.')]}.txt"
    found = _LAST_IMAGES.match(beside)
    return [f"{found[1] or ''}labels/{beside[found.end() :]}", beside] if found else [beside]


def has_label_files(tree: Tree, survey: list[str]) -> bool:
    """Class folders may have a text file beside each image too, but then no file of names."""
    named = any(file_of(name) in _NAME_FILES or name.endswith(_YAML) for name in survey)
    texts = [own for own in survey if own.endswith(".txt") and (named or "/labels/" in f"/{own}")]
    tried = tree.in_reading_order(texts[:: len(texts) // _TRIED + 1])
    starts = [tree.read(name, 1 << 16).partition(b"\n")[0].decode("latin-1") for name in tried]
    backgrounds = named and not any(starts) and any("/labels/" in f"/{name}" for name in tried)
    return backgrounds or any(map(_OBJECT.fullmatch, starts))


def _listed_images(
    tree: Tree, file: str, settings: dict[str, Any], notes: list[str]
) -> Iterator[tuple[str, str]]:
    """Each image with its split. A split is a folder, a text file of paths, or a list of either."""
    here = folder_of(file)
    starts = [posixpath.join(here, str(settings.get("path") or "")), here]
    seen: list[Any] = []
    for split in SPLITS:
        if not (given := settings.get(split)):
            continue
        if given in seen:
            notes.append(f"{file} gives {split} the images of another split, so none is held out.")
            continue
        seen.append(given)
        images: list[str] = []
        for place in map(str, given if isinstance(given, list) else [given]):
            found = next(
                filter(None, (_images_at(tree, own) for own in _guesses(starts, place))), []
            )
            if not found and split == "train":
                raise ValueError(f"{tree.root / file} names {place} for train, which has no images")
            if not found:
                notes.append(f"Left out: {place}, which {file} names for {split}, has no images.")
            images += found
        yield from ((name, split) for name in dict.fromkeys(images))


def _images_at(tree: Tree, place: str) -> list[str]:
    if not tree.has(place):
        return list(filter(is_image, tree.paths("" if place == "." else f"{place}/")))
    lines = filter(None, map(str.strip, _text(tree, place).splitlines()))
    guesses = (list(_guesses([folder_of(place)], line, True)) for line in lines)
    return [next(filter(tree.has, own), own[0]) for own in guesses]


def _guesses(starts: list[str], place: str, is_file: bool = False) -> Iterator[str]:
    """A path may start with folders of the machine that wrote it, or with Roboflow's "../".

    Those are dropped one by one, but never a split's own folder.
    """
    parts = place.replace("\\", "/").split("/")
    foreign = parts[0] in ("", "..") or parts[0].endswith(":") or is_file
    guesses = []
    for first in range(len(parts) if foreign else 1):
        rest = "/".join(parts[first:])
        guesses += [posixpath.normpath(posixpath.join(start, rest)) for start in starts]
        if split_and_rest(parts[first])[0] and not split_in("/".join(parts[first + 1 :])):
            break
    # What lies with the YAML file comes first, since a copy of a set may still name the original.
    return iter(sorted(guesses, key=lambda guess: guess.startswith(("/", "../"))))
