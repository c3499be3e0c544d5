"""From a folder, a table, embeddings or a torch Dataset to checked samples."""

import logging
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.foundation.checks import check_path
from coreness.sources.array_files import ARRAY_SUFFIXES, read_embeddings
from coreness.sources.folders import list_folder
from coreness.sources.formats import list_format
from coreness.sources.image_files import ImageFiles, check_files
from coreness.sources.label_tables import list_table
from coreness.sources.listing import Entry, Listing, Reading, found_by
from coreness.sources.samples import Samples
from coreness.sources.table_text import TABLE_SUFFIXES
from coreness.sources.torch_datasets import read_items
from coreness.storage.cache import Cache

log = logging.getLogger(__name__)

_OF_FILES = ("images", "path_column", "layout", "label_pattern", "group_pattern")
_OF_COLUMNS = ("label_column", "split_column", "group_column", "label_separator")


def open_source(source: Any, reading: Reading, size: int, cache: Cache) -> Samples:
    """Check every sample. `size` is the side of the squares that the images give as an array."""
    if not isinstance(source, str | os.PathLike):
        if reading.labels is not None:
            raise ValueError("a dataset brings its own labels")
        reading.refuse((*_OF_FILES, *_OF_COLUMNS), "a torch Dataset")
        images, marks, found, causes = read_items(source, size, cache.root)
        samples = Samples(images, found, np.zeros(len(found), bool), causes, marks)
        return _checked(samples, reading)
    path = _absolute(source)
    reading = replace(reading, images=reading.images and _absolute(reading.images))
    for needed in filter(None, (path, reading.labels, reading.images)):
        check_path(needed, "there is no file or folder", or_folder=True)
    if path.suffix.lower() in ARRAY_SUFFIXES and not path.is_dir():
        reading.refuse(_OF_FILES, "embeddings")
        features, entries, notes = read_embeddings(path, reading)
        rows = features if features.dtype.kind == "f" else features.astype(np.float32)
        return _samples(rows[:, None, None, :], entries, notes=notes)
    if reading.labels is not None:
        raise ValueError(f"a file of labels goes with embeddings only; {path} brings its own")
    return open_listing(list_source(path, reading, cache), reading, size, cache)


def list_source(path: Path, reading: Reading, cache: Cache) -> Listing:
    if listing := list_format(path, reading, cache):
        return listing
    if path.is_dir():
        reading.refuse(("images",), "a folder of images")
        return list_folder(path, reading)
    if path.suffix.lower() in TABLE_SUFFIXES:
        reading.refuse(("layout",), "a table")
        return list_table(path, reading)
    raise ValueError(
        f"{path} is not a folder, a .csv or .tsv table, a zip or tar archive, Parquet, COCO's "
        ".json, YOLO's .yaml, or .npy or .npz embeddings"
    )


def open_listing(listing: Listing, reading: Reading, size: int, cache: Cache) -> Samples:
    """Check every image. The groups of `reading.group_pattern` replace the listing's own."""
    entries, names = listing.entries, [entry.name for entry in listing.entries]
    if reading.needs_labels and not any(e.labels and e.split == "train" for e in entries):
        cause = (
            "is held out (see --split-column)" if any(e.labels for e in entries) else "has no label"
        )
        raise ValueError(
            f"there is nothing to train on: every image of {listing.store.root} {cause}"
        )
    if reading.group_pattern:
        groups = found_by(reading.group_pattern, names, "--group-pattern")
        entries = [Entry(*entry[:3], group) for entry, group in zip(entries, groups, strict=True)]
        listing = replace(listing, entries=entries)
    images, marks, causes = check_files(listing.store, size, cache)
    samples = _samples(
        images,
        entries,
        unreadable=causes,
        marks=marks,
        root=listing.store.root,
        names=names,
        unindexed=listing.unindexed,
        split_depth=listing.split_depth,
        listing=listing,
        notes=listing.notes,
    )
    return _checked(samples, reading)


def _samples(images: Array | ImageFiles, entries: list[Entry], **fields: Any) -> Samples:
    sets, groups = [entry.labels for entry in entries], [entry.group for entry in entries]
    held_out = np.array([entry.split != "train" for entry in entries], bool)
    several = any(len(own) > 1 for own in sets)
    return Samples(
        images,
        _rarest(sets, held_out) if several else [own[0] if own else None for own in sets],
        held_out,
        label_sets=sets if several else None,
        groups=groups if any(groups) else None,
        **fields,
    )


def _rarest(sets: list[tuple[Any, ...]], held_out: Array) -> list[Any]:
    """Of each row's labels, the rarest in training. A held-out row prefers a training row's."""
    training = [own for own, held in zip(sets, held_out, strict=True) if not held]
    counts = Counter(label for own in training for label in own)
    chosen = {min(own, key=lambda label: (counts[label], label)) for own in set(training) if own}
    rank = {own: (own not in chosen, counts[own], own) for own in set().union(*sets)}
    return [min(own, key=rank.__getitem__, default=None) for own in sets]


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100, as links stay as typed


def places_read(source: Any) -> list[Path]:
    """The file or folder that a source is, or those that a torch Dataset is known to read from."""
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser().absolute()]
    parts = [getattr(source, name, None) for name in ("root", "dataset")]
    parts += getattr(source, "datasets", [])
    return [place for part in parts if part is not None for place in places_read(part)]


def _checked(samples: Samples, reading: Reading) -> Samples:
    skip = reading.skip_unreadable or reading.reports_unreadable
    causes, names = samples.unreadable, samples.names
    listed = "".join(f"\n  {names[row] if names else row}: {why}" for row, why in causes.items())
    problem = f"{len(causes):,} of {len(samples.labels):,} images cannot be read"
    if causes and (not skip or len(causes) == len(samples.labels)):
        advice = "Mend them, or leave them out with --skip-unreadable (skip_unreadable=true)."
        raise ValueError(f"{problem}:{listed}\n{advice}")
    if causes:
        log.warning("%s, and are left out:%s", problem, listed)
    return samples
