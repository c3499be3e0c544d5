"""Letting Hydra 1.3 build its parser of arguments, one of whose help texts argparse refuses."""

from argparse import ArgumentParser
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def unchecked_help() -> Generator[None]:
    """Call a `hydra.main` function in this block (facebookresearch/hydra#3121)."""
    ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    try:
        yield
    finally:
        del ArgumentParser._check_help  # type: ignore[attr-defined]  # its base class has the check
