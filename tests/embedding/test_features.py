"""The features of a user's samples, and their cache."""

import numpy as np
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from plain_timm import plain_features
from samples import blobs
from select_files import write_embeddings
from torchvision.datasets import ImageFolder

import coreness
from coreness.curation import options
from coreness.curation.features import choose_model, sized_for
from coreness.curation.intake import Intake
from coreness.embedding import embedders, stored
from coreness.embedding.base import Embedder
from coreness.embedding.stored import embed
from coreness.experiments.records import Records, read_arrays
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache


def test_another_budget_embeds_nothing_and_a_new_image_only_itself(select, photos, embedded):
    for keep, count in (("0.5", 18), ("7", 7), ("100%", 36)):
        assert select(photos, "--keep", keep, "--force")[0] == 0
        assert len(coreness.load_selection("out/selection.json").indices) == count
    Image.new("RGB", (30, 70), "red").save(photos / "train/n01/new.png")
    (photos / "train/n01/1.JPEG").rename(photos / "train/n02/moved.JPEG")
    assert select(photos, "--force")[0] == 0
    assert embedded == [42, 1]


def test_the_default_model_sees_small_images_at_a_small_size(photos, roots):
    def size(model, given=None):
        opened = open_source(photos, Reading(), 64, Cache(roots["cache"]))
        return sized_for(choose_model(model, None, given), opened).size

    assert [size(options.DEFAULT_MODEL), size(options.DEFAULT_MODEL, 70)] == [112, 70]
    for path in photos.rglob("*.JPEG"):
        Image.open(path).resize((150, 113)).save(path)
    assert [size(options.DEFAULT_MODEL), size("resnet18")] == [210, None]


def test_a_torch_dataset_is_a_source(photos, weights):
    dataset = ImageFolder(photos / "train")
    saved = coreness.select_images(dataset, 6, model=weights, size=32, out="out")
    assert {label for _, label in torch.utils.data.Subset(dataset, saved.indices)} == {0, 1, 2}
    assert coreness.load_selection("out") == saved


def test_the_same_sources_run_under_hydra(command, photos, results, weights, monkeypatch):
    features, labels, _ = blobs([50] * 3, spread=0.3)
    source = write_embeddings(40 * features + 9, labels)
    assert (
        command(
            "dataset=folder",
            f"dataset.path={source}",
            "protocol=probe",
            "tracking=none",
            quick=False,
        )[0]
        == 0
    )
    (record,) = Records(results).all
    assert (record.data.train, record.data.test) == (120, 30)
    assert record.accuracy.last > 95
    rows = read_arrays(record.path(results).with_suffix(".npz"))["rows"]
    assert np.bincount(labels[rows]).tolist() == record.selection.per_class

    rhc = "dataset=folder", f"dataset.path={write_embeddings(features / 9, labels)}", "selector=rhc"
    _, _, err = command(*rhc, "protocol=probe", "tracking=none", "roots.results=rhc", quick=False)
    assert "accuracy 100.00%" in err

    monkeypatch.setenv("P", str(photos))
    folder = "dataset=folder", "dataset.path=${oc.env:P}", "dataset.size=16"
    code, _, err = command("-m", *folder, "selector=cover,random", "fraction=0.5")
    assert code == 0, err
    assert command("task=report")[0] == 0
    assert sorted(r.data.test for r in Records(results).all) == [6, 6, 30]


class MeanColour(Embedder):
    def __init__(self):
        self.counts = []

    def identity(self):
        return {"name": "mean colour"}

    def features(self, images, device):
        self.counts.append(images.shape[0])
        yield images[np.arange(images.shape[0])].mean(axis=(1, 2))


def test_an_embedder_sees_each_image_in_memory_once(roots, rng):
    images = rng.integers(256, size=(10, 4, 6, 3), dtype=np.uint8)
    embedder, cache = MeanColour(), Cache(roots["cache"])
    for part in (images[[3, 1, 3]], images, images[::-1], images.reshape(10, 6, 4, 3)):
        assert_array_equal(embed(embedder, part, cache, "cpu"), part.mean(axis=(1, 2)))
    assert embedder.counts == [2, 8, 10]


def test_new_code_embeds_again(photos, weights, embedded, monkeypatch):
    intake = Intake.of(photos, model=weights, size=32)
    intake.features(samples := intake.samples())
    for place, name in ((embedders, "EMBEDDER_CODE"), (stored, "PIXELS_CODE")):
        monkeypatch.setattr(place, name, "edited")
        for _ in range(2):
            intake.features(samples)
    assert embedded == [42] * 3


def test_input_8_a_subject_at_one_side_of_a_wide_image_is_seen(weights, rng):
    images = np.full((3, 32, 128, 3), 128, np.uint8)
    images[1, :, :32], images[2, :, -32:] = rng.integers(256, size=(2, 32, 32, 3))
    source = [(Image.fromarray(image), 0) for image in images]
    intake = Intake.of(source, model=weights, size=32, precision="fp32")
    found, _ = intake.features(intake.samples())
    model = timm.create_model("test_resnet", checkpoint_path=weights).eval()
    model.reset_classifier(0)
    assert_allclose(found, plain_features(model, [image for image, _ in source], 32), atol=1e-4)
    assert len(np.unique(found.round(3), axis=0)) == 3
