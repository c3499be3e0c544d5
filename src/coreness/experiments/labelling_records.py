"""The records of simulated labelling. They lie in a folder of their own, in the usual format."""

from pathlib import Path

from coreness.datasets import DATASETS
from coreness.experiments.published import PublishedRecords
from coreness.experiments.record import Revisions, Settings
from coreness.experiments.records import Records
from coreness.labelling.simulation.rounds import LABELLING_CODE
from coreness.signals.proxies import proxy_revisions

FOLDER = "labelling"


def labelling_revisions(settings: Settings) -> Revisions:
    own = {"dataset": DATASETS.code_of(settings["dataset"]["name"]), "labelling": LABELLING_CODE}
    return own | proxy_revisions(settings["proxy"])


class LabellingRecords(Records):
    """A run's strategy is its selector, and `selection.details["rounds"]` holds its scores."""

    def __init__(self, results: Path) -> None:
        super().__init__(results / FOLDER)

    def today(self, settings: Settings) -> Revisions:
        return labelling_revisions(settings)


class PublishedLabelling(PublishedRecords):
    def __init__(self, published: Path) -> None:
        super().__init__(published / FOLDER)

    def today(self, settings: Settings) -> Revisions:
        today = labelling_revisions(settings)
        return {part: code and code.partition("+")[0] for part, code in today.items()}


def labelling_beside(records: Records) -> Records:
    """The labelling runs in the same results folder, or in the same published one."""
    published = isinstance(records, PublishedRecords)
    return (PublishedLabelling if published else LabellingRecords)(records.results)
