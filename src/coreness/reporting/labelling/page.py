"""label.html, the page on which a person answers a round."""

from pathlib import Path
from typing import Any

import numpy as np

from coreness.curation.rounds.answers import COLUMNS, FILE_NAME, FORMAT, Answer
from coreness.curation.rounds.doubts import Doubt
from coreness.curation.rounds.files import IMAGES, copy_names, likeliest_classes
from coreness.curation.rounds.planning import Round
from coreness.reporting.labelling.sentences import achieved, doubt_sentence
from coreness.reporting.pages.document import page_html
from coreness.reporting.pages.thumbnails import SIDES, side_within, thumbnails
from coreness.sources.image_files import ImageFiles
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache

_PICTURE_BYTES = 40_000_000
_MOST_DOUBTS = 100


def labelling_page(round: Round, samples: Samples, title: str, key: str, cache: Cache) -> str:
    """The doubted answers come first. The browser keeps the page's answers under `key`."""
    assert isinstance(samples.images, ImageFiles)
    doubts = round.doubts[:_MOST_DOUBTS]
    items: list[dict[str, Any]] = [
        {
            "row": _row(round.given.by_row[doubt.row]),
            "doubt": doubt_sentence(doubt),
            "first": _offered_first(doubt),
            "similar": [],
        }
        for doubt in doubts
    ]
    names = copy_names(round, samples)
    for question, name, similar in zip(round.questions, names, round.similar, strict=True):
        places = [len(doubts) + place for place in similar]
        items.append({"row": _row(question), "file": IMAGES + name, "first": [], "similar": places})

    rows = [*(doubt.row for doubt in doubts), *round.indices.tolist()]
    side = side_within(_PICTURE_BYTES, len(rows), max(SIDES))
    pictures = thumbnails(samples.images.take(np.array(rows)), side, cache)
    for item, row, picture in zip(items, rows, pictures, strict=True):
        item |= {"picture": picture, "likeliest": likeliest_classes(round, row)}
    data = {
        "format": FORMAT,
        "key": key,
        "file": FILE_NAME,
        "columns": COLUMNS,
        "round": round.number,
        "classes": round.classes,
        "learnt": sorted({label for label in round.given.labels if label}),
        "earlier": [_row(answer) for answer in round.given.answers],
        "items": items,
        "summary": achieved(round),
    }
    return page_html(Path(__file__).parent, f"{title}: round {round.number}", data)


def _offered_first(doubt: Doubt) -> list[str]:
    """Enter takes the first, and a prediction must not replace an answer out of habit."""
    if doubt.kind == "spelling":
        return [doubt.suggested, *doubt.answered]
    return [name for name in (*doubt.answered, doubt.suggested) if name]


def _row(answer: Answer) -> dict[str, str | int]:
    return dict(zip(COLUMNS, answer.cells(), strict=True))
