"""From a folder, a table, embeddings or a torch Dataset to checked samples."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coreness.sources.array_files import ARRAY_SUFFIXES, read_embeddings
from coreness.sources.folders import Entry, list_folder
from coreness.sources.image_files import check_files
from coreness.sources.label_tables import TABLE_SUFFIXES, list_table
from coreness.sources.listing import Reading
from coreness.sources.samples import Samples
from coreness.sources.stores import Files
from coreness.sources.torch_datasets import read_items
from coreness.storage.cache import Cache

log = logging.getLogger(__name__)


def open_source(source: Any, reading: Reading, size: int, cache: Cache) -> Samples:
    """Check every sample. `size` is the side of the squares that the images give as an array."""
    labels, skip = reading.labels, reading.skip_unreadable
    if not isinstance(source, str | os.PathLike):
        if labels is not None:
            raise ValueError("a dataset brings its own labels")
        images, marks, found, causes = read_items(source, size, cache.root)
        return _checked(Samples(images, found, np.zeros(len(found), bool), causes, marks), skip)
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100, as links stay as typed
    for needed in (path, labels):
        if needed is not None and not needed.exists():
            raise ValueError(f"there is no file or folder {needed}")
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        features, values = read_embeddings(path, labels)
        rows = features if features.dtype.kind == "f" else features.astype(np.float32)
        return Samples(rows[:, None, None, :], values.tolist(), np.zeros(len(rows), bool))
    if labels is not None:
        raise ValueError(f"a file of labels goes with embeddings only; {path} brings its own")
    if path.is_dir():
        entries, depth = list_folder(path)
        samples = open_entries(path, entries, size, skip, cache)
        return replace(samples, unindexed=int(samples.held_out.sum()), split_depth=depth)
    if suffix in TABLE_SUFFIXES:
        return open_entries(path.parent, list_table(path), size, skip, cache)
    raise ValueError(f"{path} is not a folder, a .csv or .tsv table, or .npy or .npz embeddings")


def open_entries(root: Path, entries: list[Entry], size: int, skip: bool, cache: Cache) -> Samples:
    names = [entry.name for entry in entries]
    images, marks, causes = check_files(Files(root, names), size, cache)
    labels, held_out = [e.label for e in entries], np.array([e.held_out for e in entries])
    return _checked(Samples(images, labels, held_out, causes, marks, root, names), skip)


def places_read(source: Any) -> list[Path]:
    """The file or folder that a source is, or those that a torch Dataset is known to read from."""
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser().absolute()]
    parts = [getattr(source, name, None) for name in ("root", "dataset")]
    parts += getattr(source, "datasets", [])
    return [place for part in parts if part is not None for place in places_read(part)]


def _checked(samples: Samples, skip: bool) -> Samples:
    causes, names = samples.unreadable, samples.names
    listed = "".join(f"\n  {names[row] if names else row}: {why}" for row, why in causes.items())
    problem = f"{len(causes):,} of {len(samples.labels):,} images cannot be read"
    if causes and (not skip or len(causes) == len(samples.labels)):
        advice = "Mend them, or leave them out with --skip-unreadable (skip_unreadable=true)."
        raise ValueError(f"{problem}:{listed}\n{advice}")
    if causes:
        log.warning("%s, and are left out:%s", problem, listed)
    return samples
