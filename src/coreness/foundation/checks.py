"""Checks on single settings, worded alike wherever a setting comes from."""

import re
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def check_range(name: str, value: object, interval: str) -> None:
    """Require a number in an interval written as in mathematics, such as "(0, 1]"."""
    low, high = map(float, interval[1:-1].split(","))
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number > low or (number == low and interval[0] == "[")
        below = number < high or (number == high and interval[-1] == "]")
        if above and below:
            return
    raise ValueError(f"{name} must be a number in {interval}; got {value!r}")


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}")


def check_reachable(path: Path) -> None:
    """Raise the OSError of a path that can't be reached, which pathlib would call absent."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()


def check_path(path: Path, absence: str, *, or_folder: bool = False) -> None:
    """Require a file."""
    check_reachable(path)
    if not (path.exists() if or_folder else path.is_file()):
        raise ValueError(f"{absence} {path}")


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise ValueError(f"device must be auto, cpu, cuda, cuda:N or mps; got {name!r}")
