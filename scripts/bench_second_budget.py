"""The time and memory of coreness-select on a folder whose features are cached already.

The first run fills the user's cache, and takes as long as embedding does if it is empty.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import Results

import coreness


def run(folder: Path, keep: str, out: str) -> tuple[float, float]:
    """The seconds from start to exit, and the peak of memory in MB."""
    program = Path(sys.executable).with_name("coreness-select")
    start = time.perf_counter()
    process = subprocess.Popen(
        [program, folder, "--keep", keep, "--out", out, "--force"], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"coreness-select failed on {folder}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    results = Results("second_budget")
    for folder in parser.parse_args().folders:
        with tempfile.TemporaryDirectory() as out:
            run(folder, "10%", out)
            runs = sorted(run(folder, keep, out) for keep in ("5%", "15%", "20%", "25%", "30%"))
            results.add(
                images=coreness.load_selection(out).settings["candidates"],
                seconds=runs[len(runs) // 2][0],
                slowest=runs[-1][0],
                megabytes=max(memory for _, memory in runs),
            )


if __name__ == "__main__":
    main()
