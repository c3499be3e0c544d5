"""Images in a column of Parquet files, read a few rows at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coreness.foundation.arrays import Array
from coreness.sources.formats.blocks import Blocks
from coreness.sources.stores import Files, Store, file_state

_BATCH_BYTES, _BATCH_ROWS = 2 << 20, 256


def open_parquet(path: Path) -> Any:
    """A `pyarrow.parquet.ParquetFile` that streams a row group, and doesn't load it whole."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ValueError(
            f"{path} is Parquet, which needs the extra coreness[parquet]; install it with "
            "pip install 'coreness[parquet]'"
        ) from None
    try:
        return pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
    except pyarrow.ArrowInvalid as error:
        raise ValueError(f"{path} is not a whole Parquet file ({error})") from None


def batch_rows(group: Any) -> int:
    """How many rows to read at a time, from a row group's metadata."""
    return min(max(_BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1), 1), _BATCH_ROWS)


class _Batches(Blocks[Any]):
    """A stream is a file's number, a row group's, and the rows in each of its batches."""

    def __init__(self, files: list[Path], column: str) -> None:
        super().__init__()
        self._files, self.column = files, column
        self._latest: tuple[int, Any] = -1, None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Batches, (self._files, self.column)

    def _size(self, block: Any) -> int:
        return block.nbytes

    def _blocks_from(self, stream: tuple[int, int, int], start: int) -> Iterator[Any]:
        number, group, rows = stream
        if self._latest[0] != number:
            self._latest = number, open_parquet(self._files[number])
        batches = self._latest[1].iter_batches(rows, [group], [self.column], use_threads=False)
        return (batch.column(0) for batch in batches)


class ParquetImages(Store):
    def __init__(
        self,
        root: Path,
        names: Sequence[str],
        files: list[Path],
        column: str,
        places: Array,
        outside: Files,
    ) -> None:
        """`places` has each image's file, row group, batch size and row within the group.

        Hugging Face may store an image's path in place of its bytes. `outside` has those paths,
        with an empty one for each row that is known to have bytes.
        """
        self.root, self.names, self._files, self._places = root, names, files, places
        self._batches, self._outside = _Batches(files, column), outside

    @property
    def containers(self) -> list[Path]:
        return self._files

    def states(self) -> Array:
        files = [file_state(str(file)) for file in self._files]
        column = int.from_bytes(self._batches.column.encode(), "little")
        states = (
            hash(
                (
                    files[file],
                    column,
                    group,
                    row,
                    file_state(str(self._outside.root / name)) if name else 0,
                )
            )
            % 2**64
            for (file, group, _, row), name in zip(
                self._places.tolist(), self._outside.names, strict=True
            )
        )
        return np.fromiter(states, np.uint64, len(self.names))

    def content(self, row: int) -> bytes:
        file, group, rows, at = self._places[row].tolist()
        if (batch := self._batches.get((file, group, rows), at // rows)) is None:
            raise OSError("its Parquet file has changed")
        cell = batch[at % rows].as_py()
        if content := cell["bytes"] if isinstance(cell, dict) else cell:
            return content
        if not self._outside.names[row]:
            raise FileNotFoundError(self.names[row])
        return self._outside.content(row)
