"""Fitting a selector's file to the rows of a dataset."""

import numpy as np

from coreness.datasets.benchmarks import Benchmark
from coreness.experiments.settings import Config
from coreness.selectors import Selector
from coreness.selectors.from_files import ReadsFile, Rows
from coreness.sources.column_files import LABEL_HEADINGS
from coreness.sources.splits import Data


def selector_on(config: Config, data: Data) -> Selector:
    """The job's selector, ready for the training split. Refuses a file that doesn't fit."""
    selector, train = config.selector, data.train
    if not (isinstance(selector, ReadsFile) and selector.reads_file()):
        return selector
    reordered = isinstance(config.dataset, Benchmark) and data.title
    if reordered and selector.contents.heading_among(LABEL_HEADINGS) is None:
        raise ValueError(
            f"{data.title} is not in the official order, which {selector.file} most likely has. "
            "Use the official files, or add a column named label to show that the order is the same"
        )
    numbers = np.arange(len(train)) if train.rows is None else train.rows
    size = data.input_rows or len(train)
    rows = Rows(numbers, size, train.labels, data.class_names, data.mislabelled)
    return selector.on_rows(rows, config.fraction)
