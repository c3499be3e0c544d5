"""The names that kept images and their classes get in an export."""

import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath

from coreness.sources.pixels import LOADER_SUFFIXES

_UNSAFE = re.compile(r'^\.|[/\\:*?"<>|\0-\x1f]|[. ]$' if os.name == "nt" else r"^\.|[/\0]")
_LONGEST = 240  # bytes, which leaves room for a number and a suffix
_SHOWN = 10


class ExportNames:
    """Distinct paths that stay inside the export, whatever the input's names hold.

    A class keeps its name wherever the file system allows, as ImageFolder numbers classes by name.
    """

    def __init__(
        self, classes: list[str], others: list[str], reserved: Iterable[str], place: Path
    ) -> None:
        """`classes` get their names before the `others`, which no training image has.

        `place` is a folder that exists on the export's file system.
        """
        self._place = place
        self._taken: set[str] = set()
        self._taken_in_any_case: set[str] = set()
        for name in reserved:
            self._take(name)
        unchanged_first = sorted(classes, key=lambda label: safe_name(label) != label) + others
        self.folders = {label: self.unique(safe_name(label), "") for label in unchanged_first}

    def of(self, top: str, label: str | None, below: Iterable[str], source: PurePath) -> str:
        """A new path for an image. ImageFolder reads only files whose suffix it knows."""
        known = source.suffix.lower() in LOADER_SUFFIXES
        stem, suffix = (source.stem, source.suffix) if known else (source.name, ".jpg")
        parts = top, "" if label is None else self.folders[label], *map(safe_name, (*below, stem))
        return self.unique("/".join(filter(None, parts)), suffix)

    def warnings(self) -> list[str]:
        """Which classes are renamed, and which would merge on another file system."""
        found = []
        if renamed := [f"{a!r} as {b!r}" for a, b in self.folders.items() if a != b]:
            found.append(
                "These classes can't have a folder of their own name here, so ImageFolder may "
                f"number them differently. They are exported {_listed(renamed)}"
            )
        alike: dict[str, list[str]] = {}
        for name in self.folders.values():
            alike.setdefault(name.casefold(), []).append(repr(name))
        if merging := [" and ".join(names) for names in alike.values() if names[1:]]:
            found.append(
                f"These classes differ only in case: {_listed(merging)}. Each has its own folder, "
                "but a copy of the export on macOS or Windows may merge them"
            )
        return found

    @cached_property
    def _ignores_case(self) -> bool:
        with tempfile.NamedTemporaryFile(prefix=".coreness-case-", dir=self._place) as file:
            return (self._place / Path(file.name).name.upper()).exists()

    def _take(self, name: str) -> bool:
        """Claim the name if it is free. macOS takes both encodings of an accent for one name."""
        key = unicodedata.normalize("NFC", name)
        if key in self._taken or (key.casefold() in self._taken_in_any_case and self._ignores_case):
            return False
        self._taken.add(key)
        self._taken_in_any_case.add(key.casefold())
        return True

    def unique(self, stem: str, suffix: str) -> str:
        name, number = stem + suffix, len(self._taken)
        while not self._take(name):
            name, number = f"{stem}-{number}{suffix}", number + 1
        return name


def safe_name(name: str) -> str:
    """One visible part of a path, whatever a table's cell holds."""
    safe = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)[:_LONGEST]
    while len(os.fsencode(safe)) > _LONGEST:
        safe = safe[:-1]
    return safe or "_"


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _SHOWN:,} more" if items[_SHOWN:] else ""
    return ", ".join(items[:_SHOWN]) + more
