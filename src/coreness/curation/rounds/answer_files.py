"""Answers from the files that a user passes: tables, and the exports of Label Studio and CVAT."""

import re
from collections.abc import Sequence
from pathlib import Path

from coreness.curation.rounds import cvat, label_studio
from coreness.curation.rounds.answers import COLUMNS, FILE_NAME, FORMAT, Answer
from coreness.foundation.checks import check_path
from coreness.sources.headings import LABEL_HEADINGS, PATH_HEADINGS, plain
from coreness.sources.table_text import read_headed
from coreness.storage.files import check_format

_EXPORTS = {".json": label_studio.read_export, ".xml": cvat.read_export, ".zip": cvat.read_export}
_YES, _NO = ("yes", "y", "true", "1", "1.0", "x"), ("", "no", "n", "false", "0", "0.0")
_EMPTY = ("na", "n/a", "nan", "null", "none", "-")
_ID = re.compile(r"sha256:[0-9a-f]{16}")


def read_answers(paths: Sequence[Path]) -> list[Answer]:
    """With the open questions among them. A round's folder stands for its answers.csv."""
    found: list[Answer] = []
    exported: dict[int, Path] = {}
    in_tables = 0
    for path in (path / FILE_NAME if path.is_dir() else path for path in paths):
        check_path(path, "there is no file of answers")
        read = _EXPORTS.get(path.suffix.lower(), read_table)
        found += (answers := read(path))
        latest = max((answer.round for answer in answers), default=0)
        if read is read_table:
            in_tables = max(in_tables, latest)
        else:
            exported[latest] = path
    answered = {answer.round for answer in found if not answer.is_open}
    if paths and not answered:
        raise ValueError(
            f"{paths[-1]} holds no answer. The page saves {FILE_NAME} among your downloads: pass "
            "that file, or fill in the label column, or pass an export with annotations"
        )
    # An export holds only the rounds that were imported, and the others would be asked for again.
    latest = max(exported, default=0)
    if missing := sorted(set(range(in_tables or 1, latest)) - answered):
        raise ValueError(
            f"{exported[latest]} is about round {latest}, and no answer of round {missing[0]} was "
            f"given; add --labels with the folder of round {latest}, which has the earlier answers"
        )
    return found


def read_table(path: Path) -> list[Answer]:
    """answers.csv, or any table with a path and a label."""
    content = path.read_bytes()
    if label_studio.MARKER.encode() in content.partition(b"\n")[0]:
        raise ValueError(f"{path} is Label Studio's CSV; export the project in the format JSON")
    table = read_headed(path, content, PATH_HEADINGS, LABEL_HEADINGS)
    if table is None:
        raise ValueError(
            f"{path} needs a header with the columns path and label; other answers are read from "
            "Label Studio's .json and CVAT's .zip or .xml"
        )
    headings = [plain(heading) for heading in table.headings]
    if "confidence" in headings and "predictedlabel" not in headings:
        raise ValueError(
            f"{path} has a column confidence, so its labels look like predictions, which are no "
            "answers. If people gave them, remove that column"
        )
    known = {name: [plain(name)] for name in COLUMNS if "format" in headings}
    known |= {"path": PATH_HEADINGS, "label": LABEL_HEADINGS, "skipped": ["skipped"]}
    places = {
        name: [headings.index(own) for own in spellings if own in headings]
        for name, spellings in known.items()
    }
    answers = []
    for line, cells in zip(table.lines, table.rows, strict=True):
        row = {name: cells[found[0]] for name, found in places.items() if found}
        if row["path"] or row["label"]:
            answers.append(_answer(path, line, row))
    return answers


def _answer(path: Path, line: int, row: dict[str, str]) -> Answer:
    def refuse(column: str, wanted: str) -> ValueError:
        return ValueError(f"{path} line {line}: {column} must be {wanted}; got {row[column]!r}")

    def text(column: str) -> str:
        cell = row.get(column, "").lower()
        return "" if cell in _EMPTY else cell

    def is_set(column: str) -> bool:
        if text(column) not in _YES + _NO:
            raise refuse(column, "yes or empty")
        return text(column) in _YES

    def whole(column: str) -> int:
        digits = re.sub(r"[.,]00?$|[.,'\s](?=\d{3})", "", text(column)) or "0"
        if not digits.isdecimal():
            raise refuse(column, "a whole number")
        return int(digits)

    check_format(path, whole("format") or FORMAT, FORMAT)
    if not row["path"] and not text("id"):
        raise refuse("path", "given")
    if "\n" in row["label"] or "\r" in row["label"]:
        raise refuse("label", "on one line, so a quote may be left open")
    if text("id") and not _ID.fullmatch(text("id")):
        raise refuse("id", "as coreness wrote it, or empty")
    # A program that writes NA in the other empty cells has written it in an empty label too.
    filler = row["label"].lower() in _EMPTY and row["label"] == row.get("confirmed")
    named = Answer.about(row["path"], "" if filler else row["label"])
    return named._replace(
        skipped=not named.label and (named.skipped or is_set("skipped")),
        confirmed=is_set("confirmed"),
        round=whole("round") or named.round,
        drawn_from=whole("drawn_from") or named.drawn_from,
        id=text("id") or named.id,
    )
