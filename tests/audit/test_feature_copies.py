"""Copies among embeddings, which have no pixels to confirm them."""

import numpy as np
import pytest
from samples import blobs

from coreness.audit.copies import find_copies
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.storage.cache import default_cache


def copies_in(features, labels=None):
    return find_copies(features, cosine_neighbours(features), None, None, default_cache(), labels)


@pytest.mark.parametrize("noise", [0, 0.03, 0.12])
@pytest.mark.parametrize(
    "sizes",
    [[2, 6, 11, 18, 19, 20, 21, 50, *[1] * 200], [2] * 60, [7] * 30, [16] * 20, [30] * 12],
    ids=["mixed", "pairs", "sevens", "sixteens", "clips"],
)
def test_groups_of_any_size_are_found(sizes, noise, rng):
    wanted = np.repeat(np.arange(len(sizes)), sizes)
    features = rng.normal(size=(len(sizes), 64))[wanted] + noise * rng.normal(
        size=(len(wanted), 64)
    )
    assert (copies_in(features)["groups"] == wanted).all()


def test_a_group_may_be_nearly_the_whole_set(rng):
    wanted = np.repeat(np.arange(101), [5000, *[1] * 100])
    features = rng.normal(size=(101, 32))[wanted] + 0.05 * rng.normal(size=(5100, 32))
    found = copies_in(features)
    assert (found["groups"] == wanted).all()
    assert found["preference"].argmax() == 0
    assert found["similarity"][0] == 1
    assert ((found["similarity"][1:5000] > 0.98) & (found["similarity"][1:5000] < 1)).all()


@pytest.mark.parametrize("width", [2, 4, 8, 64])
def test_unrelated_points_are_no_copies_in_any_dimension(width, rng):
    features = rng.normal(size=(900, width))
    features[1] = features[0]
    groups = copies_in(features)["groups"]
    assert groups[0] == groups[1]
    assert len(set(groups)) > 892


@pytest.mark.parametrize("sizes", [[100] * 3, [150, 150, 30, 8, 3]])
def test_a_tight_class_is_no_group_of_copies(sizes):
    features = blobs(sizes, width=64, spread=0.3)[0]
    assert len(set(copies_in(features)["groups"])) == len(features)


def test_a_slow_drift_is_cut_into_pieces(rng):
    others = rng.normal(size=(600, 64))
    path = np.linspace(*rng.normal(size=(2, 64)), 100)
    groups = copies_in(np.concatenate([path, others]))["groups"][:100]
    assert groups[0] != groups[-1]
    assert len(set(groups)) < 8


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_tiny_sets_work(size, rng):
    features = rng.normal(size=(size, 8))
    assert copies_in(features)["groups"].tolist() == [*range(size)]
    assert copies_in(features[[0] * size])["groups"].tolist() == [0] * size


def test_looser_clips_are_found_among_ordinary_samples(rng):
    """A network puts the frames of a clip about a third as far apart as unrelated images."""
    wanted = np.repeat(np.arange(203), [50, 100, 400, *[1] * 200])
    features = rng.normal(size=(203, 256))[wanted] + 0.3 * rng.normal(size=(750, 256))
    assert (copies_in(features)["groups"] == wanted).all()


def test_two_tight_classes_are_no_copies_even_without_labels():
    assert len(set(copies_in(blobs([40, 30], spread=0.3)[0])["groups"])) == 70


@pytest.mark.parametrize("sizes", [[40, 30], [60] * 14, [8] * 40])
def test_no_class_is_a_group_however_tight_but_copies_within_it_are(sizes, rng):
    features, labels, _ = blobs(sizes, width=64, spread=0.05)
    features[1] = features[0] + 0.002 * rng.normal(size=64)
    labels[-1] = 0
    groups = copies_in(features, labels)["groups"]
    assert groups.tolist() == [0, *range(len(features) - 1)]


def test_clips_are_groups_when_a_class_has_several(rng):
    wanted = np.repeat(np.arange(12), 30)
    features = rng.normal(size=(12, 64))[wanted] + 0.1 * rng.normal(size=(360, 64))
    assert (copies_in(features, wanted % 6)["groups"] == wanted).all()
