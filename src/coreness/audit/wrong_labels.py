"""Which labels are likely to be wrong, and what they should be.

A linear classifier and the neighbours' votes each score a few candidate classes for every sample,
without its own label. The scores are mixed in the proportion that best explains the labels, and
Bayes' rule weighs them against how often labels go wrong in this set. Both then learn again from
the probabilities that result, and no longer from the labels as given.
"""

from dataclasses import replace

import numpy as np

from coreness.audit.fold_probe import FoldProbe
from coreness.audit.label_noise import LabelNoise
from coreness.audit.labelled_set import LabelledSet
from coreness.audit.similar_classes import similar_pairs
from coreness.audit.votes import vote_scores
from coreness.foundation.arrays import Array, Arrays, as_float32

_CANDIDATES = 10
_ROUNDS, _ESTIMATES = 3, 2
_FOLDS, _FOLDS_OF_FEW, _FEW = 5, 10, 10_000
_FITTED_ROWS = 8000


def judge_labels(
    features: Array,
    labels: Array,
    graph: Arrays,
    groups: Array | None = None,
    held_out: Array | None = None,
) -> Arrays:
    """For each row, its "doubt", whether it is "flagged", its "suggested" class, and the "votes".

    A row that isn't flagged is suggested its own class. The votes are the share of its neighbours
    that have the suggested class. Classes that look like one are judged as one. A class whose
    training rows are all in one group has nothing to be compared with, so its doubts are 0.
    `LabelledSet` explains the arguments.
    """
    data = LabelledSet.of(features, labels, graph, groups, held_out)
    doubt, rivals = np.zeros(len(data.labels)), data.labels.copy()
    names = _joined(data)
    folds = _folds(data, names[data.labels])
    cells = np.unique((names[data.labels] * _FOLDS_OF_FEW + folds)[~data.held_out])
    classes = np.flatnonzero(np.bincount(cells // _FOLDS_OF_FEW) > 1)
    if len(classes) > 1:
        judged = np.isin(names[data.labels], classes)
        renumbered = np.where(judged, np.searchsorted(classes, names[data.labels]), 0)
        known = replace(data, labels=renumbered, held_out=data.held_out | ~judged)
        for rows, doubts, others in _judge(known, folds, np.flatnonzero(data.held_out & judged)):
            doubt[rows], rivals[rows] = doubts, classes[others]
    flagged = doubt > 0.5
    suggested = np.where(flagged, rivals, data.labels)
    agree = data.labels.astype(np.int32)[data.graph["found"]] == suggested[:, None]
    votes = (agree & data.witnesses).sum(axis=1) / np.maximum(data.witnesses.sum(axis=1), 1)
    return {"doubt": doubt, "flagged": flagged, "suggested": suggested, "votes": votes}


def _joined(data: LabelledSet) -> Array:
    """For each class, the largest of those that look like one with it."""
    from scipy.sparse import coo_array, csgraph

    alike = similar_pairs(data)[0]
    links = coo_array((np.ones(len(alike)), tuple(alike.T)), (data.class_count,) * 2)
    sets = csgraph.connected_components(links, directed=False)[1]
    by_size = np.argsort(-np.bincount(data.labels, data.weights), kind="stable")
    return by_size[np.unique(sets[by_size], return_index=True)[1]][sets]


def _folds(data: LabelledSet, labels: Array) -> Array:
    """Whole groups, dealt out class by class. A group goes with the rarest class that it holds."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~data.held_out))
    rows = rows[np.lexsort((labels[rows], np.bincount(labels[rows])[labels[rows]]))]
    groups, first = np.unique(data.groups[rows], return_index=True)
    turns = np.arange(data.groups.max() + 1)
    turns[groups[np.argsort(first)]] = np.arange(len(groups))
    return turns[data.groups] % (_FOLDS_OF_FEW if len(rows) < _FEW else _FOLDS)


def _judge(data: LabelledSet, folds: Array, held_out: Array) -> list[tuple[Array, Array, Array]]:
    """For the training rows and for `held_out`: the rows, their doubts, and their best rivals."""
    from scipy.special import softmax

    probe, training = FoldProbe(data, folds), np.flatnonzero(~data.held_out)
    candidates, likely = _candidates(data, probe)
    seen = np.zeros((folds.max() + 1, data.class_count), np.float32)
    np.add.at(seen, (folds, data.labels), data.weights)
    support = seen.sum(axis=0) - seen

    def noise_of(rows: Array) -> LabelNoise:
        own = candidates[rows]
        return LabelNoise(own, support[folds[rows, None], own], data.class_count)

    noise = noise_of(training)
    fitted = np.searchsorted(training, probe.rows[likely[probe.rows]][:_FITTED_ROWS])
    ballots = np.zeros(candidates.shape, np.float32)
    ballots[:, 0] = 1
    start = 1.0
    for turn in range(_ROUNDS):
        if turn:
            targets = noise.beliefs[np.searchsorted(training, probe.rows)]
            probe.train(candidates[probe.rows], targets, start)
        by_probe = probe.scores(candidates)
        if turn:
            # A row's ballot leaves out the votes it got, or its neighbours get theirs back.
            ballots[training] = softmax(noise.log_odds(1.5 * by_probe[training], False), axis=1)
        evidence = np.stack([by_probe, vote_scores(data, candidates, ballots)], axis=2)
        mix = np.full(2, 0.5, np.float32)
        for _ in range(_ESTIMATES):
            noise.estimate((evidence @ mix)[training])
            mix = _best_mix(evidence[training[fitted]], noise, fitted, mix)
            noise.beliefs = softmax(noise.log_odds((evidence @ mix)[training]), axis=1)
        if not turn:
            start = float(mix[0])

    scores, splits = evidence @ mix, [(training, noise)]
    if len(held_out):  # they may be labelled with more care than the training rows, or with less
        splits.append((held_out, noise := noise_of(held_out)))
        for _ in range(_ESTIMATES):
            noise.estimate(scores[held_out])
            noise.beliefs = softmax(noise.log_odds(scores[held_out]), axis=1)
    verdicts = []
    for rows, noise in splits:
        others = softmax(noise.log_odds(scores[rows]).astype(np.float64), axis=1)[:, 1:]
        rivals = candidates[rows, 1 + others.argmax(axis=1)]
        verdicts.append((rows, np.minimum(others.sum(axis=1), 1), rivals))
    return verdicts


def _candidates(data: LabelledSet, probe: FoldProbe) -> tuple[Array, Array]:
    """Each row's label and then its likeliest other classes, and whether the label was likely."""
    best = probe.likeliest(min(_CANDIDATES, data.class_count))
    own = best == data.labels[:, None]
    likely = own.any(axis=1)
    own[~likely, -1] = True
    return np.column_stack([data.labels, best[~own].reshape(len(best), -1)]).astype(
        np.int32
    ), likely


def _best_mix(evidence: Array, noise: LabelNoise, rows: Array, start: Array) -> Array:
    """The weight of each kind of evidence under which the labels of `rows` are most probable."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    log_sizes, chances = noise.log_sizes[rows], noise.chances[rows]
    flat = evidence.reshape(-1, len(start))

    def loss_and_gradient(mix: Array) -> tuple[float, Array]:
        prior = softmax((flat @ as_float32(mix)).reshape(chances.shape) + log_sizes, axis=1)
        joint = prior * chances
        totals = joint.sum(axis=1, keepdims=True)
        loss = mix @ mix / 2 - np.log(totals).sum(dtype=np.float64)
        return loss, mix + (prior - joint / totals).ravel() @ flat

    bounds, options = [(0, None)] * len(start), {"maxiter": 10, "ftol": 1e-5}
    fit = minimize(loss_and_gradient, start.astype(float), jac=True, bounds=bounds, options=options)
    return as_float32(fit.x)
