"""From a table's headings and cells to each image's path, labels, split and group."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from coreness.sources.common_names import is_image, split_and_rest, split_of, words
from coreness.sources.headings import (
    GROUP_HEADINGS,
    ID_HEADINGS,
    LABEL_HEADINGS,
    PATH_HEADINGS,
    RARER_LABEL_HEADINGS,
    SPLIT_HEADINGS,
    plain,
)
from coreness.sources.image_search import ImageFinder
from coreness.sources.label_cells import Labels, as_text, labels_in, tick, ticked_labels, ticks
from coreness.sources.listing import NONE, Entry, Reading, counted, found_by, some

_TRIED = 20
_SHOWN = 12
_FEW = 3
"""In a table with more rows, a column whose cells all differ is not guessed to hold labels."""


class Rows(NamedTuple):
    entries: list[Entry]
    columns: dict[str, list[Any]]
    """All but the paths and the labels, with the cell of each entry's first row."""
    notes: list[str]
    members: list[list[int]]
    """Each entry's rows of the table."""
    path_place: int | None
    """Which column holds the paths, from 0."""


def read_columns(
    source: Path,
    headings: Sequence[str],
    rows: Sequence[Sequence[Any]],
    reading: Reading,
    names: Sequence[str] | None = None,
    finder: ImageFinder | None = None,
    lines: Sequence[int] | None = None,
    has_header: bool = True,
) -> Rows:
    """One entry for each image, with the labels of all its rows.

    Args:
        source: The table, for messages.
        headings: They are distinct.
        rows: A cell for each heading. It may be text, a number, None or a list of labels.
        reading: The user's choice of columns.
        names: Each row's image, if no column names it.
        finder: It turns the cells of the path column into files. Without it they stay as they are.
        lines: Each row's line in the file, for messages.
        has_header: Without one, the labels are in the column after the paths.
    """
    if not rows:
        raise ValueError(f"{source} has no rows; it needs the columns path and label, with rows")
    table = _Columns(source, dict(zip(headings, zip(*rows, strict=True), strict=True)), lines)
    for role in ("path", "label", "split", "group"):
        table.take_chosen(role, getattr(reading, f"{role}_column"), names is not None)
    path = None if names is not None else table.take_paths(finder)
    table.take_first("label", [] if reading.label_pattern else LABEL_HEADINGS)
    table.take_first("group", [] if reading.group_pattern else GROUP_HEADINGS)
    splits = table.take_splits()
    labels = None if reading.label_pattern else table.take_labels(reading, has_header)
    if names is None:
        names = table.filled(path or "", "path")
        if finder:
            sides = splits or [split_and_rest(source.stem)[0] or ""] * len(rows)
            hints = zip(sides, labels or [()] * len(rows), strict=True)
            names, notes = finder.find(source, names, list(hints))
            table.notes += notes
    if reading.label_pattern:
        found = found_by(reading.label_pattern, list(names), "--label-pattern")
        labels = [(label,) if label else () for label in found]
    elif labels is None and reading.needs_labels:
        labels = table.labels_by_folder(names)
    labels = labels or [()] * len(rows)
    table.check_labels(names, labels, reading.needs_labels)
    if splits is None and "split" not in table.roles:
        splits = table.splits_by_folder(names, labels)
    groups: Sequence[str | None] = [None] * len(rows)
    for heading in table.roles.get("group", []):
        groups = [as_text(cell) or None for cell in table.cells[heading]]
    single = map(Entry, names, labels, splits or ["train"] * len(rows), groups, strict=True)
    entries, members = table.merged(list(single))
    hidden = {*table.roles.get("path", []), *table.roles.get("label", [])}
    columns = {
        heading: [cells[own[0]] for own in members]
        for heading, cells in table.cells.items()
        if heading not in hidden
    }
    place = None if path is None else list(headings).index(path)
    return Rows(entries, columns, table.sentences + table.notes, members, place)


class _Columns:
    """A table's columns, as they are given their roles one by one."""

    def __init__(
        self, source: Path, cells: dict[str, Sequence[Any]], lines: Sequence[int] | None
    ) -> None:
        self.source, self.cells, self._lines = source, cells, lines
        self.count = max(map(len, cells.values()), default=0)
        self.roles: dict[str, list[str]] = {}
        self.notes: list[str] = []

    @property
    def free(self) -> list[str]:
        taken = {heading for own in self.roles.values() for heading in own}
        return [heading for heading in self.cells if heading not in taken]

    @property
    def sentences(self) -> list[str]:
        roles = [role for role in ("path", "label", "split", "group") if self.roles.get(role)]
        used = "; ".join(f"{role}s from {some(self.roles[role])}" for role in roles)
        unused = f"Columns that are not used: {', '.join(self.free)}."
        return [f"Columns: {used}."] * bool(used) + [unused] * bool(self.free)

    def at(self, row: int) -> str:
        return f"{self.source} " + (f"line {self._lines[row]}" if self._lines else f"row {row + 1}")

    def take_chosen(self, role: str, option: str | None, named: bool) -> None:
        if option is None or (role == "path" and named):
            return
        if option == NONE and NONE not in self.cells and role != "path":
            self.roles[role] = []
            return
        several = role == "label" and self._called(option) is None
        chosen = [self._called(name) for name in (option.split(",") if several else [option])]
        if None in chosen:
            raise ValueError(
                f"{self.source} has no column {option} (--{role}-column); "
                f"its columns are {some(self.cells, _SHOWN)}"
            )
        self.roles[role] = list(filter(None, chosen))

    def _called(self, name: str) -> str | None:
        numbered = {str(number): heading for number, heading in enumerate(self.cells, 1)}
        spelled = {plain(heading): heading for heading in reversed(self.cells) if plain(heading)}
        return (
            name if name in self.cells else spelled.get(plain(name)) or numbered.get(name.strip())
        )

    def _free_among(self, known: Sequence[str]) -> list[str]:
        free = [heading for heading in self.free if plain(heading) in known]
        return sorted(free, key=lambda heading: known.index(plain(heading)))

    def take_first(self, role: str, known: Sequence[str]) -> None:
        if role not in self.roles and (found := self._free_among(known)):
            self.roles[role] = found[:1]

    def _tried(self, heading: str) -> list[str]:
        cells = self.cells[heading]
        return [as_text(cell) for cell in cells[:: -(-len(cells) // _TRIED)]]

    def take_paths(self, finder: ImageFinder | None) -> str:
        if "path" not in self.roles:
            known = self._free_among(PATH_HEADINGS)
            files = [own for own in self.free if any(map(is_image, self._tried(own)))]
            ids = self._free_among(ID_HEADINGS)
            found = [own for own in known if own in files][:1] or files or known[:1]
            if not found and finder:
                hits = {own: len(set(filter(finder.knows, self._tried(own)))) for own in self.free}
                best = [own for own in hits if hits[own] == max(hits.values()) > 0]
                texts = [own for own in best if not all(map(str.isdigit, self._tried(own)))]
                found = [own for own in ids if own in best][:1] or texts or best
            if len(found := found or ids[:1]) != 1:
                raise ValueError(
                    f"it is unclear which column of {self.source} names the images: "
                    f"{some(found or self.cells, _SHOWN)}. Choose it with --path-column"
                    + ("" if found else ", and name the images' folder with --images")
                )
            self.roles["path"] = found
        return self.roles["path"][0]

    def filled(self, heading: str, role: str) -> list[str]:
        texts = list(map(as_text, self.cells[heading]))
        if "" in texts:
            raise ValueError(f"{self.at(texts.index(''))} has no {role}")
        return texts

    def take_splits(self) -> list[str] | None:
        if "split" not in self.roles:
            found = self._free_among(["split"])[:1] or list(filter(self._gives_splits, self.free))
            if not found:
                return None
            self.roles["split"] = found
        readings = [self._splits_in(heading) for heading in self.roles["split"]]
        if len(readings) < 2:
            return readings[0] if readings else None
        if any(ticks(self.cells[own]) is None for own in self.roles["split"]):
            held = {tuple(split == "train" for split in own) for own in readings}
            if len(held) > 1:
                raise ValueError(
                    f"the columns {some(self.roles['split'])} of {self.source} give different "
                    "splits; choose one with --split-column"
                )
        order = ("train", "val", "test")  # a row may be ticked in is_valid or in is_test
        return [max(own, key=order.index) for own in zip(*readings, strict=True)]

    def _gives_splits(self, heading: str) -> bool:
        if _flagged(heading) and ticks(self.cells[heading]) is not None:
            # Among one-hot columns, "train" is a class.
            return (
                "label" in self.roles
                or words(heading)[0] in ("is", "in", "for", "use", "used")
                or not any(ticks(self.cells[own]) for own in self.free if not _flagged(own))
            )
        known = plain(heading) in SPLIT_HEADINGS or "split" in words(heading)
        if not known and not any(map(_split_named, self._tried(heading))):
            return False
        values = set(map(as_text, self.cells[heading])) - {""}
        splits = set(map(_split_named, values))
        coded = len(values) in (2, 3) and all(map(str.isdigit, values))  # and so refused later
        if known:
            return coded or bool(splits - {None})
        # Other values beside train and test are refused later, since they may be for either.
        return splits == {"train"} or ("train" in splits and bool(splits & {"val", "test"}))

    def _splits_in(self, heading: str) -> list[str]:
        if (ticked := ticks(self.cells[heading])) is not None and (split := _flagged(heading)):
            otherwise = "val" if split == "train" else "train"
            return [split if yes else otherwise for yes in ticked]
        texts = self.filled(heading, "split")
        meaning = {text: _split_named(text) or split_and_rest(text)[0] for text in set(texts)}
        splits = [meaning[text] or "" for text in texts]
        if "" in splits:
            row = splits.index("")
            raise ValueError(
                f"{self.at(row)}: {heading} must be train, val or test; got {texts[row]!r}. "
                "Write those names in it, or name another column or none with --split-column"
            )
        return splits

    def take_labels(self, reading: Reading, has_header: bool) -> list[Labels] | None:
        if "label" not in self.roles:
            self.roles["label"] = self._likely_labels(reading.needs_labels, has_header)
        chosen = self.roles["label"]
        if len(chosen) < 2:
            separator = reading.label_separator
            return (
                labels_in(chosen[0], self.cells[chosen[0]], separator, self.notes)
                if chosen
                else None
            )
        ticked = {heading: own for heading in chosen if (own := ticks(self.cells[heading]))}
        if others := [heading for heading in chosen if heading not in ticked]:
            raise ValueError(
                f"several label columns must each hold only 0 and 1, and {others[0]} of "
                f"{self.source} doesn't; name one column with --label-column"
                + self._stray_cell(others)
            )
        return ticked_labels(ticked)

    def _likely_labels(self, needed: bool, has_header: bool) -> list[str]:
        """Without a telling heading, a column is taken only if there must be labels."""
        if not has_header:
            after = list(self.cells)[list(self.cells).index(self.roles["path"][0]) :]
            free = [own for own in (*after, *self.free) if own in self.free]
            return [own for own in free if len(set(self.cells[own])) < max(_TRIED, self.count)][:1]
        if len(rarer := self._free_among(RARER_LABEL_HEADINGS)) == 1:
            return rarer
        free = [own for own in self.free if not self._numbers_the_rows(own)]
        free = [own for own in free if any(map(as_text, self.cells[own]))]
        ticked = {heading: own for heading in free if (own := ticks(self.cells[heading]))}
        one_each = all(sum(row) == 1 for row in zip(*ticked.values(), strict=True))
        if len(ticked) > 1 and (one_each or len(ticked) == len(free)):
            return list(ticked)
        if needed and len(free) > 1:
            raise ValueError(
                f"it is unclear which column of {self.source} holds the labels: "
                f"{some(rarer or free, _SHOWN)}. Choose it with --label-column, or name several "
                "one-hot columns with commas between them"
                + self._stray_cell(free if ticked else [])
            )
        return free if needed else []

    def _stray_cell(self, headings: list[str]) -> str:
        """The first cell that spoils a column of mostly 0 and 1, as the end of a message."""
        for heading in headings:
            texts = list(map(as_text, self.cells[heading]))
            stray = [row for row, text in enumerate(texts) if tick(text) is None]
            if stray and 2 * len(stray) < sum(map(bool, texts)):
                return f". {self.at(stray[0])} has {texts[stray[0]]!r} under {heading}, not 0 or 1"
        return ""

    def _numbers_the_rows(self, heading: str) -> bool:
        """As pandas' index and an id do."""
        unnamed = words(heading) in (("column",), ("unnamed",), ("index",))
        distinct = len(set(map(as_text, self.cells[heading]))) == self.count
        return distinct and (unnamed or plain(heading) in ID_HEADINGS or self.count > _FEW)

    def labels_by_folder(self, names: Sequence[str]) -> list[Labels] | None:
        folders = [name.rpartition("/")[0].rpartition("/")[2] for name in names]
        distinct = set(folders)
        if len(distinct) < 2 or "" in distinct or all(split_and_rest(own)[0] for own in distinct):
            return None
        self.notes.append(f"The labels are the images' folders, as in {names[0]}.")
        return [(folder,) for folder in folders]

    def splits_by_folder(self, names: Sequence[str], labels: list[Labels]) -> list[str] | None:
        """With no split column, paths under train/ and val/ still say which rows are held out."""
        classes = {label for own in set(labels) for label in own}
        folders = [name.rpartition("/")[0] for name in names]
        parts = {folder: folder.split("/") for folder in set(folders)}
        for level in zip(*parts.values(), strict=False):
            distinct = set(level)
            found = {name: split_and_rest(name) for name in distinct}
            splits = {split for split, _ in found.values()}
            alike = len({rest for _, rest in found.values()}) == 1
            if alike and None not in splits and splits > {"train"} and not distinct <= classes:
                self.notes.append(f"The splits are the paths' folders: {some(sorted(distinct))}.")
                meaning = {f: found[name][0] or "" for f, name in zip(parts, level, strict=True)}
                return [meaning[folder] for folder in folders]
        return None

    def check_labels(self, names: Sequence[str], labels: list[Labels], needed: bool) -> None:
        distinct = {label for own in set(labels) for label in own}
        if needed and not distinct:
            raise ValueError(
                f"{self.source} gives no image a label; its columns are "
                f"{some(self.cells, _SHOWN)}. Name the labels' column with --label-column"
            )
        for label in distinct:
            if isinstance(label, str) and ("\n" in label or "\r" in label):
                row = next(row for row, own in enumerate(labels) if label in own)
                if label not in names[row]:  # a class folder may really have such a name
                    raise ValueError(
                        f"{self.at(row)}: the label spans lines; is a quote left open?"
                    )

    def merged(self, rows: list[Entry]) -> tuple[list[Entry], list[list[int]]]:
        """An image that is both for training and held out stays two entries, and so is a leak."""
        members: dict[tuple[str, bool], list[int]] = {}
        for row, entry in enumerate(rows):
            members.setdefault((entry.name, entry.split == "train"), []).append(row)
        if len(members) == len(rows):
            return rows, list(members.values())
        entries = []
        for own in members.values():
            groups = {rows[row].group for row in own} - {None}
            if len(groups) > 1:
                raise ValueError(
                    f"{self.at(own[-1])}: {rows[own[0]].name} is in several groups; give it one, "
                    "or pass --group-column none"
                )
            labels = tuple(dict.fromkeys(label for row in own for label in rows[row].labels))
            entries.append(rows[own[0]]._replace(labels=labels, group=next(iter(groups), None)))
        repeated = counted(sum(len(own) > 1 for own in members.values()), "image")
        self.notes.append(
            f"Several rows count as one sample with all their labels, for {repeated}."
        )
        return entries, list(members.values())


def _flagged(heading: str) -> str | None:
    """The split that a tick under a heading such as is_valid means."""
    split, rest = split_and_rest(heading)
    return split if set(rest) <= {"is", "in", "for", "use", "used"} else None


def _split_named(cell: str) -> str | None:
    """Kaggle's solutions call the two parts of the test set Public and Private."""
    return "test" if cell.lower() in ("public", "private") else split_of(cell)
