"""Reading in any order from compressed streams, which can only be unpacked forwards."""

import bz2
import lzma
import threading
import zlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

LEAST_MEMORY, MOST_MEMORY = 32 << 20, 512 << 20
BLOCK = 1 << 18

_OPEN_STREAMS = 4
_RESTARTS = 2048
"""The most places from which a set of gzip files can be unpacked. Each takes about 60 KB."""
_CHUNK = 1 << 14
_GZIP = 16 + zlib.MAX_WBITS


class Blocks[Block](ABC):
    """The numbered blocks of several streams, of which the latest stay in memory.

    Reads in ascending order unpack each block once. More blocks are kept only after a read has
    had to go a long way back. Several threads may read at once.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: OrderedDict[tuple[Any, int], Block] = OrderedDict()
        self._open: OrderedDict[tuple[Any, int], Iterator[Block]] = OrderedDict()
        """Streams that are partly read, each with the number of its next block."""
        self._bytes, self._memory = 0, LEAST_MEMORY

    @abstractmethod
    def _blocks_from(self, stream: Any, start: int) -> Iterator[Block]: ...

    @abstractmethod
    def _size(self, block: Block) -> int: ...

    def _start_for(self, stream: Any, number: int) -> int:
        """The last block up to that one from which the stream can be read."""
        return 0

    def get(self, stream: Any, number: int) -> Block | None:
        """The block, or None past the stream's end."""
        with self._lock:
            if (stream, number) in self._held:
                self._held.move_to_end((stream, number))
                return self._held[stream, number]
            start = self._start_for(stream, number)
            places = [at for own, at in self._open if own == stream]
            ahead = [at for at in places if start <= at <= number]
            start = max(ahead, default=start)
            blocks = self._open.pop((stream, start)) if ahead else self._blocks_from(stream, start)
            passed, went_back = 0, not ahead and any(at > number for at in places)
            for at, block in enumerate(blocks, start):
                passed += self._size(block)
                if went_back:
                    self._memory = min(max(self._memory, 2 * passed), MOST_MEMORY)
                self._hold((stream, at), block)
                if at == number:
                    self._open[stream, at + 1] = blocks
                    if len(self._open) > _OPEN_STREAMS:
                        self._open.popitem(last=False)
                    return block
            return None

    def _hold(self, key: tuple[Any, int], block: Block) -> None:
        if key not in self._held:
            self._held[key] = block
            self._bytes += self._size(block)
        self._held.move_to_end(key)
        while self._bytes > self._memory and len(self._held) > 2:
            self._bytes -= self._size(self._held.popitem(last=False)[1])


class _Restart(NamedTuple):
    block: int
    offset: int
    """In the compressed file."""
    state: Any


class CompressedFiles(Blocks[bytes]):
    """What gzip, bzip2 and xz files hold. Only gzip can be taken up again from the middle."""

    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__()
        self._files = files
        self._spacing = max(BLOCK, sum(file.stat().st_size for file in files) // _RESTARTS)
        self._restarts: dict[int, list[_Restart]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompressedFiles, (self._files,)

    def read(self, file: int, offset: int, size: int) -> bytes:
        """Fewer bytes come back only at the end of the file."""
        parts = []
        for number in range(offset // BLOCK, -(-(offset + size) // BLOCK)):
            try:
                block = self.get(file, number)
            except (EOFError, zlib.error, lzma.LZMAError) as error:
                raise OSError(f"its compressed data is damaged or cut short ({error})") from None
            if block is None:
                break
            start = number * BLOCK
            parts.append(block[max(offset - start, 0) : offset + size - start])
        return b"".join(parts)

    def _size(self, block: bytes) -> int:
        return len(block)

    def _start_for(self, stream: int, number: int) -> int:
        return self._restart(stream, number).block

    def _restart(self, stream: int, number: int) -> _Restart:
        known = self._restarts.get(stream, [])
        before = bisect_right(known, number, key=lambda restart: restart.block)
        return known[before - 1] if before else _Restart(0, 0, zlib.decompressobj(_GZIP))

    def _blocks_from(self, stream: int, start: int) -> Iterator[bytes]:
        path = self._files[stream]
        if (kind := compression_of(path)) == "gz":
            yield from self._gzip_blocks(stream, self._restart(stream, start))
            return
        with (bz2.open if kind == "bz2" else lzma.open)(path) as file:
            while block := file.read(BLOCK):
                yield block

    def _gzip_blocks(self, stream: int, restart: _Restart) -> Iterator[bytes]:
        """Python's gzip module keeps its state to itself, and starts again for each step back."""
        known = self._restarts.setdefault(stream, [])
        number, state, pending, block = restart.block, restart.state.copy(), b"", b""
        with self._files[stream].open("rb") as file:
            file.seek(restart.offset)
            while True:
                pending = pending or file.read(_CHUNK)
                if state.eof:  # pigz and bgzip join several streams, and tape drives add zeros
                    if not pending:
                        break
                    if not (pending := pending.lstrip(b"\0")):
                        continue
                    state = zlib.decompressobj(_GZIP)
                more = state.decompress(pending, BLOCK - len(block))
                if not (more or pending or state.eof):
                    raise EOFError("the file ends too soon")
                block += more
                pending = state.unused_data if state.eof else state.unconsumed_tail
                if len(block) == BLOCK:
                    number, offset = number + 1, file.tell() - len(pending)
                    if offset >= (known[-1].offset if known else 0) + self._spacing:
                        known.append(_Restart(number, offset, state.copy()))
                    yield block
                    block = b""
        if block:
            yield block


def compression_of(path: Path) -> str:
    """As tarfile calls it, or empty. A browser may unpack a download and keep its name."""
    with path.open("rb") as file:
        start = file.read(10)
    if start[:3] == b"BZh" and start[4:] == b"1AY&SY":
        return "bz2"
    return "gz" if start[:2] == b"\x1f\x8b" else "xz" if start[:6] == b"\xfd7zXZ\0" else ""
