"""`task=figures`: the figures that need the dataset itself, and not only its records."""

from pathlib import Path

from coreness.experiments.runner import Workspace
from coreness.experiments.settings import Config
from coreness.reporting import plots
from coreness.selectors.homogeneous import ClusterSelector
from coreness.studies.figures.clusters import cluster_figures
from coreness.studies.figures.hierarchy import hierarchy_figures


def draw_figures(config: Config, workspace: Workspace) -> list[Path]:
    """GHCIDR's figures for one of its selectors, unless a class is named; else RK-core's."""
    data = workspace.data(config)
    if config.class_name is not None and config.class_name not in data.class_names:
        names = ", ".join(data.class_names[:20]) + (", ..." if data.class_names[20:] else "")
        raise ValueError(f"there is no class {config.class_name!r}; there are {names}")
    signals = workspace.signals(config)
    if isinstance(config.selector, ClusterSelector) and config.class_name is None:
        figures, with_images = cluster_figures(config, config.selector, data, signals)
    else:
        figures, with_images = hierarchy_figures(config, data, signals)
    folder = config.roots.results / "figures"
    private = folder if config.dataset.redistributable else folder / "local"
    return [
        plots.save(figure, place / f"{name}.{suffix}")
        for place, named in ((folder, figures), (private, with_images))
        for name, figure in named.items()
        for suffix in ("png", "pdf")
    ]
