"""Datasets as people train on them: augmented at random, and normalised."""

import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image
from timm.data import create_transform
from torch.utils.data import ConcatDataset, Subset, TensorDataset
from torchvision import transforms as v1
from torchvision.models import ResNet18_Weights
from torchvision.transforms import v2

from coreness.curation.features import choose_model
from coreness.curation.intake import Intake
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
COUNT = 12


class Pictures(torch.utils.data.Dataset):
    """Images of low contrast, from dark to bright, which stretching would change."""

    def __init__(self, *steps):
        noise = np.random.default_rng(0).integers(30, size=(COUNT, 16, 16, 3))
        levels = np.linspace(0, 226, COUNT)[:, None, None, None]
        self.pixels, self._steps = (noise + levels).astype(np.uint8), v1.Compose(steps)

    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        return self._steps(Image.fromarray(self.pixels[index])), index % 2


@pytest.fixture
def cache(roots):
    return Cache(roots["cache"])


@pytest.fixture
def opened(cache):
    return lambda dataset: open_source(dataset, Reading(), 16, cache)


def pixels_of(opened):
    return opened.data.train.images[np.arange(len(opened.labels))]


def mirrored_by(chance):
    return lambda image: v1.functional.hflip(image) if chance() < 0.5 else image


AUGMENTATIONS = {
    "torch": v1.RandomHorizontalFlip,
    "python": lambda: mirrored_by(random.random),
    "numpy": lambda: mirrored_by(np.random.rand),
    "its own generator": lambda: mirrored_by(np.random.default_rng(0).random),
}


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_digest_and_pixels_are_of_one_draw(opened, name):
    found = opened(Pictures(AUGMENTATIONS[name]()))
    pixels, images = pixels_of(found), found.data.train.images
    mirrored = (pixels != Pictures().pixels).any(axis=(1, 2, 3))
    assert 0 < mirrored.sum() < COUNT
    assert_array_equal(opened([(image, 0) for image in pixels]).marks, found.marks)
    assert_array_equal(images[np.arange(COUNT)], pixels)


@pytest.mark.parametrize("name", ["torch", "its own generator"])
def test_an_augmented_run_leaves_right_features_for_the_next(
    opened, cache, weights, tmp_path, name
):
    def features(dataset, cache=cache):
        intake = Intake(dataset, Reading(), choose_model(weights, None, 32), "cpu", cache)
        return intake.features(opened(dataset))[0]

    features(Pictures(AUGMENTATIONS[name]()))
    expected = features(Pictures(), Cache(tmp_path / "empty"))
    mirrored = features(Pictures(v1.functional.hflip))
    errors = np.abs(features(Pictures()) - expected).max(axis=1)
    assert (errors < np.abs(mirrored - expected).max(axis=1) / 2).all()


def test_draws_repeat_from_run_to_run_and_leave_the_users_generators_alone(opened):
    def draws():
        return random.random(), np.random.rand(), torch.rand(1).item()  # noqa: NPY002

    dataset, results = Pictures(v2.RandomResizedCrop(16), mirrored_by(random.random)), []
    for seed, reads in ((0, True), (1, True), (1, False)):
        for reseed in (random.seed, np.random.seed, torch.manual_seed):
            reseed(seed)
        results.append((reads and pixels_of(opened(dataset)).tobytes(), draws()))
    assert results[0][0] == results[1][0]
    assert results[1][1] == results[2][1]


def test_an_item_that_changes_after_its_check_is_refused(opened):
    dataset = Pictures()
    found = opened(dataset)
    dataset.pixels[3] += 1
    with pytest.raises(ValueError, match=r"dataset\[3\] now gives another image"):
        pixels_of(found)


def v2_floats(scale=True):
    return v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=scale)])


def normalised(mean=MEAN, std=STD):
    return Pictures(v1.ToTensor(), v1.Normalize(mean, std))


NORMALISED = {
    "v1": normalised,
    "v2": lambda: Pictures(v2_floats(), v2.Normalize(MEAN, STD, inplace=True)),
    "v2 with a label": lambda: Pictures(v2_floats(), lambda x: v2.Normalize(MEAN, STD)(x, 1)[0]),
    "bytes": lambda: Pictures(v2_floats(False), v2.Normalize([124, 116, 104], [58, 57, 57])),
    "sequential": lambda: Pictures(v1.ToTensor(), torch.nn.Sequential(v1.Normalize(0.5, 0.5))),
    "preset": lambda: Pictures(
        ResNet18_Weights.DEFAULT.transforms(crop_size=16, resize_size=16),
    ),
    "timm": lambda: Pictures(create_transform(16, crop_pct=1.0)),
    "parts that differ": lambda: ConcatDataset(
        [
            Subset(normalised(), range(4)),
            Subset(Subset(normalised([0.9], [0.1]), range(4, COUNT)), range(4)),
            Subset(Pictures(v1.ToTensor()), range(8, COUNT)),
        ]
    ),
}


@pytest.mark.parametrize("name", NORMALISED)
def test_a_normalised_dataset_is_read_as_the_plain_one(opened, name):
    dataset = NORMALISED[name]()
    before, found = dataset[0][0], opened(dataset)
    assert_array_equal(pixels_of(found), Pictures().pixels)
    assert_array_equal(found.marks, opened(Pictures()).marks)  # so they share their features
    assert torch.equal(dataset[0][0], before)


def test_erasing_after_normalize_changes_only_its_patch(opened):
    erasing = v1.RandomErasing(1.0, scale=(0.3, 0.33), value="random")
    found = pixels_of(opened(Pictures(v1.ToTensor(), v1.Normalize(MEAN, STD), erasing)))
    unchanged = (found == Pictures().pixels).all(axis=3).mean(axis=(1, 2))
    assert ((unchanged > 0.6) & (unchanged < 0.8)).all()


def test_floats_that_resizing_pushed_out_of_range_keep_their_brightness(opened):
    image = torch.zeros(3, 8, 8)
    image[:, 2:6] = 1
    resized = v2.Resize(16, interpolation=v2.InterpolationMode.BICUBIC)(image)
    assert resized.min() < 0 and resized.max() > 1
    expected = (resized.clamp(0, 1) * 255).round().permute(1, 2, 0)
    for values in (resized, resized * 255):
        assert_array_equal(pixels_of(opened([(values, 0)]))[0], expected)


def by_function(image):
    return v1.functional.normalize(image, MEAN, STD)


REFUSED = {
    "a function": lambda: Pictures(v1.ToTensor(), by_function),
    "bright images only": lambda: Subset(Pictures(v1.ToTensor(), by_function), [9, 10, 11]),
    "from -1 to 1": lambda: Pictures(v1.ToTensor(), lambda x: 2 * x - 1),
    "bytes less their mean": lambda: Pictures(np.float32, lambda x: x - 120),
    "before Normalize": lambda: Pictures(v1.ToTensor(), by_function, v1.Normalize(0, 1)),
    "after Normalize": lambda: Pictures(v1.ToTensor(), v1.Normalize(0, 1), by_function),
    "stored digits": lambda: TensorDataset(
        (torch.eye(16).expand(2, 1, -1, -1) - 0.1307) / 0.3081, torch.arange(2)
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_normalisation_that_cannot_be_undone_is_named(opened, name):
    with pytest.raises(ValueError, match="without its normalisation"):
        opened(REFUSED[name]())
