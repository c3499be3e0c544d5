"""soft_labels.npz: the class probabilities of a selection's kept samples."""

import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from coreness.foundation.arrays import Array
from coreness.storage.files import check_format

SOFT_LABELS = "soft_labels.npz"
_FORMAT = 1


@dataclass(frozen=True, eq=False)
class SoftLabels:
    targets: Array
    """A row for each kept sample, in the order of the selection's `indices`."""
    classes: list[str]
    """The name of each column."""
    exported: list[str] = field(default_factory=list)
    """The path of each row's image from the export's training folder, if it has a file."""

    def to_bytes(self, indices: Array) -> bytes:
        texts = {"classes": np.array(self.classes, str), "exported": np.array(self.exported, str)}
        arrays = {"indices": indices, "targets": self.targets, **texts}
        np.savez(file := io.BytesIO(), allow_pickle=False, format=_FORMAT, **arrays)
        return file.getvalue()

    @classmethod
    def read(cls, path: Path, indices: Array) -> SoftLabels:
        try:
            with np.load(path) as stored:
                check_format(path, stored["format"], _FORMAT)
                if not np.array_equal(stored["indices"], indices):
                    raise ValueError(f"{path} belongs to another selection")
                names = (stored[key].tolist() for key in ("classes", "exported"))
                return cls(stored["targets"], *names)
        except (OSError, EOFError, KeyError, zipfile.BadZipFile) as error:
            raise ValueError(f"the soft labels in {path} can't be read ({error})") from None
