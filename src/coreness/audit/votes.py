"""The votes of each row's neighbours for its candidate classes."""

import numpy as np

from coreness.audit.labelled_set import LabelledSet
from coreness.foundation.arrays import Array, as_float32
from coreness.numerics.compiling import compiled

_FALL = 3.0  # the furthest neighbour's vote is exp(-_FALL) of the nearest one's
_SMOOTHING = 0.2  # so much of a vote is shared evenly among all the classes


def vote_scores(data: LabelledSet, candidates: Array, beliefs: Array) -> Array:
    """Logits that leave out how common each class is. A row votes with its `beliefs`."""
    found, distances = data.graph["found"], data.graph["distances"]
    votes = _count(found, distances, data.groups, data.weights, candidates, beliefs)
    sizes = np.bincount(data.labels, data.weights) + 1e-3
    return np.log(
        votes * as_float32(sizes.mean() / sizes)[candidates] + np.float32(_SMOOTHING / len(sizes))
    )


@compiled()
def _count(
    found: Array, distances: Array, groups: Array, weights: Array, candidates: Array, beliefs: Array
) -> Array:
    """Each link carries a vote both ways, unless it lies within a group."""
    votes, totals = np.zeros(candidates.shape, np.float32), np.full(len(found), 1e-6, np.float32)
    places = np.full(candidates.max() + 1, -1, np.int64)
    for i in range(len(found)):
        for place, candidate in enumerate(candidates[i]):
            places[candidate] = place
        nearest = -1.0
        for rank, j in enumerate(found[i]):
            if groups[j] == groups[i]:
                continue
            square = distances[i, rank] ** 2
            nearest = square if nearest < 0 else nearest
            link = np.exp(-_FALL * (square - nearest) / (distances[i, -1] ** 2 - nearest + 1e-9))
            totals[i] += link * weights[j]
            totals[j] += link * weights[i]
            for theirs, candidate in enumerate(candidates[j]):
                place = places[candidate]
                if place >= 0:
                    votes[i, place] += link * weights[j] * beliefs[j, theirs]
                    votes[j, theirs] += link * weights[i] * beliefs[i, place]
        for candidate in candidates[i]:
            places[candidate] = -1
    for i, total in enumerate(totals):
        for place in range(candidates.shape[1]):
            votes[i, place] /= total
    return votes
