"""answers.csv: one row for each answer so far, and a row with no label for each open question."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from coreness.storage.spreadsheet import csv_text

FORMAT = 1
FILE_NAME = "answers.csv"
COLUMNS = ("path", "label", "skipped", "confirmed", "round", "drawn_from", "id", "format")
SKIP = "(skip)"
"""The label that skips an image, for tools that have no other way to."""

_COPY_NAME = re.compile(r"round(\d+)-\d+-([0-9a-f]{16})(?:-of(\d+))?(?:\.\w+)?$")


class Answer(NamedTuple):
    path: str
    label: str = ""
    skipped: bool = False
    confirmed: bool = False
    """Whether a person has looked at it again. It is then trusted, and never pointed out."""
    round: int = 0
    """0 if no round asked for it."""
    drawn_from: int = 0
    """If the image was drawn at random, the number of images in the pool then. Otherwise 0."""
    id: str = ""
    """Names the image by its content, so that the answer survives a rename."""

    @property
    def is_open(self) -> bool:
        return not self.label and not self.skipped

    def cells(self) -> list[str | int]:
        """In the order of `COLUMNS`."""
        return [*("yes" if field is True else field or "" for field in self), FORMAT]

    def copy_name(self, place: int, places: int) -> str:
        """For the image's copy, less its suffix. An export may know nothing else of the image."""
        drawn = f"-of{self.drawn_from}" if self.drawn_from else ""
        digest = self.id.removeprefix("sha256:")
        return f"round{self.round}-{place:0{len(str(places))}}-{digest}{drawn}"

    @classmethod
    def about(cls, path: str, label: str = "") -> Answer:
        """An answer on a file, with whatever its name says if it is a `copy_name`."""
        label = " ".join(label.split())
        answer = cls(path, skipped=True) if label.lower() == SKIP else cls(path, label)
        if found := _COPY_NAME.search(path):
            number, digest, drawn = found.groups(0)
            return answer._replace(round=int(number), drawn_from=int(drawn), id=f"sha256:{digest}")
        return answer


def answers_csv(answers: Iterable[Answer]) -> str:
    return csv_text(COLUMNS, [answer.cells() for answer in answers])
