import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from samples import blobs
from select_files import write_embeddings
from torchvision.datasets import ImageFolder

import coreness
from coreness.curation import evidence


@pytest.fixture
def numbered(fashion):
    """A table of three classes, whose numbers sort otherwise than their folders' names."""
    lines = ["path,label"]
    Path("images").mkdir()
    for label, name in ((0, 2), (1, 10), (7, 9)):
        for row in np.flatnonzero(fashion.train.labels == label)[:20]:
            Image.fromarray(fashion.train.images[row, :, :, 0]).save(f"images/{row}.png")
            lines.append(f"images/{row}.png,{name}")
    Path("labels.csv").write_text("\n".join(lines))
    return "labels.csv"


def test_an_export_gets_each_images_own_row_in_its_own_class_order(select, numbered):
    code, out, err = select(numbered, "--keep", 15, "--soft-labels", "--export", "copy")
    assert code == 0, err
    assert "with cover and soft labels" in out
    saved, export = coreness.load_selection("out"), ImageFolder("out")
    assert_allclose(saved.targets.sum(axis=1), np.ones(15), atol=1e-6)
    by_name = {Path(p).name: row for p, row in zip(saved.paths, saved.targets, strict=True)}
    for (path, _), row in zip(export.samples, saved.targets_in(export), strict=True):
        stored = dict(zip(saved.soft_labels.classes, by_name[Path(path).name], strict=True))
        assert_allclose(row, [stored[name] for name in export.classes], rtol=1e-6)
    assert (saved.targets_in(export).argmax(1) == export.targets).mean() > 0.8

    shutil.rmtree("out/2")
    assert_allclose(saved.targets_in(ImageFolder("out")).sum(axis=1), 1, atol=1e-6)
    shutil.copy(export.samples[0][0], "out/9/stray.png")
    with pytest.raises(ValueError, match=r"stray\.png is not a file of this selection's export"):
        saved.targets_in(ImageFolder("out"))


def test_an_archives_export_with_splits_gets_them_once_it_is_unpacked(select, numbered):
    for at, line in enumerate(Path(numbered).read_text().splitlines()[1:]):
        path, label = line.split(",")
        (folder := Path("set", "train" if at % 4 else "val", label)).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(path, folder)
    source = shutil.make_archive("set", "zip", "set")
    code, _, err = select(source, "--keep", 12, "--soft-labels", "--export", "copy")
    assert code == 0, err
    shutil.unpack_archive("out/export.zip", "unpacked")
    export = ImageFolder("unpacked/train")
    targets = coreness.load_selection("out").targets_in(export)
    assert targets.shape == (12, 3)
    assert (targets.argmax(1) == export.targets).mean() > 0.8


def test_a_network_is_verified_on_them_and_so_is_random(select, numbered, monkeypatch):
    from coreness.training import loop

    given, train = [], loop.train

    def short(model, recipe, *others, targets, **options):
        given.append(targets)
        return train(model, replace(recipe, root_steps=1), *others, targets=targets, **options)

    monkeypatch.setattr(loop, "train", short)
    monkeypatch.setattr(evidence, "_NETWORK_RUNS", 1)
    code, out, err = select(numbered, "--keep", 15, "--soft-labels", "--verify-with", "convnet")
    assert code == 0, err
    assert "soft labels from the same teacher" in out
    assert [own if own is None else own.shape for own in given] == [(12, 3), (12, 3), None]


def test_their_teacher_never_sees_the_scored_samples(rng):
    """With more features than samples, a teacher that saw them would know their random labels."""
    source = write_embeddings(rng.normal(size=(300, 400)), np.arange(300) % 2)
    saved = coreness.select_images(source, "90%", soft_labels=True, verify=True)
    assert max(saved.verification["accuracy"].values()) < 68


def test_they_raise_both_the_subset_and_random_and_lower_the_automatic_budget():
    source = write_embeddings(*blobs([300] * 8 + [2], width=24, spread=2.5)[:2])
    hard, soft = (
        coreness.select_images(source, 80, verify=True, soft_labels=on).verification["accuracy"]
        for on in (False, True)
    )
    assert soft["everything"] == hard["everything"]
    assert min(soft[name] - hard[name] for name in ("subset", "random")) > 2
    kept = [
        len(coreness.select_images(source, "auto", tolerance=5, soft_labels=on).indices)
        for on in (False, True)
    ]
    assert kept[1] < kept[0]


def test_the_file_goes_with_its_selection(select):
    source = write_embeddings(*blobs([30, 30])[:2])
    saved = coreness.select_images(source, 10, out="out", soft_labels=True)
    assert_array_equal(coreness.load_selection("out").targets, saved.targets)
    with pytest.raises(ValueError, match="no export of class folders"):
        saved.targets_in(None)
    coreness.select_images(source, 12, out="other", soft_labels=True)
    file = Path("other/soft_labels.npz")
    whole = Path("out/soft_labels.npz").read_bytes()
    for content, cause in ((whole, "another selection"), (whole[:300], "can't be read")):
        file.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            coreness.load_selection("other")
    assert len(coreness.select_images(source, 14, extend="other").indices) == 14
    coreness.select_images(source, 10, out="out", force=True)
    assert coreness.load_selection("out").targets is None
    assert not Path("out/soft_labels.npz").exists()


def test_one_class_is_refused_before_anything_is_embedded(select, numbered, embedded):
    Path(numbered).write_text("\n".join(Path(numbered).read_text().splitlines()[:20]))
    code, _, err = select(numbered, "--soft-labels")
    assert (code, embedded) == (1, [])
    assert "two classes or more" in err
