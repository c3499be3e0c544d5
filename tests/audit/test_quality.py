"""Blank, dark, blurred and tiny images."""

from dataclasses import replace

import pytest
from drawn_images import as_files, scene
from PIL import Image
from planted_copies import FAULTS

from coreness.audit.quality import poor_images
from coreness.storage.cache import default_cache


def test_each_fault_is_named_and_a_sharp_subject_before_a_blur_is_none(rng):
    pictures = [scene(rng, 96) for _ in range(20)]
    portrait = FAULTS["blurred"](pictures[-1])
    portrait.paste(pictures[-1].crop((24, 24, 72, 72)), (24, 24))
    pictures[:4] = [
        fault(picture) for fault, picture in zip(FAULTS.values(), pictures, strict=False)
    ]
    assert poor_images(*as_files([*pictures, portrait]), default_cache()) == dict(enumerate(FAULTS))


@pytest.mark.parametrize("fault", ["dark", "blurred", "tiny"])
@pytest.mark.parametrize("others", [0, 8])
def test_what_much_of_a_set_shares_is_no_fault(fault, others, rng):
    pictures = [FAULTS[fault](scene(rng, 96)) for _ in range(6)]
    pictures += [scene(rng, 96) for _ in range(others)]
    assert poor_images(*as_files(pictures), default_cache()) == {}


def test_fashion_mnist_has_no_poor_images(fashion):
    pictures = [Image.fromarray(pixels[..., 0]) for pixels in fashion.train.images[:300]]
    assert poor_images(*as_files(pictures), default_cache()) == {}


def test_images_are_decoded_once(rng):
    images, marks = as_files([scene(rng), Image.new("RGB", (32, 32))])
    assert poor_images(images, marks, default_cache()) == {1: "blank"}
    assert poor_images(replace(images, picture=None), marks, default_cache()) == {1: "blank"}
