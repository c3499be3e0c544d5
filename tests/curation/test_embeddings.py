"""`embed`, and the file of features that the commands can write."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_timm import pictures

from coreness.curation.embeddings import Embeddings, embed
from coreness.curation.intake import Intake


@pytest.fixture
def model(weights):
    Path("images").mkdir()
    for name, picture in zip("abcd", pictures(4), strict=True):
        picture.save(f"images/{name}.png")
    return {"model": weights, "size": 32, "precision": "fp32"}


def test_images_get_the_same_features_from_any_source_labelled_or_not(model):
    Path("images/broken.png").write_bytes(b"?")
    folder = embed("images", skip_unreadable=True, **model)
    assert (folder.paths, folder.labels) == ([f"{name}.png" for name in "abcd"], [None] * 4)
    assert (folder.root / folder.paths[0]).is_file()
    dataset = embed(list(zip(pictures(4), (7, 8, 7, 9), strict=True)), **model)
    assert (dataset.paths, dataset.labels) == (list("0123"), [7, 8, 7, 9])
    assert_allclose(dataset.features, folder.features, atol=1e-5)
    Path("features.npz").write_bytes(dataset.to_bytes())
    assert embed("features.npz").labels == [7, 8, 7, 9]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["007", "a", "", "007"], ["007", "a", None, "007"]),
        (['"[""é"", ""x""]"', "x", "", "x"], [("x", "é"), ("x",), (), ("x",)]),
    ],
)
def test_the_file_is_a_source_with_the_same_labels_splits_and_groups(model, cells, labels):
    splits, groups = ["val", "train", "train", "train"], ["p", "q", "q", "r"]
    rows = zip("abcd", cells, splits, groups, strict=True)
    lines = [f"images/{name}.png,{label},{split},{group}\n" for name, label, split, group in rows]
    Path("table.csv").write_text("path,label,split,group\n" + "".join(lines), "utf-8")
    intake = Intake.of("table.csv", **model)
    samples, order = intake.samples(), np.array([1, 2, 3, 0])
    written = Embeddings.of(samples, order, *intake.features(samples, order))
    Path("features.npz").write_bytes(written.to_bytes())

    again = embed("features.npz")
    assert_array_equal(again.features, embed("table.csv", **model).features)
    assert again.labels == written.labels
    assert [tuple(sorted(own)) if isinstance(own, tuple) else own for own in again.labels] == labels
    assert (again.splits, again.groups) == (splits, groups)
    arrays = dict(np.load("features.npz"))
    assert arrays["paths"].tolist() == [f"images/{name}.png" for name in "abcd"]
    np.savez("later.npz", **arrays | {"coreness_format": 2})
    with pytest.raises(ValueError, match="has format 2"):
        embed("later.npz")
