"""Other ways to choose what to label, which the simulation compares with ours.

Each takes the state of the labelling and a count, and returns that many unlabelled rows.
"""

from dataclasses import dataclass

import numpy as np

from coreness.foundation.arrays import Array, group_members
from coreness.labelling.calibration import calibration_error
from coreness.labelling.classifier import softmax
from coreness.labelling.pool import similarity
from coreness.numerics.covering import greedy_cover
from coreness.numerics.farthest import farthest_first
from coreness.numerics.logistic import fit_logistic
from coreness.numerics.neighbours import nearest_neighbours
from coreness.numerics.products import squared_norms
from coreness.structure.hierarchy import rk_core

_TYPICAL_NEIGHBOURS = 20
_PURITY = 0.95
_TEMPERATURES = np.geomspace(0.25, 8, 11)
_BLOCK = 1024


@dataclass(frozen=True)
class State:
    points: Array
    """The centred features at unit length. They come shuffled, so ties are settled by chance."""
    labelled: Array
    labels: Array
    """Those of the `labelled` rows."""
    classes: int
    """The true number of classes, which only ProbCover is told."""
    rng: np.random.Generator

    @property
    def free(self) -> Array:
        return np.delete(np.arange(len(self.points)), self.labelled)

    @property
    def can_predict(self) -> bool:
        return len(np.unique(self.labels)) > 1

    def logits(self) -> Array:
        return fit_logistic(self.points[self.labelled], self.labels).logits(self.points)


def random(state: State, count: int) -> Array:
    return state.free[:count]


def margin(state: State, count: int) -> Array:
    """The rows whose two likeliest classes are the closest (Scheffer et al. 2001)."""
    if not state.can_predict:
        return random(state, count)
    margins = _margins(state.logits()[state.free])
    return state.free[np.argsort(margins, kind="stable")[:count]]


def kcenter(state: State, count: int) -> Array:
    """Always the row that lies farthest from every labelled one (Sener and Savarese 2018)."""
    starts = state.labelled if len(state.labelled) else np.array([0])
    total = len(state.labelled) + count
    return farthest_first(state.points, state.points, starts, total)[len(state.labelled) :]


def typiclust(state: State, count: int) -> Array:
    """The densest row of each of the largest clusters that have no label (Hacohen et al. 2022)."""
    owners = kmeans_clusters(state, len(state.labelled) + count)
    members = group_members(owners)
    sizes = np.bincount(owners)
    sizes[owners[state.labelled]] = 0
    picks = []
    for cluster in np.argsort(-sizes, kind="stable")[: min(count, np.count_nonzero(sizes))]:
        distances = nearest_neighbours(state.points[members[cluster]], _TYPICAL_NEIGHBOURS)[1]
        picks.append(members[cluster][distances.sum(axis=1).argmin()])
    others = state.free[~np.isin(state.free, picks)]
    return np.array([*picks, *others[: count - len(picks)]])


def probcover(state: State, count: int) -> Array:
    """The balls that cover the most uncovered rows (Yehuda et al. 2022).

    Their radius is the largest at which 95% of all balls hold only one k-means cluster.
    """
    points, owners = state.points, kmeans_clusters(state, state.classes)
    products = points @ points.T
    strangers = [products[row][owners != owners[row]].max(initial=-1) for row in range(len(points))]
    edges = products > np.quantile(strangers, _PURITY, method="inverted_cdf")
    del products
    covered = edges[state.labelled].any(axis=0).astype(np.float32)
    everywhere = np.ones(len(points), np.float32)
    return state.free[greedy_cover(edges[state.free].view(np.uint8), everywhere, covered, count)]


def maxherding(state: State, count: int) -> Array:
    """The best cover under a Gaussian kernel of width 1 (Bae, Noh and Sutherland 2024)."""
    return _herding(state, count, 1.0, np.ones(len(state.points), np.float32))


def uncertainty_herding(state: State, count: int) -> Array:
    """MaxHerding with each row weighted by doubt (Bae, Oliveira and Sutherland 2025).

    The kernel is as wide as the two closest labelled rows lie apart. The probe's temperature is the
    one that is calibrated best on a third of the labels.
    """
    if not state.can_predict:
        return maxherding(state, count)
    rows = state.points[state.labelled]
    held = state.rng.permutation(len(rows)) < len(rows) / 3
    probe = fit_logistic(rows[~held], state.labels[~held])
    logits, right = probe.logits(rows[held]), probe.predict(rows[held]) == state.labels[held]
    temperature = min(
        _TEMPERATURES, key=lambda t: calibration_error(softmax(logits / t).max(axis=1), right)
    )
    apart = nearest_neighbours(rows, 1)[1]
    doubt = 1 - _margins(state.logits() / float(temperature))
    return _herding(state, count, float(apart.min(initial=2, where=apart > 1e-2)), doubt)


def badge(state: State, count: int) -> Array:
    """k-means++ seeding on the probe's gradients at its own predictions (Ash et al. 2020).

    As in scikit-activeml, a gradient of zero counts as a centre from the start.
    """
    if not state.can_predict:
        return random(state, count)
    points, errors = state.points[state.free], softmax(state.logits()[state.free])
    errors[np.arange(len(errors)), errors.argmax(axis=1)] -= 1
    # A gradient is the outer product of a row and its errors, so it needn't be formed.
    squares = (squared_norms(points) * squared_norms(errors)).astype(np.float64)
    picks, nearest = [int(squares.argmax())], squares
    while len(picks) < count:
        products = (points @ points[picks[-1]]) * (errors @ errors[picks[-1]])
        nearest = np.minimum(nearest, squares + squares[picks[-1]] - 2 * products).clip(1e-30)
        nearest[picks] = 0
        picks.append(int(state.rng.choice(len(points), p=nearest / nearest.sum())))
    return state.free[picks]


def rkcore(state: State, count: int) -> Array:
    """The core of RK-core's hierarchy, with the whole pool as one class."""
    return state.free[np.argsort(rk_core(state.points).rank[state.free])[:count]]


def rkcore_stratified(state: State, count: int) -> Array:
    """Rows at even steps from the core of that hierarchy to its fringe."""
    ranked = rkcore(state, len(state.free))
    # Multiples of the golden ratio keep every start of the order evenly spread.
    places = (np.arange(count) * (5**0.5 - 1) / 2 + state.rng.random()) % 1
    ranks = places.argsort().argsort()
    return ranked[ranks + (places * (len(ranked) - count + 1)).astype(np.int64)]


def kmeans_clusters(state: State, count: int) -> Array:
    import faiss

    seed = int(state.rng.integers(1 << 30))
    means = faiss.Kmeans(
        state.points.shape[1], count, niter=25, seed=seed, min_points_per_centroid=1
    )
    means.train(state.points)
    return means.assign(state.points)[1]


def _herding(state: State, count: int, width: float, weights: Array) -> Array:
    points, sharpness = state.points, 2 / width**2
    near = np.empty((len(state.free), len(points)), np.float32)
    for start in range(0, len(near), _BLOCK):
        block = slice(start, start + _BLOCK)
        near[block] = similarity(points[state.free[block]], points, sharpness)
    covered = similarity(points[state.labelled], points, sharpness).max(axis=0, initial=0)
    return state.free[greedy_cover(near, weights, covered, count)]


def _margins(logits: Array) -> Array:
    second, first = np.partition(softmax(logits), -2, axis=1)[:, -2:].T
    return first - second
