"""What reading each packed format costs, how fast a bad archive is refused, and writing an output.

The files are random bytes under images' names, since no image is decoded. Each format is read in a
process of its own, whose peak memory is measured from just before the first read.
"""

import gzip
import io
import multiprocessing
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
from timing import Results, seconds

from coreness.curation.output import Output
from coreness.sources.formats import list_format
from coreness.sources.image_files import MARKS
from coreness.sources.listing import Entry, Listing, Reading
from coreness.sources.samples import Samples
from coreness.sources.stores import Files
from coreness.storage.cache import Cache
from coreness.storage.spreadsheet import csv_text

FILES, BYTES, SCATTERED, OUTPUT_ROWS = 10_000, 40_000, 200, 50_000


def contents() -> Iterator[tuple[str, bytes]]:
    rng = np.random.default_rng(0)
    return ((f"class{row // 1000}/{row:05}.jpg", rng.bytes(BYTES)) for row in range(FILES))


def write_sources(folder: Path) -> Iterator[tuple[str, Path]]:
    with zipfile.ZipFile(path := folder / "a.zip", "w") as archive:
        for name, content in contents():
            archive.writestr(name, content)
    yield "zip", path
    with tarfile.open(path := folder / "a.tar", "w") as plain:
        for name, content in contents():
            member = tarfile.TarInfo(name)
            member.size = BYTES
            plain.addfile(member, io.BytesIO(content))
    yield "tar", path
    (folder / "a.tar.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    yield "tar.gz", folder / "a.tar.gz"
    names, images = zip(*contents(), strict=True)
    table = pyarrow.table({"image": images, "label": [name[:6] for name in names]})
    for form, rows in (("Parquet, row groups of 100", 100), ("Parquet, one row group", FILES)):
        pyarrow.parquet.write_table(table, path := folder / "a.parquet", rows)
        yield form, path


def memory_mb(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def read_source(path: Path) -> dict[str, float]:
    cache, before = Cache(path.parent / "cache"), memory_mb("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again
    first, again = (
        seconds(lambda: list_format(path, Reading(), cache), 1, time.process_time) for _ in range(2)
    )
    listing = list_format(path, Reading(), cache)
    assert listing

    def read(rows: list[int]) -> float:
        return seconds(
            lambda: sum(len(listing.store.content(row)) for row in rows), 1, time.process_time
        )

    one_pass, peak = read(list(range(FILES))), memory_mb("VmHWM") - before
    scattered = read(np.random.default_rng(0).permutation(FILES)[:SCATTERED].tolist())
    return {
        "first_listing_s": first,
        "later_listing_s": again,
        "pass_s": one_pass,
        "memory_mb": peak,
        "scattered_ms": 1000 * scattered / SCATTERED,
    }


def refusal(folder: Path) -> float:
    """A gzip file whose one member unpacks to 4 GiB of zeros."""
    member = tarfile.TarInfo("a/zeros.jpg")
    member.size = 1 << 32
    (path := folder / "zeros.tar.gz").write_bytes(
        gzip.compress(member.tobuf()) + gzip.compress(bytes(1 << 24)) * 257
    )
    start = time.process_time()
    try:
        list_format(path, Reading(), Cache(folder / "cache"))
    except ValueError as error:
        assert "times its size" in str(error)
        return time.process_time() - start
    raise AssertionError("the archive was read")


def write_output(folder: Path, results: Results) -> None:
    """The files have the sizes that a selection from that many images has."""
    names = [f"class{row % 100}/{row}.png" for row in range(OUTPUT_ROWS)]
    for name in names:
        (folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "photos" / name).touch()
    source, cache = folder / "photos", Cache(folder / "cache")
    took = seconds(lambda: list_format(source, Reading(), cache), 5, time.process_time)
    results.add(step="finding that a folder has no such format", files=OUTPUT_ROWS, seconds=took)
    labels = [name.partition("/")[0] for name in names]
    listing = Listing("folder", Files(source, names), [Entry(name, ()) for name in names])
    marks = np.zeros(OUTPUT_ROWS, MARKS)
    marks["digest"] = np.arange(OUTPUT_ROWS)
    held_out = np.zeros(OUTPUT_ROWS, bool)
    samples = Samples(marks, labels, held_out, {}, marks, source, names, listing=listing)
    rows = [
        (name, name[:7], int(n % 10 == 0), n, n % 40, n % 9, n % 70, (n % 10 == 0) / (n + 1))
        for n, name in enumerate(names)
    ]
    files = {"selection.csv": "", "selection.json": "x" * 3_000_000, "report.html": "x" * 8_000_000}

    def table() -> None:
        files["selection.csv"] = csv_text("abcdefgh", rows)

    results.add(
        step="making the CSV text", files=OUTPUT_ROWS, seconds=seconds(table, 5, time.process_time)
    )
    checks, writes = [], []
    for _ in range(5):
        output = Output(folder / "out", None, True, files)
        output.check()
        start = time.process_time()
        output.check_against(samples, [source])
        checks.append(time.process_time() - start)
        output.write(files, samples)
        writes.append(time.process_time() - start - checks[-1])
    for step, times in (("checking an earlier output", checks), ("replacing it", writes)):
        results.add(step=step, files=OUTPUT_ROWS, seconds=float(np.median(times)))


def main() -> None:
    results = Results("formats")
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        write_output(folder, results)
        results.add(step="refusing 4 GiB of zeros in gzip", seconds=refusal(folder))
        for form, path in write_sources(folder):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results.add(
                    form=form, files=FILES, bytes=BYTES, **pool.submit(read_source, path).result()
                )


if __name__ == "__main__":
    main()
