"""Progress bars on stderr, which a log file gets as a line now and then."""

import sys

from tqdm import tqdm

_LOGGED_EVERY = 15


def progress(title: str, total: int, unit: str) -> tqdm:
    if sys.stderr.isatty():
        return tqdm(desc=title, total=total, unit=unit, leave=False)
    return tqdm(desc=title, total=total, unit=unit, delay=_LOGGED_EVERY, mininterval=_LOGGED_EVERY)
