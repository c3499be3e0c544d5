"""A source's features with their paths and labels, for other tools."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coreness.curation.intake import Intake
from coreness.foundation.arrays import Array
from coreness.sources.array_files import FORMAT, FORMAT_ARRAY, SEVERAL_ARRAY
from coreness.sources.samples import Samples
from coreness.storage.files import valid_text

FEATURES = "features.npz"


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row for each readable sample, in the source's order."""

    features: Array
    paths: list[str]
    """As in selection.csv, from `root`. A sample that is not a file has its index, as text."""
    labels: list[Any]
    """None where there is none. If any sample has several, every sample has a tuple."""
    splits: list[str]
    """Each is train, val or test."""
    groups: list[str | None] | None
    root: Path | None
    network: dict[str, Any] | None
    """The model, size and precision. It is None if the source held embeddings already."""

    @classmethod
    def of(
        cls, samples: Samples, rows: Array, features: Array, network: dict[str, Any] | None
    ) -> Embeddings:
        """From the features of those rows, in any order."""
        if (np.diff(rows) < 0).any():
            rows, features = np.sort(rows), features[np.argsort(rows)]
        places, labels = rows.tolist(), samples.label_sets or samples.labels
        if samples.listing:
            splits = [samples.listing.entries[row].split for row in places]
        else:
            splits = np.where(samples.held_out[rows], "val", "train").tolist()
        return cls(
            features,
            [samples.names[row] if samples.names else str(row) for row in places],
            [labels[row] for row in places],
            splits,
            samples.groups and [samples.groups[row] for row in places],
            samples.root,
            network,
        )

    def to_bytes(self) -> bytes:
        """A .npz file without Python objects, which coreness also reads as a source."""
        numbered = all(isinstance(label, int) for label in self.labels)
        arrays: dict[str, Any] = {
            FORMAT_ARRAY: FORMAT,
            "features": self.features,
            "paths": _text(self.paths),
            "labels": self.labels if numbered else _text(self.labels),
            **({SEVERAL_ARRAY: True} if isinstance(self.labels[0], tuple) else {}),
            "splits": self.splits,
            **({"groups": _text(self.groups)} if self.groups else {}),
            "network": json.dumps(self.network),
        }
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        return file.getvalue()


def embed(source: Any, **options: Any) -> Embeddings:
    """The features of a source's images, labelled or not. They are cached for every command.

    The options are the commands' own for the input and the features, such as `images`,
    `skip_unreadable`, `model`, `size`, `precision`, `device` and `launcher`.
    """
    intake = Intake.of(source, needs_labels=False, **options)
    samples = intake.samples()
    rows = np.flatnonzero(samples.readable)
    return Embeddings.of(samples, rows, *intake.features(samples, rows))


def _text(cells: list[Any]) -> list[str]:
    """A missing value is empty, and several labels are a JSON list."""

    def text(cell: Any) -> str:
        if isinstance(cell, tuple):
            return json.dumps(cell, ensure_ascii=False)
        return "" if cell is None else str(cell)

    return [valid_text(text(cell)) for cell in cells]
