"""Find what is wrong with an image set, which images to keep, and which to label.

The names below load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coreness.foundation.version import VERSION as __version__

if TYPE_CHECKING:
    from coreness.audit.label_scores import LabelScores, score_labels
    from coreness.commands.label_images import label_images
    from coreness.commands.select_images import audit_images, select_images
    from coreness.curation.embeddings import Embeddings, embed
    from coreness.curation.rounds.planning import Round
    from coreness.curation.saved import SavedSelection, load_selection
    from coreness.experiments.frames import load_records
    from coreness.labelling.choosing import choose_to_label
    from coreness.labelling.spreading import Guess, spread_labels
    from coreness.selectors import Selection, select
    from coreness.structure.clusters import homogeneous_clusters
    from coreness.structure.hierarchy import Hierarchy, rk_core
    from coreness.structure.peeling import Peeling, peel


__all__ = [
    "Embeddings",
    "Guess",
    "Hierarchy",
    "LabelScores",
    "Peeling",
    "Round",
    "SavedSelection",
    "Selection",
    "__version__",
    "audit_images",
    "choose_to_label",
    "embed",
    "homogeneous_clusters",
    "label_images",
    "load_records",
    "load_selection",
    "peel",
    "rk_core",
    "score_labels",
    "select",
    "select_images",
    "spread_labels",
]

_MODULES = {
    "Embeddings": "curation.embeddings",
    "Guess": "labelling.spreading",
    "Hierarchy": "structure.hierarchy",
    "LabelScores": "audit.label_scores",
    "Peeling": "structure.peeling",
    "Round": "curation.rounds.planning",
    "SavedSelection": "curation.saved",
    "Selection": "selectors",
    "audit_images": "commands.select_images",
    "choose_to_label": "labelling.choosing",
    "embed": "curation.embeddings",
    "homogeneous_clusters": "structure.clusters",
    "label_images": "commands.label_images",
    "load_records": "experiments.frames",
    "load_selection": "curation.saved",
    "peel": "structure.peeling",
    "rk_core": "structure.hierarchy",
    "score_labels": "audit.label_scores",
    "select": "selectors",
    "select_images": "commands.select_images",
    "spread_labels": "labelling.spreading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'coreness' has no attribute {name!r}")
    return getattr(import_module(f"coreness.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
