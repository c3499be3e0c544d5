"""keep="auto": the smallest share of a set that is shown to train about as well as all of it.

A share is measured by cross-validation. In each fold, a probe trained on that share of the pool is
compared with a probe trained on the whole pool. The share, and not the count, is then applied to
the whole set, because the same share of more samples tends to lose less.
"""

import logging

import numpy as np

from coreness.curation.evidence import Trial
from coreness.curation.results import Search
from coreness.foundation.arrays import Array
from coreness.selectors import Selector

log = logging.getLogger(__name__)

_ERRORS = 1.645  # the margin, in standard errors: a one-sided 95% bound
_RESOLUTION = 1.1


def smallest_budget(trial: Trial, selector: Selector, tolerance: float) -> Search:
    """Halve the budget while its loss plus a margin is within `tolerance` points, then bisect.

    Only the trial's pool is used, and counts are of the whole training set.
    """
    folds, size = trial.folds(), len(trial.data.train)
    everything = [fold.as_given.right(fold.everything, fold.seed) for fold in folds]
    full = 100 * float(np.concatenate(everything).mean())
    tried: dict[int, tuple[float, float]] = {}

    def holds(count: int) -> bool:
        subsets = (f.select(selector, f.count_for(count / size), f.seed) for f in folds)
        gaps = [
            100.0 * right - 100.0 * fold.right(subset, fold.seed)
            for fold, subset, right in zip(folds, subsets, everything, strict=True)
        ]
        by_group = [fold.by_group(own) for fold, own in zip(folds, gaps, strict=True)]
        loss, margin = tried[count] = float(np.concatenate(gaps).mean()), _margin(by_group)
        log.info("  %s samples lose %.1f points, give or take %.1f", f"{count:,}", loss, margin)
        return loss + margin <= tolerance

    # With less than this, a fold would have to keep a larger share to give each class a sample.
    least = -(-len(trial.data.class_names) * size // min(len(fold.pool) for fold in folds))
    failed, held = least - 1, size
    while held > max(failed + 1, _RESOLUTION * failed):
        count = max(least, held // 2) if failed < least else round((failed * held) ** 0.5)
        count = max(count, failed + 1)
        failed, held = (failed, count) if holds(count) else (count, held)

    too_small = held == size and not tried
    if failed in tried:
        loss, margin = tried[failed]
        too_small = loss - margin <= tolerance and (held == size or margin > tolerance)
    counts = sorted(tried)
    return Search(
        count=held if held < size else None,
        tolerance=tolerance,
        full=full,
        curve=[(count, full - tried[count][0]) for count in counts],
        margins=[tried[count][1] for count in counts],
        too_small=too_small,
    )


def _margin(gaps: list[Array]) -> float:
    """How far the final subset's loss may exceed the mean of these, one per fold and group.

    The mean depends on which samples were scored. The final subset is also one more selection,
    and selections differ by as much as the folds do beyond what their samples explain.
    """
    scored = sum(map(len, gaps))
    sampling = np.concatenate(gaps).var(ddof=1) / scored
    selecting = max(0.0, np.var([own.mean() for own in gaps], ddof=1) - len(gaps) * sampling)
    # Samples that all agree don't prove that others would. This term is as in Wilson's interval.
    unseen = (100 * _ERRORS / scored) ** 2
    return float(_ERRORS * np.sqrt(sampling + selecting * (1 + 1 / len(gaps)) + unseen))
