"""Benchmark sets from class folders."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from samples import write_mnist

from coreness.datasets import Mnist, unpacked
from coreness.storage.cache import Cache


@pytest.fixture
def digits(roots, fashion, monkeypatch):
    """The pixels of a small copy in class folders, in ImageFolder's order."""
    monkeypatch.setattr(Mnist, "sizes", (20, 10))
    for row, pixels in enumerate(fashion.train.images[:30]):
        place = f"training/{row // 2}" if row < 20 else f"testing/{row - 20}"
        (folder := roots["data"] / "mnist_png" / place).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[..., 0]).save(folder / f"{row:02}.png")
    return fashion.train.images[:30]


@pytest.fixture
def load(roots):
    return lambda: Mnist().load(roots["data"], Cache(roots["cache"]))


def test_class_folders_are_decoded_once_and_again_after_an_edit(load, digits, roots, monkeypatch):
    (roots["data"] / "MNIST/raw").mkdir(parents=True)  # as a failed download leaves it
    data = load()
    assert_array_equal(np.concatenate([data.train.images, data.test.images]), digits)
    assert (data.train.labels.tolist(), data.class_names[3]) == (sorted([*range(10)] * 2), "3")
    with monkeypatch.context() as patch:
        patch.delattr(unpacked, "decode")
        assert load().fingerprint == data.fingerprint
    Image.new("L", (28, 28), 7).save(roots["data"] / "mnist_png/training/0/00.png")
    assert (load().train.images[0] == 7).all()


def test_the_official_files_come_first(load, digits, roots, fashion):
    write_mnist(roots["data"], fashion)
    assert (len(load().train), load().title) == (300, None)


def test_a_partial_or_resized_copy_is_not_the_benchmark(load, digits, roots):
    path = roots["data"] / "mnist_png/training/0/00.png"
    Image.new("L", (32, 32)).save(path)
    with pytest.raises(ValueError, match=r"00\.png is not an 8-bit image of 28×28"):
        load()
    path.unlink()
    with pytest.raises(ValueError, match=r"has 19 training .* but mnist has 20 training"):
        load()


def test_the_table_says_which_copy_it_is_of(digits, command, results):
    from coreness.experiments.records import Records
    from coreness.reporting.against_random import summaries

    assert command("dataset=mnist", "selector=random", "fraction=0.5")[0] == 0
    (table,) = summaries(Records(results))
    assert "Indices refer to mnist from class folders" in table.note
