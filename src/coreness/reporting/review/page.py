"""The data that the report's script draws from. It knows a sample by its row in the source."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from coreness.curation import decisions
from coreness.curation.options import FINDINGS
from coreness.curation.results import AlikeClasses, Finding, Leak
from coreness.curation.review import Review
from coreness.foundation.arrays import Array, group_members
from coreness.reporting.pages.document import page_html
from coreness.reporting.review.columns import columns_of, texts
from coreness.reporting.review.originals import originals_of
from coreness.reporting.review.pictures import embedded_pictures
from coreness.reporting.sentences import budget_sentences, trained_on, verdict
from coreness.storage.keys import digest

_TYPICAL = 3


def report_page(review: Review, folder: Path | None = None) -> str:
    """The page. If it is told the `folder` that it will lie in, it links to the images' files."""
    saved, columns = review.saved, columns_of(review)
    numbers = {name: number for number, name in enumerate(review.samples.data.class_names)}
    found = {kind: getattr(saved.problems, kind) for kind in FINDINGS}
    findings = {kind: [_finding(own, numbers) for own in all] for kind, all in found.items()}
    flagged = [[own["rows"] for own in all] for all in findings.values()]
    ranked = _from_the_core(review, {row for all in flagged for rows in all for row in rows})
    typical = [rows[:_TYPICAL].tolist() for rows in ranked]
    originals = originals_of(review.samples, folder)
    search = saved.budget_search
    earlier = [texts(own) for own in review.decisions]
    [title] = texts([review.title])
    content = {
        "title": title,
        "date": f"{datetime.now():%Y-%m-%d %H:%M}",
        "audit": not saved.settings.get("selector"),
        "verdict": texts(verdict(saved)),
        "about": texts(_about(saved.settings)),
        "search": search and asdict(search) | {"sentences": budget_sentences(search)},
        "recalls": _recalls(review, numbers),
        "kinds": {k: FINDINGS[k] for k in FINDINGS if k in saved.settings["checked"] or found[k]},
        "findings": findings,
        "typical": typical,
        "samples": vars(columns),
        "originals": originals and originals.for_page(),
        "pictures": embedded_pictures(review, flagged, typical, ranked, originals),
        "decisions": {
            "file": decisions.FILE_NAME,
            "format": decisions.FORMAT,
            "header": decisions.Decision._fields,
            "earlier": earlier,
            # The browser keeps decisions by row, so only the same rows may share them.
            "key": digest([review.ids, columns.names, columns.classes, columns.label, earlier]),
        },
    }
    return page_html(Path(__file__).parent, f"{title} · coreness", content)


def _finding(finding: Finding | AlikeClasses, numbers: dict[str, int]) -> dict[str, Any]:
    """Its own fields, with `rows` for its samples and numbers for its classes."""
    fields = vars(finding).copy()
    if isinstance(finding, AlikeClasses):
        return fields | {"rows": [], "classes": [numbers[name] for name in finding.classes]}
    samples = fields.pop("samples") + (fields.pop("held_out") if isinstance(finding, Leak) else [])
    if "suggested" in fields:
        fields["suggested"] = numbers[fields["suggested"]]
    return fields | {"rows": [sample.row for sample in samples]}


def _from_the_core(review: Review, flagged: set[int]) -> list[Array]:
    """Each class's training rows, the most typical first and those with a finding last."""
    train = review.samples.data.train
    assert train.rows is not None
    order = np.lexsort((review.hierarchy.rank, np.isin(train.rows, list(flagged))))
    return [train.rows[order[np.sort(own)]] for own in group_members(train.labels[order])]


def _recalls(review: Review, numbers: dict[str, int]) -> dict[str, Any] | None:
    if not (evidence := review.saved.evidence) or not evidence.classes:
        return None
    return {
        "trainedOn": [trained_on(review.saved)[name] for name in evidence.accuracy],
        "classes": [
            [numbers[own.name], own.scored, [own.recall[n] for n in evidence.accuracy]]
            for own in evidence.classes
        ],
    }


def _about(settings: dict[str, Any]) -> list[str]:
    network = settings["network"]
    # A model may be a file, whose folder is nobody else's business.
    features = Path(network["model"]).name if network else "the given embeddings"
    method = f" Method: {settings['selector']['name']}." if settings["selector"] else ""
    return [
        *settings["understood"],
        f"Features: {features}.{method} coreness {settings['version']}.",
    ]
