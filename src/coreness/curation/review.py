"""Everything that a run has found out, from which its files and its page are made."""

from dataclasses import dataclass
from typing import Any

from coreness.curation.decisions import Decision
from coreness.curation.saved import SavedSelection
from coreness.foundation.arrays import Array
from coreness.sources.samples import Samples
from coreness.storage.cache import Cache
from coreness.structure.hierarchy import Hierarchy


@dataclass(frozen=True)
class Review:
    """A position counts the training samples and then the held-out ones, as `samples.rows` does."""

    title: str
    """The name of the source's folder or file."""
    saved: SavedSelection
    """Its settings have no "selector" after an audit, which keeps every clean training sample."""
    samples: Samples
    """With the labels that the user's decisions give."""
    features: Array
    """By position."""
    neighbours: Array
    """For each position, those of its nearest others, the nearest first."""
    hierarchy: Hierarchy
    """By position, for the training samples."""
    ids: list[str]
    """By row, what a decision knows the sample by after a rename. An unreadable one has ""."""
    kept: Array
    """By row, whether the sample is in the result. Held-out ones are, unless they were dropped."""
    reasons: list[str]
    """By row, a few words on why the sample is or isn't kept."""
    decisions: list[Decision]
    """All that the run was given, under today's names, with those that matched no sample."""
    cache: Cache
    key: dict[str, Any]
    """Identifies the samples, labels and features, as `signals.stored.derived` needs."""
    given: Samples | None = None
    """With the labels as they came, if that differs."""

    @property
    def new_labels(self) -> dict[int, Any]:
        """By row, the labels that decisions changed."""
        pairs = enumerate(
            zip(self.samples.labels, (self.given or self.samples).labels, strict=True)
        )
        return {row: new for row, (new, old) in pairs if new != old}
