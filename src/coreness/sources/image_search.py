"""From what a table calls its images, such as ids with no extension, to their files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from coreness.sources.common_names import is_image, says_masks, split_and_rest
from coreness.sources.listing import some
from coreness.sources.walking import files_under

_TRIED = 50

Hint = tuple[str, tuple[object, ...]]
"""A row's split, which is empty if unknown, and its labels."""


class ImageFinder:
    """The images under `root`. If `paths` lists them, as for an archive, no folder is read."""

    def __init__(self, root: Path, paths: Iterable[str] | None = None) -> None:
        self.root = root
        self._paths = None if paths is None else set(paths)

    def knows(self, cell: str) -> bool:
        return bool(cell) and bool(self._matches(self.spelled(cell)) or self._is_file(cell))

    def spelled(self, cell: str) -> str:
        r"""A backslash is Windows' separator, unless it is part of the name of a file that exists.

        In selection.csv it may also start a byte that isn't UTF-8, as in `\xe9`.
        """
        if "\\" in cell:
            exact = re.sub(r"\\x([89a-f][0-9a-f])", lambda b: chr(0xDC00 + int(b[1], 16)), cell)
            found = (name for name in (exact, cell) if os.sep == "/" and self._is_file(name))
            cell = next(found, cell.replace("\\", "/"))
        return (
            re.sub(r"(?<![^/])\./|(?<=[^/:]/)/+", "", cell)
            if "./" in cell or "//" in cell
            else cell
        )

    def find(
        self, source: Path, cells: list[str], hints: Sequence[Hint]
    ) -> tuple[list[str], list[str]]:
        """Each cell's path from `root`, and notes. A cell with no file stays as it is."""
        names = [self.spelled(cell) for cell in cells]
        tried = names[:: -(-len(names) // _TRIED)]
        if 2 * sum(map(self._is_file, tried)) >= len(tried):
            return names, []
        # The paths may start with folders of the machine on which the table was written.
        shared = os.path.commonprefix(names)  # noqa: RUF071, as only whole folders are cut off
        for start in (0, *(slash.end() for slash in re.finditer("/", shared))):
            # A bare name that has lost its folder may be that of an image in another folder.
            bare = start and not any("/" in name[start:] for name in tried)
            if any((self._is_file if bare else self._matches)(name[start:]) for name in tried):
                return self._place(source, [name[start:] for name in names], hints)
        if any(map(self._is_file, names)):
            return names, []
        raise ValueError(
            f"none of the images that {source} names is in {self.root} or below it, such as "
            f"{names[0]}. Name their folder with --images, or their column with --path-column"
        )

    def _place(
        self, source: Path, names: list[str], hints: Sequence[Hint]
    ) -> tuple[list[str], list[str]]:
        """Several folders may hold the images, but two that have the same names are rivals."""
        options = [self._options(name, hint) for name, hint in zip(names, hints, strict=True)]
        rows_in: dict[str, set[int]] = {}
        for row, own in enumerate(options):
            for place in own:
                rows_in.setdefault(place, set()).add(row)
        chosen: dict[int, str] = {}
        for place in sorted(rows_in, key=lambda place: (-len(rows_in[place]), place)):
            rows = rows_in[place]
            rival = next((chosen[row] for row in rows if row in chosen), None)
            if rival is None:
                chosen.update(dict.fromkeys(rows, place))
            elif len(rows) == len(rows_in[rival]) and rival.lower() != place.lower():
                raise ValueError(
                    f"the images that {source} names, such as {names[min(rows)]}, are both in "
                    f"{self.root / rival} and in {self.root / place}; choose with --images"
                )
        found = list(names)
        for row, place in chosen.items():
            found[row], *alike = options[row][place]
            if alike:
                raise ValueError(
                    f"{names[row]} in {source} may be {found[row]} or {alike[0]}; "
                    "write the extensions in the table, or move one kind of file away"
                )
        places = [place or "./" for place, _ in Counter(chosen.values()).most_common()]
        return found, [] if places == ["./"] else [f"The images are in {some(places, 3)}."]

    def _options(self, name: str, hint: Hint) -> dict[str, list[str]]:
        """The files that a row may mean, by the folder from which its cell leads to them."""
        options: dict[str, list[str]] = {}
        depth = name.count("/") + 1
        for path in self._matches(name):
            place = path[: len(path.rsplit("/", depth)[0]) + 1] if path.count("/") >= depth else ""
            options.setdefault(place, []).append(path)
        if len(options) > 1:
            split, labels = hint
            for fits in (
                lambda parts: not any(map(says_masks, parts)),
                lambda parts: split and split in [split_and_rest(part)[0] for part in parts],
                lambda parts: any(str(label) in parts for label in labels),
            ):
                options = {p: own for p, own in options.items() if fits(p.split("/"))} or options
        elif options and hint[0] == "train":  # ids often start again from 0 in the test folder
            tests = _test_folders(next(iter(options)))
            if tests and tests.difference(map(str, hint[1])) and self._has_training_folder:
                return {}
        return options

    def _matches(self, name: str) -> list[str]:
        """The images whose path ends with the name, with or without its extension."""
        ending, base = "/" + name, name[name.rfind("/") + 1 :]
        whole = is_image(name)
        candidates = self._by_stem.get(base[: base.rfind(".")] if whole else base, ())
        return [
            p for p in candidates if ("/" + (p if whole else p[: p.rfind(".")])).endswith(ending)
        ]

    def _is_file(self, name: str) -> bool:
        if self._paths is not None:
            return name in self._paths
        path = os.path.join(self.root, name)  # noqa: PTH118
        return os.path.lexists(path) and not os.path.isdir(path)  # noqa: PTH112

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths = files_under(self.root, {}) if self._paths is None else self._paths
        found: dict[str, list[str]] = {}
        for path in sorted(filter(is_image, paths)):
            found.setdefault(path[path.rfind("/") + 1 : path.rfind(".")], []).append(path)
        return found

    @cached_property
    def _has_training_folder(self) -> bool:
        folders = {path[: path.rfind("/") + 1] for own in self._by_stem.values() for path in own}
        return any(split_and_rest(part)[0] == "train" for f in folders for part in f.split("/"))


@lru_cache(1 << 12)
def _test_folders(place: str) -> set[str]:
    return {part for part in place.split("/") if split_and_rest(part)[0] == "test"}
