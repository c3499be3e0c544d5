"""`coreness.select_images`: run the pipeline, and write its files and its page."""

import logging
from typing import Any

from coreness.curation.options import DEFAULT_METHOD, DEFAULT_MODEL, DEFAULT_TOLERANCE, EXPORTS
from coreness.curation.output import Output
from coreness.curation.pipeline import File, Plan, absolute, curate
from coreness.curation.saved import FILE_NAME, SavedSelection
from coreness.curation.tables import REPORT, SELECTION_FILES, selection_tables
from coreness.foundation.checks import check_choice
from coreness.reporting.review_page import report_page

log = logging.getLogger(__name__)


def select_images(
    source: Any,
    keep: str | float | None = None,
    *,
    out: File | None = None,
    labels: File | None = None,
    method: str = DEFAULT_METHOD,
    model: File = DEFAULT_MODEL,
    architecture: str | None = None,
    size: int | None = None,
    verify: bool | str = False,
    tolerance: float = DEFAULT_TOLERANCE,
    export: str | None = None,
    force: bool = False,
    skip_unreadable: bool = False,
    seed: int = 0,
    device: str = "auto",
    **options: Any,
) -> SavedSelection:
    """Pick the images to keep. This is `coreness-select`, whose options have the same names.

    Args:
        source: Class sub-folders, a table of paths and labels, a file of embeddings, or a torch
            Dataset of (image, label).
        keep: "10%", a fraction as a float, a count as an int, or "auto". Unset, it is 10%, or
            the method's own size if it has one.
        out: The folder for the table, the report and any export. Unset, nothing is written.
        verify: True for a linear probe, or the name of a network to train.
        **options: The selector's settings.
    """
    plan = Plan.checked(keep, method, options, verify, tolerance, seed, device)
    check_choice("export", export or "copy", EXPORTS)
    if export and out is None:
        raise ValueError("export needs out, the folder to write to")
    output = None if out is None else Output(absolute(out), export, force, SELECTION_FILES)
    if output:
        output.check()
    result = curate(source, labels, skip_unreadable, model, architecture, size, plan, output)
    if output:
        log.info("Writing %s", out)
        saved, samples = result.saved, result.samples
        files = selection_tables(saved) | {REPORT: report_page(result), FILE_NAME: saved.json()}
        rows = [*saved.indices, *samples.held_out.nonzero()[0]]
        for sentence in output.write(files, samples, rows):
            log.info("%s", sentence)
    return result.saved
