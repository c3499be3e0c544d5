"""One table, written as Markdown and LaTeX for readers and as CSV for programs."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from coreness.reporting.cells import Runs
from coreness.storage.spreadsheet import csv_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "†": r"\dag{}",
    "↑": r"$^\uparrow$",
    "↓": r"$^\downarrow$",
    "±": r"$\pm$",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def slug(text: str) -> str:
    """Text as part of a file's name."""
    return re.sub(r"\W+", "-", text.lower()).strip("-")


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _markdown(text: str) -> str:
    return re.sub(r"[\\|<*`\[&]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str
    values: list[dict[str, Any]]
    """The same cells as plain numbers, one per row of the CSV."""
    cells: Sequence[Runs] = ()
    """The runs whose results it shows."""
    figure: Callable[[], Figure] | None = None
    paper_note: str = ""
    """How the paper measured the numbers that are shown beside them."""
    bold: Collection[tuple[int, int]] = ()
    """The row and the column of each cell to set in bold."""
    numeric: bool = False
    """Whether every column but the first holds numbers, which LaTeX then centres."""

    @property
    def notes(self) -> str:
        return f"{self.note} {self.paper_note}"

    def _escaped(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """The header and the rows. `bold` is a template for the % operator."""
        return [
            [
                (bold if (row, column) in self.bold else "%s") % escape(cell)
                for column, cell in enumerate(cells)
            ]
            for row, cells in enumerate([self.header, *self.rows], -1)
        ]

    def markdown(self) -> str:
        cells = self._escaped(_markdown, "**%s**")
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = (
            "| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |" for row in cells
        )
        return "\n".join(
            [f"### {_markdown(self.title)}", "", *lines, "", _markdown(self.notes), ""]
        )

    def latex(self) -> str:
        cells = self._escaped(_latex, r"\textbf{\boldmath %s}")
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        columns = "l" + ("c" if self.numeric else "l") * (len(self.header) - 1)
        label = re.sub(r"[^A-Za-z0-9_-]+", "-", self.name.rpartition("/")[2])
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{_latex(self.title)}. {_latex(self.notes)}}}",
            rf"\label{{tab:{label}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        columns = list(dict.fromkeys(key for row in self.values for key in row))
        return csv_text(columns, ([row.get(key) for key in columns] for row in self.values))

    def texts(self) -> dict[str, str]:
        """By their path in a results folder."""
        texts = {"md": self.markdown(), "csv": self.csv(), "tex": self.latex()}
        return {f"tables/{self.name}.{suffix}": text for suffix, text in texts.items()}
