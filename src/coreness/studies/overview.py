"""The table that opens docs/results.md: what is run of each paper, and how near it comes."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from coreness.experiments.records import Records
from coreness.reporting.cells import NOT_RUN, OUTDATED, Runs
from coreness.reporting.tables import Table
from coreness.studies.base import STUDIES, Protocols

_PUBLISHED = "../results/published"
"""As a link from docs/."""
_START = "<!-- `make publish` writes this table. -->"
_HEADER = ["Paper", "Item", "Protocol", "Cells run", "Seeds", "Ours − paper", "Mean distance"]
_TABLES = {
    "RK-core": ("rkcore_table1", "rkcore_table2"),
    "GHCIDR": ("ghcidr_table1", "ghcidr_table2", "ghcidr_table3"),
}
_FIGURES = {
    "RK-core": {
        "Figure 1": "rkcore_figure1*",
        "Figure 2": "rkcore_figure2_*",
        "Figure 3": "rkcore_figure3_cifar10_*",
        "Figure 4": "rkcore_figure4_cifar10_*",
    },
    "GHCIDR": {
        "Figure 1": "ghcidr_figure1_*",
        "Figure 3": "ghcidr_figure3_*",
        "Figures 2, 4, 5 and 6": "ghcidr_picks_*",
    },
}


def with_overview(page: str, published: Records, protocols: Protocols) -> str:
    """The page, with a fresh table under its mark."""
    rows = [_HEADER, ["---"] * len(_HEADER)]
    for paper, studies in _TABLES.items():
        own = [row for name in studies for row in _table_rows(name, published, protocols)]
        if paper == "GHCIDR":
            own += map(_reduction_row, STUDIES["ghcidr_reductions"]().tables(published, protocols))
        own += (_figure_row(*figure, published.results) for figure in _FIGURES[paper].items())
        rows += ([paper, *row] for row in own)
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    page, found = re.subn(rf"({re.escape(_START)}\n\n)(\|.*\n)*", lambda m: m[1] + table, page)
    if found != 1:
        raise ValueError(f"docs/results.md must hold the line {_START} once")
    return page


def _table_rows(name: str, published: Records, protocols: Protocols) -> Iterator[list[str]]:
    """At the paper's protocol, and then at each other one that has runs."""
    study, item = STUDIES[name](), f"Table {name[-1]}"
    tables = {t.name.removeprefix(f"{name}_"): t for t in study.tables(published, protocols)}
    if study.protocol not in tables:
        yield [item, f"`{study.protocol}`", NOT_RUN, "-", "-", "-"]
    for protocol in sorted(tables, key=lambda protocol: protocol != study.protocol):
        cells = [runs for runs in tables[protocol].cells if runs.paper != "-"]
        gaps = [own.mean - float(own.paper.split()[0]) for own in cells if own.mean is not None]
        link = _link(item, f"tables/{tables[protocol].name}.md")
        yield [link, f"`{protocol}`", *_summary(cells, gaps)]


def _reduction_row(table: Table) -> list[str]:
    """The reductions are counted the paper's way."""
    rows = zip(table.values, table.cells, strict=True)
    known = [(row, runs) for row, runs in rows if row["paper_reduction"] is not None]
    gaps = [
        row.get("reduction_by_paper_count", row["reduction"]) - row["paper_reduction"]
        for row, _ in known
        if "reduction" in row
    ]
    link = _link("Reductions in Tables 1 to 3", f"tables/{table.name}.md")
    return [link, "no training", *_summary([runs for _, runs in known], gaps)]


def _summary(cells: list[Runs], gaps: list[float]) -> list[str]:
    count = f"{len(gaps)} of {len(cells)}" + OUTDATED * any(runs.outdated for runs in cells)
    if not gaps:
        return [count, "-", "-", "-"]
    seeds = sorted(len(runs.records) for runs in cells if runs)
    return [
        count,
        " to ".join(dict.fromkeys(map(str, seeds[:1] + seeds[-1:]))),
        " to ".join(dict.fromkeys(f"{gap:+.1f}" for gap in (min(gaps), max(gaps)))),
        f"{mean(map(abs, gaps)):.1f}",
    ]


def _figure_row(item: str, pattern: str, folder: Path) -> list[str]:
    if not (path := min((folder / "figures").glob(f"{pattern}.png"), default=None)):
        return [item, "-", "not drawn", "-", "-", "-"]
    return [_link(item, f"figures/{path.name}"), "-", "drawn", "-", "no numbers", "-"]


def _link(text: str, path: str) -> str:
    return f"[{text}]({_PUBLISHED}/{path})"
