"""The default embedder on a CPU, and the choice between it and torch."""

import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from plain_timm import pictures, plain_features
from safetensors.torch import save_file

import coreness
from coreness.curation import options
from coreness.curation.features import choose_model
from coreness.curation.intake import Intake
from coreness.embedding import int8
from coreness.embedding.dinov2 import DINOV2
from coreness.embedding.embedders import TimmEmbedder
from coreness.embedding.stored import embed
from coreness.foundation import devices
from coreness.signals import proxies
from coreness.signals.proxies import TimmProxy
from coreness.sources import image_files
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache


def features(images, **given):
    intake = Intake.of([(image, 0) for image in images], **{"device": "cpu"} | given)
    return intake.features(intake.samples())


@pytest.fixture
def counts(monkeypatch):
    """The sizes of the sets that went through the int8 network."""
    sizes, run = [], int8.int8_features
    monkeypatch.setattr(int8, "int8_features", lambda *a: sizes.append(a[3].shape[0]) or run(*a))
    return sizes


@pytest.mark.parametrize(("shape", "size"), [((50, 40), 112), ((400, 130), 210)])
def test_the_default_gives_the_features_of_plain_timm(published, monkeypatch, shape, size):
    images = pictures(3, shape)
    found, network = features(images)
    expected = plain_features(published, images, size)
    assert (network["model"], network["size"]) == (options.DEFAULT_MODEL, size)
    assert network["precision"] == "int8"
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)

    def exact(graph, inputs, weight, bias):
        return graph("Gemm", inputs, weight, bias, transB=1)

    monkeypatch.setattr(int8.Graph, "linear", exact)
    embedder = choose_model(DINOV2, None, size, "int8").embedder()
    assert_allclose(next(embedder.features(np.stack(images), "cpu")), expected, atol=1e-4)


def test_an_images_features_depend_on_no_other_image_and_not_on_its_container(published):
    images = [*pictures(70, (28, 28)), Image.new("RGB", (28, 28), "white")]
    embedder = choose_model(DINOV2, None, 28, "int8").embedder()
    alone = [next(embedder.features(np.asarray(image)[None], "cpu")) for image in images[::35]]
    assert_array_equal(features(images, size=28)[0][::35], np.concatenate(alone))


def test_files_are_read_in_the_sources_order_and_only_a_few_ahead(published, roots, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    read, (picture,) = [], pictures(1)
    rows = np.arange(100)
    images = ImageFiles(rows, rows.astype(np.uint64), 8, lambda row, _: read.append(row) or picture)
    embedder = choose_model(DINOV2, None, 28, "int8").embedder()
    first = next(embedder.features(images, "cpu"))
    assert len(read) == 2 * len(first) == 32
    read.clear()
    monkeypatch.setattr(image_files, "core_count", lambda: 1)
    embed(embedder, images.take(rows[::-1]), Cache(roots["cache"]), "cpu")
    assert read == rows.tolist()


def test_a_processor_whose_signed_products_overflow_gets_the_same_features(published, monkeypatch):
    embedder, found = choose_model(DINOV2, None, 28, "int8").embedder(), []
    for exact in (int8.signed_products_are_exact(), False):
        monkeypatch.setattr(int8, "signed_products_are_exact", lambda exact=exact: exact)
        found.append(next(embedder.features(np.stack(pictures(2)), "cpu")))
    assert_allclose(*found, atol=1e-5)


def test_precisions_never_mix_and_auto_takes_what_the_cache_holds(published, counts, monkeypatch):
    def marked(self, images, device):
        yield np.full((images.shape[0], 128), int(self.precision[2:]), np.float32)

    monkeypatch.setattr(TimmEmbedder, "features", marked)
    images = pictures(12)
    assert (features(images[:6], size=28, precision="bf16")[0] == 16).all()
    assert (features(images[:11], size=28, precision="fp32")[0] == 32).all()
    assert (set(features(images, size=28)[0].ravel()), counts) == ({32}, [])
    found, network = features(pictures(30), size=28)
    assert (network["precision"], counts) == ("int8", [30])
    assert np.abs(found).max() < 16


def test_a_gpu_keeps_torch_and_an_experiment_its_precision(monkeypatch):
    monkeypatch.setattr(proxies, "may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "uses_bf16", lambda *_: True)
    for found, precision in (("cuda", "bf16"), ("cpu", "int8")):
        monkeypatch.setattr(devices, "resolve_device", lambda _, found=found: torch.device(found))
        assert choose_model(DINOV2, None, None).on("auto").precision == precision
    assert TimmProxy(name=DINOV2).on("cpu").precision == "fp32"
    assert TimmProxy(name=DINOV2, precision="auto", layer="norm").on("cpu").precision == "bf16"
    with pytest.raises(ValueError, match="int8 is only for"):
        choose_model("resnet18", None, None, "int8")


def test_only_a_file_of_exactly_the_default_model_runs_in_int8(tmp_path):
    def has_int8(**form):
        with torch.device("meta"):
            state = timm.create_model(DINOV2, img_size=28, **form).state_dict()
        # Only the names and a few shapes count, so the large matrices are left small.
        shapes = {k: (1,) if k.startswith("blocks") else v.shape for k, v in state.items()}
        save_file({k: torch.zeros(v) for k, v in shapes.items()}, tmp_path / "a.safetensors")
        return choose_model(tmp_path / "a.safetensors", DINOV2, None).has_int8

    assert has_int8(num_classes=5)
    assert not has_int8(reg_tokens=4)
    assert not has_int8(global_pool="avg")


@pytest.mark.parametrize("experiment_first", [True, False])
def test_a_folder_is_embedded_once_for_both_commands(
    command, photos, published, counts, monkeypatch, experiment_first
):
    monkeypatch.setenv("P", str(photos))
    for path in photos.rglob("*.JPEG"):
        Image.open(path).resize((150, 113)).save(path)

    def experiment(*more):
        settings = "dataset=folder", "dataset.path=${oc.env:P}", "proxy=pretrained", "task=select"
        code, _, err = command(*settings, "tracking=none", "device=cpu", *more, quick=False)
        assert code == 0, err

    if experiment_first:
        experiment()
    coreness.select_images(photos, device="cpu")
    experiment("dataset.size=32", "seed=1")  # the size of the images that a model would train on
    assert counts == ([36, 6] if experiment_first else [42])


def test_neither_the_default_nor_cached_features_load_torch(photos, small_dinov2, weights):
    other = Intake.of(photos, model=weights, size=32)
    other.features(other.samples())
    program = f"""
import os, sys
from coreness.curation.intake import Intake
from coreness.embedding import int8
int8.published_weights = lambda name: {str(small_dinov2[1])!r}
for options in dict(size=28, device="cpu"), dict(size=32, model={str(weights)!r}):
    intake = Intake.of({str(photos)!r}, **options)
    intake.features(intake.samples())
assert "torch" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run([sys.executable, "-c", program], check=True)
