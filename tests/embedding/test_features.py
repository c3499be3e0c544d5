"""The features of a user's samples, and their cache."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from safetensors.torch import save_file
from samples import blobs
from select_files import write_embeddings
from torchvision.datasets import ImageFolder

import coreness
from coreness.curation import options
from coreness.curation.features import choose_model, features_of, sized_for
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
    assert [size(options.DEFAULT_MODEL), size("resnet18")] == [224, None]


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


def test_new_code_embeds_again(photos, weights, roots, embedded, monkeypatch):
    cache, proxy = Cache(roots["cache"]), choose_model(weights, None, 32)
    data = open_source(photos, Reading(), 64, cache).data
    features_of(data, proxy, cache, "cpu")
    for place, name in ((embedders, "EMBEDDER_CODE"), (stored, "PIXELS_CODE")):
        monkeypatch.setattr(place, name, "edited")
        for _ in range(2):
            features_of(data, proxy, cache, "cpu")
    assert embedded == [42] * 3


@pytest.mark.parametrize("experiment_first", [True, False])
def test_a_folder_is_embedded_once_for_both_commands(
    command, photos, embedded, monkeypatch, experiment_first
):
    """Both run with their default model and size. A small network stands in for the download."""
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda *_, **kwargs: create("test_resnet", **kwargs))
    monkeypatch.setenv("P", str(photos))
    for path in photos.rglob("*.JPEG"):
        Image.open(path).resize((150, 113)).save(path)

    def experiment(*more):
        settings = "dataset=folder", "dataset.path=${oc.env:P}", "proxy=pretrained", "task=select"
        code, _, err = command(*settings, "tracking=none", *more, quick=False)
        assert code == 0, err

    if experiment_first:
        experiment()
    coreness.select_images(photos)
    experiment("dataset.size=32", "seed=1")  # the size of the images that a model would train on
    assert embedded == ([36, 6] if experiment_first else [42])


def test_the_default_model_gives_the_features_of_plain_timm(roots, tmp_path, rng):
    torch.manual_seed(0)
    # With its own layer scale of 1e-5, an untrained DINOv2 gives the same features for any image.
    plain = timm.create_model(options.DEFAULT_MODEL, dynamic_img_size=True, init_values=1.0).eval()
    file, config = tmp_path / "dinov2.safetensors", timm.data.resolve_model_data_config(plain)
    save_file(plain.state_dict(), file)
    proxy, cache = choose_model(file, options.DEFAULT_MODEL, None), Cache(roots["cache"])

    for side, size, precision, tolerance in ((40, 112, "auto", 0.1), (300, 224, "fp32", 1e-4)):
        images = [
            Image.fromarray(rng.integers(256, size=(5, 7, 3), dtype=np.uint8)).resize(
                (side + 9, side)
            )
            for _ in range(2)
        ]
        opened = open_source([(image, 0) for image in images], Reading(), 64, cache)
        found = features_of(
            opened.data, replace(sized_for(proxy, opened), precision=precision), cache, "cpu"
        )
        pixels = np.stack([ImageOps.fit(image, (size, size)) for image in images]) / 255
        inputs = torch.tensor((pixels - config["mean"]) / config["std"]).permute(0, 3, 1, 2)
        with torch.no_grad():
            expected = plain(inputs.float()).numpy()
        assert_allclose(found, expected, atol=tolerance)
        assert np.abs(expected[0] - expected[1]).max() > 5 * tolerance
