"""Messages and progress bars on stderr. A log file gets a bar as a line now and then."""

import logging
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

_LOGGED_EVERY = 15


def start_logging(level: int = logging.INFO) -> logging.Logger:
    log = logging.getLogger("coreness")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(level)
    return log


def is_quiet() -> bool:
    """Whether coreness's log was told to leave out progress, as `-q` tells it."""
    return logging.getLogger("coreness").level > logging.INFO


def progress(title: str, total: int, unit: str) -> tqdm:
    from tqdm import tqdm

    if is_quiet():
        return tqdm(total=total, disable=True)
    if sys.stderr.isatty():
        return tqdm(desc=title, total=total, unit=unit, leave=False)
    return tqdm(desc=title, total=total, unit=unit, delay=_LOGGED_EVERY, mininterval=_LOGGED_EVERY)
