"""Noisy training labels: drawn, or from a file."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from coreness.datasets import Cache, FashionMini
from coreness.datasets.confusions import CONFUSIONS


@pytest.fixture
def load(tmp_path, fashion, monkeypatch):
    monkeypatch.setattr(FashionMini, "read", lambda *_: fashion)
    return lambda **options: FashionMini(**options).load(tmp_path, Cache(tmp_path))


@pytest.mark.parametrize(
    ("noise", "pairs"),
    [
        ("asymmetric", [(9, 7), (7, 5), (2, 6), (4, 3), (3, 4)]),
        ("next", [(label, (label + 1) % 10) for label in range(10)]),
    ],
)
def test_each_class_loses_its_share_to_one_other(load, fashion, noise, pairs):
    data = load(flipped=0.4, noise=noise)
    moves = zip(*(own.train.labels[data.mislabelled] for own in (fashion, data)), strict=True)
    assert Counter(moves) == dict.fromkeys(pairs, 200)
    assert_array_equal(data.test.labels, fashion.test.labels)
    assert len(CONFUSIONS["cifar100"]) == len(set(CONFUSIONS["cifar100"].values())) == 100


@pytest.mark.parametrize("noise", ["symmetric", "asymmetric"])
def test_the_noise_follows_its_own_seed(load, noise):
    first, again, other = (load(flipped=0.2, noise=noise, noise_seed=s) for s in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert FashionMini(noise=noise, noise_seed=1).settings() == FashionMini().settings()
    assert FashionMini(flipped=0.2).settings().keys() == {"name", "validation", "flipped"}


def test_a_file_replaces_only_the_training_labels(load, fashion):
    noisy = load(flipped=0.4).train.labels
    names = np.array(fashion.class_names)
    pd.DataFrame({"worst": noisy, "named": names[noisy]}).to_csv("a.csv", index=False)
    for column in ("worst", "named"):
        data = load(noisy_labels="a.csv", noisy_column=column, validation=0.2)
        assert_array_equal(data.train.labels, noisy[data.train.rows])
        assert_array_equal(data.test.labels, fashion.train.labels[data.test.rows])
        assert_array_equal(data.mislabelled, (noisy != fashion.train.labels)[data.train.rows])

    def settings(name, labels):
        np.save(name, labels)
        return FashionMini(noisy_labels=name).settings()

    assert settings("a.npy", noisy) == settings("b.npy", noisy) != settings("a.npy", noisy[::-1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels[1:], "has 4,999 entries, but the data has 5,000 rows"),
        (lambda labels: labels + 1, "has 10 as a class"),
        (np.random.default_rng(0).permutation, "in another order"),
        (lambda labels: labels.clip(1), "leaves 'T-shirt/top' with no sample"),
    ],
)
def test_labels_for_other_data_are_refused(load, fashion, change, message):
    np.save("a.npy", change(fashion.train.labels))
    with pytest.raises(ValueError, match=message):
        load(noisy_labels="a.npy")
