"""What all figures share, and the plot of accuracy against fraction."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coreness.foundation.arrays import Array
from coreness.reporting.cells import Runs
from coreness.storage.files import atomic_write

DARK, LIGHT, ACCENT = "#14315c", "#a9c6e8", "#d1495b"
MARKERS = "os^vD<>PX*h"

Curves = Mapping[str, Mapping[float, tuple[float, float | None]]]
"""By selector and by fraction, a mean and its spread."""


def plain(text: str) -> str:
    """Text that matplotlib won't read as mathematics."""
    return text.replace("$", r"\$")


def panels(count: int, size: tuple[float, float], per_row: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(count, per_row)
    rows = -(-count // columns)
    figure = Figure((max(7, size[0] * columns), size[1] * rows + 0.6), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def save(figure: Figure, path: Path) -> Path:
    """As PNG or PDF. A PDF is for a paper, whose caption takes the place of the title."""
    with atomic_write(path) as file:
        if path.suffix == ".pdf":
            _write_pdf(figure, file)
        else:
            figure.savefig(
                file, format="png", dpi=110, bbox_inches="tight", metadata={"Software": None}
            )
    return path


def _write_pdf(figure: Figure, file: BinaryIO) -> None:
    title = figure.get_suptitle()
    shown = [text for text in figure.texts if text.get_text() == title]
    metadata = {"Title": title, "CreationDate": None}
    for text in shown:
        text.set(visible=False, in_layout=False)
    with rc_context({"pdf.fonttype": 42}):  # many publishers refuse the default, Type 3 fonts
        figure.savefig(file, format="pdf", dpi=300, bbox_inches="tight", metadata=metadata)
    for text in shown:
        text.set(visible=True, in_layout=True)


def image_rows(rows: list[tuple[str, Array]], title: str) -> Figure:
    """Labelled rows of images, each row bytes of shape (n, height, width, channels)."""
    figure, all_axes = panels(len(rows), (9, 0.8), per_row=1)
    for axes, (label, images) in zip(all_axes, rows, strict=True):
        gap = max(1, images.shape[2] // 16)
        strip = np.hstack(
            list(np.pad(images, ((0, 0), (0, 0), (0, gap), (0, 0)), constant_values=255))
        )
        axes.imshow(strip.squeeze(2) if strip.shape[2] == 1 else strip, "gray", vmin=0, vmax=255)
        axes.set_ylabel(plain(label), rotation=0, ha="right", va="center")
        axes.set(xticks=[], yticks=[], frame_on=False)
    figure.suptitle(plain(title))
    return figure


def draw_curves(axes: Axes, curves: Curves, names: Mapping[str, str] | None = None) -> None:
    """One line per selector, under its name in `names`. Random is black; full data is a rule."""
    names = {"full": "full data", **(names or {})}
    for index, (name, points) in enumerate(curves.items()):
        if not points:
            continue
        fractions = sorted(points)
        means, spreads = zip(*(points[fraction] for fraction in fractions), strict=True)
        if name == "full":
            axes.axhline(means[0], color="grey", linestyle=":", label=plain(names[name]))
            continue
        axes.errorbar(
            [100 * fraction for fraction in fractions],
            means,
            [spread or 0 for spread in spreads],
            label=plain(names.get(name, name)),
            color="black" if name == "random" else f"C{index}",
            marker=MARKERS[index % len(MARKERS)],
            markersize=4,
            linewidth=2 if name == "random" else 1.2,
            capsize=2,
        )
    axes.set(xlabel="training set kept (%)", ylabel="accuracy (%)")
    if axes.get_ylim()[1] > 100:
        axes.set_ylim(top=100)
    axes.grid(alpha=0.3)


def points_of(cells: dict[float, Runs]) -> dict[float, tuple[float, float | None]]:
    return {f: (runs.mean, runs.std) for f, runs in cells.items() if runs.mean is not None}
