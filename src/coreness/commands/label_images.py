"""`coreness.label_images`: plan a round of labelling, and write its files and its page."""

import hashlib
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coreness.curation.embeddings import FEATURES, Embeddings
from coreness.curation.intake import File, Intake, absolute
from coreness.curation.options import SUMMARY_LOG
from coreness.curation.output import Output
from coreness.curation.rounds.answer_files import read_answers
from coreness.curation.rounds.answers import FILE_NAME
from coreness.curation.rounds.files import (
    NAMES,
    PAGE,
    PREDICTIONS,
    check_no_answer_is_lost,
    round_files,
)
from coreness.curation.rounds.given import Given
from coreness.curation.rounds.open_pool import open_pool
from coreness.curation.rounds.options import DEFAULT_COUNT, MOST_QUESTIONS, RANDOM_SHARE
from coreness.curation.rounds.planning import Round, plan_round
from coreness.foundation.checks import check_range, check_whole
from coreness.reporting.labelling.page import labelling_page
from coreness.reporting.labelling.sentences import achieved, asked, problems
from coreness.sources.array_files import ARRAY_SUFFIXES
from coreness.sources.description import describe
from coreness.sources.table_text import table_text

log = logging.getLogger(__name__)


def label_images(
    source: Any,
    count: int = DEFAULT_COUNT,
    *,
    out: File | None = None,
    labels: File | Iterable[File] | None = None,
    classes: File | Iterable[str] = (),
    random_share: float = RANDOM_SHARE,
    save_features: bool = False,
    force: bool = False,
    seed: int = 0,
    **inputs: Any,
) -> Round:
    """Choose what to label next. This is `coreness-label`, whose options have the same names.

    Args:
        source: Any source of images or embeddings, with labels for none or some of them.
        count: How many images to ask for. With 0, it only predicts.
        out: The folder for the page, the images and the tables. Unset, nothing is written.
        labels: One or several files of answers.
        classes: Names to offer before any image has them, or a .txt file with one a line.
        random_share: The share of `count` that is drawn at random, to measure the accuracy.
        **inputs: The input options that the commands share, such as `model` and `images`.
    """
    check_whole("count", count, 0)
    check_range("count", count, f"[0, {MOST_QUESTIONS}]")
    check_range("random share", random_share, "[0, 1]")
    check_whole("seed", seed, 0)
    if save_features and out is None:
        raise ValueError("save_features needs out, the folder to write to")
    names = _class_names(classes)
    files = [*map(absolute, [labels] if isinstance(labels, str | os.PathLike) else labels or ())]
    arrays = [file for file in files if file.suffix.lower() in ARRAY_SUFFIXES]
    if len(arrays) > 1:
        raise ValueError("only one file of labels may be an array")
    found = read_answers([file for file in files if file not in arrays])
    intake = Intake.of(source, labels=arrays[0] if arrays else None, needs_labels=False, **inputs)
    output = (
        None
        if out is None
        else Output(absolute(out), None, force, NAMES + [FEATURES] * save_features)
    )
    if output:
        output.check()

    samples = intake.samples()
    for sentence in describe(samples, needs_labels=False):
        logging.getLogger(SUMMARY_LOG).info("%s", sentence)
    if not (samples.readable & ~samples.held_out).any():
        raise ValueError("every image is held out, so there is none to label")
    given = Given.of(found, samples, names)
    if output:
        check_no_answer_is_lost(output.folder, given)
        output.check_against(samples, [*intake.places, *files])
    round = plan_round(open_pool(intake, samples, given), given, count, random_share, seed)

    summary = [*achieved(round), *problems(round)]
    summary += [asked(round, count)] if count else []
    if output:
        log.info("Writing %s", out)
        contents = round_files(round, samples)
        if samples.marks is not None and (round.questions or round.doubts):
            key = hashlib.sha256(os.fsencode(repr([*intake.places, output.folder]))).hexdigest()
            contents[PAGE] = labelling_page(round, samples, intake.title, key, intake.cache)
        if save_features:
            rows = np.flatnonzero(samples.readable)
            contents[FEATURES] = Embeddings.of(
                samples, rows, *intake.features(samples, rows)
            ).to_bytes()
        output.write(contents, samples)
        summary += _next_steps(round, Path(str(out)), PAGE in contents)
    return replace(round, summary=summary)


def _class_names(classes: File | Iterable[str]) -> list[str]:
    if isinstance(classes, os.PathLike) or str(classes).lower().endswith(".txt"):
        path = absolute(str(classes))
        classes = table_text(path, path.read_bytes()).splitlines()
    names = classes.split(",") if isinstance(classes, str) else map(str, classes)
    return [name.strip() for name in names if name.strip()]


def _next_steps(round: Round, out: Path, has_page: bool) -> list[str]:
    steps = [f"The predictions are in {out / PREDICTIONS}."] if round.guess else []
    if has_page:
        steps.append(f"Open {out / PAGE}, label, and pass the {FILE_NAME} it saves to --labels.")
    elif round.questions:
        steps.append(f"Fill in the label column of {out / FILE_NAME}, and pass it to --labels.")
    return steps
