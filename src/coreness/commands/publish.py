"""`make publish`: add the runs in the results folder to the published set."""

import sys

from hydra import initialize

from coreness.commands.jobs import register
from coreness.experiments.composition import protocols
from coreness.experiments.published import PUBLISHED, PublishedRecords
from coreness.experiments.records import default_results
from coreness.foundation.progress import start_logging
from coreness.storage.files import write_text
from coreness.studies.overview import with_overview
from coreness.studies.publishing import publish, publish_labelling

RESULTS_PAGE = PUBLISHED.parents[1] / "docs" / "results.md"


def main() -> None:
    start_logging()
    results = default_results()
    try:
        register()
        publish_labelling(results, PUBLISHED)
        with initialize("pkg://coreness.conf", version_base="1.3"):
            publish(results, PUBLISHED, protocols())
            page = RESULTS_PAGE.read_text("utf-8")
            write_text(RESULTS_PAGE, with_overview(page, PublishedRecords(), protocols()))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
