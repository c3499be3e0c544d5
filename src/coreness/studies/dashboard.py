"""`task=dashboard`: the papers' tables as a report on Weights & Biases."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from coreness.experiments.records import Records, cell_key
from coreness.experiments.settings import Config
from coreness.experiments.tracking import destination
from coreness.reporting.tables import Table
from coreness.studies.base import STUDIES, PaperTable, Protocols

if TYPE_CHECKING:
    from wandb_workspaces.reports.v2 import Report

_INTRODUCTION = (
    "Each table is made from the records on disk, beside the paper's numbers. The panels under it "
    "follow its runs in this project, grouped over their seeds."
)


def save_dashboard(config: Config, protocols: Protocols) -> str:
    """Returns the report's address."""
    if (destination(config) or {}).get("mode") != "online":
        raise ValueError("task=dashboard writes to W&B's server, so it needs tracking=online")
    records = Records(config.roots.results)
    studies = (study() for study in STUDIES.values() if issubclass(study, PaperTable))
    tables = [t for study in studies for t in study.tables(records, protocols) if any(t.cells)]
    if not tables:
        raise ValueError(f"no run of a paper's table is recorded under {records.results}")
    report = papers_report(tables, config.tracking.project, config.tracking.entity)
    return str(report.save().url)


def papers_report(tables: Iterable[Table], project: str, entity: str | None) -> Report:
    """Without an entity, W&B is asked for the user's own."""
    try:
        import wandb_workspaces.reports.v2 as wr
    except ImportError:
        raise ValueError("task=dashboard needs: pip install 'coreness[dashboard]'") from None
    owner: dict[str, Any] = {"entity": entity} if entity else {}
    report = wr.Report(project, title="coreness: the papers' tables", width="fluid", **owner)
    blocks: list[Any] = [wr.P(_INTRODUCTION)]
    for table in tables:
        cells = sorted({cell_key(runs.records[0].settings) for runs in table.cells if runs})
        runs = wr.Runset(
            report.entity,
            project,
            name=table.name,
            filters=f"SummaryMetric('cell') in {cells!r}",
            groupby=["summary.cell_name"],
        )
        panels: list[Any] = [
            wr.BarPlot(
                title="Last-epoch accuracy (%)",
                metrics=["accuracy"],
                groupby_aggfunc="mean",
                groupby_rangefunc="stddev",
                max_runs_to_show=len(cells),
                max_bars_to_show=len(cells),
                layout=wr.Layout(0, 0, 12, 12),
            ),
            wr.LinePlot(
                title="Accuracy (%) by epoch",
                x="epoch",
                y=["accuracy"],
                max_runs_to_show=len(cells),
                layout=wr.Layout(12, 0, 12, 12),
            ),
        ]
        blocks += [wr.MarkdownBlock(table.markdown()), wr.PanelGrid(runsets=[runs], panels=panels)]
    report.blocks = blocks
    return report
