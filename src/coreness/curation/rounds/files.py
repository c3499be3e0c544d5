"""The files of a round's folder, apart from its page."""

import base64
import io
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from coreness.curation.exports.contents import Content
from coreness.curation.rounds import cvat, label_studio
from coreness.curation.rounds.answer_files import read_table
from coreness.curation.rounds.answers import FILE_NAME, answers_csv
from coreness.curation.rounds.given import Given
from coreness.curation.rounds.planning import Round
from coreness.foundation.version import VERSION
from coreness.sources.image_files import ImageFiles
from coreness.sources.samples import Samples
from coreness.storage.spreadsheet import csv_text

FORMAT = 1
PAGE, IMAGES = "label.html", "images/"
PREDICTIONS, DOUBTS, SUMMARY = "predictions.csv", "doubts.csv", "round.json"
NAMES = [PAGE, IMAGES, FILE_NAME, PREDICTIONS, DOUBTS, SUMMARY]
NAMES += [label_studio.TASKS, label_studio.CONFIG, cvat.LABELS]

_SHOWN_AS_THEY_ARE = (".jpg", ".jpeg", ".png")
_WHOLE = 1 << 16
_TASK_SIDE, _TASK_PIXELS = 1280, 3e8  # Label Studio refuses a file of over 250 MB


def check_no_answer_is_lost(folder: Path, given: Given) -> None:
    """The answers.csv that a run replaces may be the last copy of the answers in it."""
    if not (path := folder / FILE_NAME).is_file():
        return
    kept = {(key, own.label) for own in given.answers for key in (own.id, own.path) if key}
    kept |= {(key, "") for key, _ in kept}  # a label takes the place of a skip
    answers = [answer for answer in read_table(path) if not answer.is_open]
    if lost := [own for own in answers if (own.id or own.path, own.label) not in kept]:
        raise ValueError(
            f"replacing {path} would lose {len(lost):,} of its answers, such as the one on "
            f"{lost[0].path}; choose another output"
        )


def round_files(round: Round, samples: Samples) -> dict[str, Content]:
    files: dict[str, Content] = {
        FILE_NAME: answers_csv([*round.given.answers, *round.questions]),
        PREDICTIONS: _predictions_csv(round),
        DOUBTS: _doubts_csv(round),
        SUMMARY: _summary_json(round),
    }
    if isinstance(samples.images, ImageFiles) and round.questions:
        names = copy_names(round, samples)
        for row, name in sorted(zip(round.indices.tolist(), names, strict=True)):
            files[IMAGES + name] = partial(_write_image, samples, row)
        files[label_studio.TASKS] = _tasks_json(round, samples.images, names)
        files[label_studio.CONFIG] = label_studio.config_xml()
        files[cvat.LABELS] = cvat.labels_json(round.classes)
    return files


def copy_names(round: Round, samples: Samples) -> list[str]:
    """The name of each question's file under images/."""
    pairs = enumerate(zip(round.questions, round.indices.tolist(), strict=True), 1)
    return [
        question.copy_name(place, len(round.questions)) + (_own_suffix(samples, row) or ".png")
        for place, (question, row) in pairs
    ]


def likeliest_classes(round: Round, row: int) -> list[tuple[str, float]]:
    """For a row of the source, with their chances."""
    if round.guess is None:
        return []
    place = round.pool.searchsorted(row)
    names, chances = round.guess.likeliest[place].tolist(), round.guess.chances[place].tolist()
    return list(zip(names, chances, strict=True))


def _own_suffix(samples: Samples, row: int) -> str:
    """Empty if a browser couldn't show the file as coreness sees it, as with HEIC or 16 bits."""
    suffix = Path(samples.name(row)).suffix.lower()
    plain = samples.listing and samples.marks is not None and not samples.marks["kind"][row]
    return suffix if plain and suffix in _SHOWN_AS_THEY_ARE else ""


def _write_image(samples: Samples, row: int, file: BinaryIO) -> None:
    assert isinstance(samples.images, ImageFiles)
    if samples.listing and _own_suffix(samples, row):
        file.write(samples.listing.store.content(row))
    else:
        samples.images.picture(row, _WHOLE).save(file, "PNG", compress_level=1)


def _tasks_json(round: Round, images: ImageFiles, names: list[str]) -> str:
    side = min(_TASK_SIDE, int((_TASK_PIXELS / len(names)) ** 0.5))
    pictures = images.map(partial(_data_uri, side=side), round.indices, side)
    tasks = []
    for place, row in enumerate(round.indices.tolist()):
        likeliest = [name for name, _ in likeliest_classes(round, row)]
        classes = list(dict.fromkeys([*likeliest, *round.classes]))
        path = round.questions[place].path
        tasks.append(label_studio.task(names[place], path, pictures[place], classes))
    return json.dumps(tasks) + "\n"


def _data_uri(picture: Image.Image, side: int) -> str:
    picture.thumbnail((side, side))
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _predictions_csv(round: Round) -> str:
    """Only the column label is ever read back, and no prediction is in it."""
    rows, guess = round.pool.tolist(), round.guess
    predicted, confidence = np.full((2, len(rows)), None)
    if guess is not None:
        unknown = ~guess.given
        predicted[unknown], confidence[unknown] = guess.labels[unknown], guess.confidence[unknown]
    columns = {
        "path": [round.given.names[row] for row in rows],
        "label": [round.given.labels[row] for row in rows],
        "predicted_label": predicted,
        "confidence": confidence,
    }
    return csv_text(columns, zip(*columns.values(), strict=True))


def _doubts_csv(round: Round) -> str:
    rows = [
        [round.given.names[doubt.row], doubt.kind, answered, doubt.suggested]
        for doubt in round.doubts
        for answered in doubt.answered
    ]
    given = round.given
    rows += [
        [answer.path, "respelt", answer.label, given.respelt[answer.label]]
        for answer in given.answers
        if answer.label in given.respelt
    ]
    rows += [[answer.path, "gone", answer.label, ""] for answer in given.gone]
    return csv_text(["path", "problem", "answered", "suggested"], rows)


def _summary_json(round: Round) -> str:
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "round": round.number,
        "pool": len(round.pool),
        "labelled": int(round.guess.given.sum()) if round.guess else 0,
        "asked": len(round.questions),
        "classes": round.classes,
        "accuracy": round.accuracy and asdict(round.accuracy),
        "progress": round.progress and asdict(round.progress),
    }
    return json.dumps(fields, indent=1) + "\n"
