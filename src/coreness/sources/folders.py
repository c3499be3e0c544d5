"""Which images a folder holds, and under which labels and splits."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from coreness.sources.common_names import is_image
from coreness.sources.layouts import Folder, Layout, Part
from coreness.sources.listing import NONE, SPLITS, Entry, Listing, Reading, counted, found_by, some
from coreness.sources.side_tables import SideTables, tables_among
from coreness.sources.split_lists import SplitLists
from coreness.sources.stores import Files
from coreness.sources.walking import files_under, is_hidden
from coreness.storage.output_mark import INCOMPLETE

_CLASS_DOT_NUMBER = re.compile(r"(?:.*/)?([^\W\d_]+)\.\d+\.\w+")


def list_folder(root: Path, reading: Reading) -> Listing:
    if (root / INCOMPLETE).exists():
        raise ValueError(f"{root} is half written; run the command that writes it again")
    lost: dict[str, str] = {}
    paths = list(files_under(root, lost))
    causes = [f"{path} ({cause})" for path, cause in sorted(lost.items())]
    if lost and not reading.skip_unreadable:
        raise ValueError(
            f"{counted(len(lost), 'folder')} of {root} cannot be read: {some(causes, 10)}. "
            "Mend that, or go on without by passing --skip-unreadable (skip_unreadable=true)"
        )
    listing = _listing(root, paths, reading, lambda name: (root / name).read_bytes())
    note = f"Left out: {counted(len(lost), 'folder')} that cannot be read: {some(causes)}."
    return replace(listing, notes=[*listing.notes, note]) if lost else listing


def list_paths(
    root: Path, paths: Iterable[str], reading: Reading, read: Callable[[str], bytes] | None = None
) -> Listing:
    """What `list_folder` gives if `root` holds those files. `read` gives a table's bytes."""
    shown = [path for path in paths if not any(map(is_hidden, filter(None, path.split("/"))))]
    return _listing(root, shown, reading, read)


def _listing(
    root: Path, paths: list[str], reading: Reading, read: Callable[[str], bytes] | None
) -> Listing:
    """The training images in ImageFolder's order, then those of val, then those of test."""
    images = [path for path in paths if is_image(path)]
    others = sorted(set(paths).difference(images))
    if not images:
        raise ValueError(f"{root} holds no images. {' '.join(_other_files(others))}".rstrip())
    layout = Layout(root, finds_classes=not reading.label_pattern)
    if reading.layout:
        layout.follow(Folder.tree(images), reading.layout)
    else:
        layout.infer(Folder.tree(images))
    parts, notes = layout.parts, layout.sentences
    entries = [
        Entry(name, labels, part.split, part.group)
        for part in parts
        for labels in [() if part.label is None else (part.label,)]
        for name in part.images
    ]
    # One folder that holds everything may be a class, or just where the images were put.
    lone = not reading.layout and len({part.label for part in parts} - {None}) == 1
    unsorted = {name for part in parts if part.label is None or lone for name in part.images}
    tables = SideTables(root, entries, unsorted, reading)
    if read and not reading.label_pattern:
        tables.read(others, read)
    if used := set(tables.named_by.values()):
        entries = tables.entries
    elif reading.label_pattern:
        labels = found_by(reading.label_pattern, [e.name for e in entries], "--label-pattern")
        entries = _relabelled(entries, labels)
    elif len(unsorted) == len(entries):
        entries = _by_file_names(entries, reading, notes)
    notes += tables.notes

    if reading.needs_labels:
        notes += _unlabelled(root, entries, others)
    kept = [row for row, entry in enumerate(entries) if entry.labels or not reading.needs_labels]
    place = {split: 2 * number for number, split in enumerate(SPLITS)}
    kept.sort(key=lambda row: place[entries[row].split] + (not entries[row].labels))
    # A list doesn't move the images that it holds out, as a loader of their folder indexes them.
    in_folders = {part.split for part in parts} - {"train"}
    lists = SplitLists(root, [entries[row] for row in kept], reading, in_folders)
    unindexed = sum(entry.split != "train" for entry in lists.entries)
    if read:
        lists.read(others, read, used)
    if not used:
        _refuse_table_options(root, reading, bool(lists.used))
    entries, kept = lists.entries, kept + [kept[row] for row in lists.added]
    others = [path for path in others if path not in used and path not in lists.used]
    return Listing(
        "folder",
        Files(root, [entry.name for entry in entries]),
        entries,
        {heading: [cells[row] for row in kept] for heading, cells in tables.columns.items()},
        notes + lists.notes + _other_files(others),
        split_depth=_depth(parts),
        unindexed=0 if lists.added else unindexed,
    )


def _depth(parts: list[Part]) -> int:
    return next((p.depth for p in parts if p.split == "train" and p.label is not None), 0)


def _relabelled(entries: list[Entry], labels: list[str | None]) -> list[Entry]:
    pairs = zip(entries, labels, strict=True)
    return [Entry(e.name, (label,) if label else (), e.split, e.group) for e, label in pairs]


def _by_file_names(entries: list[Entry], reading: Reading, notes: list[str]) -> list[Entry]:
    """Only names like cat.0.jpg count, since IMG_1.jpg and DSC_2.jpg are not of two classes."""
    labels = [
        match and match[1] for match in (_CLASS_DOT_NUMBER.fullmatch(e.name) for e in entries)
    ]
    training = [own for own, entry in zip(labels, entries, strict=True) if entry.split == "train"]
    if len(set(training) - {None}) > 1 and 2 * training.count(None) < len(training):
        example = next(e.name for e, label in zip(entries, labels, strict=True) if label)
        notes.append(f"The labels are the starts of the file names, as in {example}.")
        return _relabelled(entries, labels)
    if not reading.needs_labels and all(entry.labels for entry in entries):
        notes.append(f"The one folder, {entries[0].labels[0]}, is not taken as a class.")
        return _relabelled(entries, [None] * len(entries))
    return entries


def _refuse_table_options(root: Path, reading: Reading, listed: bool) -> None:
    others = () if listed else ("path_column", "split_column", "group_column")
    for option in ("label_column", *others):
        if getattr(reading, option) not in (None, NONE):
            raise ValueError(
                f"--{option.replace('_', '-')} goes with a table, and {root} is read by its "
                "folders; give the table as the source"
            )


def _unlabelled(root: Path, entries: list[Entry], others: list[str]) -> list[str]:
    if not any(entry.labels and entry.split == "train" for entry in entries):
        tables = some(tables_among(others), 3)
        example = next((e.name for e in entries if e.split == "train"), entries[0].name)
        raise ValueError(
            f"{root} has no training images in sub-folders named after their classes; its images "
            f"lie like {example}. Give a table of their labels as the source"
            f"{f' (it has {tables})' if tables else ''}, or say which folders are the classes "
            r"with --layout, or where the label is in a name, as in --label-pattern '([^/]+)_\d+\.'"
        )
    places = Counter(e.name[: e.name.rfind("/") + 1] or "./" for e in entries if not e.labels)
    count = counted(places.total(), "image")
    return [f"Left out: {count} with no label, in {some(places, 3)}."] if places else []


def _other_files(paths: list[str]) -> list[str]:
    empty = [path for path in paths if path.endswith("/")]
    kinds = Counter(PurePosixPath(path).suffix.lower() for path in paths if path[-1] != "/")
    shown = [f"{count:,} {kind or 'with no suffix'}" for kind, count in kinds.most_common()]
    sentences = [f"Files that are not read as images: {some(shown)}."] if kinds else []
    return sentences + ([f"Empty folders: {some(empty)}."] if empty else [])
