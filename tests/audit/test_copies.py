"""Copies among images, which are confirmed in the pixels."""

import numpy as np
import pytest
from drawn_images import as_files, night_photo, page, scene, white_icon
from PIL import Image, ImageOps
from planted_copies import CHANGES, as_jpeg, brighter, cropped

from coreness.audit import pixel_copies
from coreness.audit.copies import find_copies
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.storage.cache import default_cache


def copies_in(pictures, features=None, file_sizes=0):
    """The features stand in for a network's, and like those they change when an image turns."""
    images, marks = as_files(pictures)
    marks["bytes"] = file_sizes
    if features is None:
        small = np.stack([picture.convert("L").resize((4, 4)) for picture in pictures])
        features = (small + small[..., ::-1].astype(np.float32)).reshape(len(pictures), -1)
        features -= features.mean(axis=1, keepdims=True)
    return find_copies(features, cosine_neighbours(features), images, marks, default_cache())


def same_groups(found, wanted):
    pairs = set(zip(found["groups"].tolist(), np.asarray(wanted).tolist(), strict=True))
    return len(pairs) == len(set(wanted)) == len(set(found["groups"]))


def noisy(picture, rng):
    values = np.asarray(picture) + rng.normal(0, 2, (*picture.size[::-1], 1))
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(("side", "each"), [(32, 12), (96, 3)])
def test_every_kind_of_copy_is_found_and_nothing_else(side, each, rng):
    changes = [*CHANGES.values()] * each
    pictures = [scene(rng, side) for _ in changes]
    pictures += [change(picture) for change, picture in zip(changes, pictures, strict=True)]
    assert same_groups(copies_in(pictures), [*range(len(changes))] * 2)


def test_a_turned_copy_is_found_though_the_features_say_nothing(rng):
    pictures = [scene(rng) for _ in range(70)]
    pictures += [pictures[turn].transpose(turn) for turn in range(7)]
    assert same_groups(copies_in(pictures, rng.normal(size=(77, 16))), [*range(70), *range(7)])


def test_a_shot_that_was_edited_and_squeezed_is_found_though_it_is_not_the_nearest(rng):
    """ciFAIR's near-duplicates are like this: one photo, edited before it was made 32 pixels."""
    shots = [scene(rng, 96) for _ in range(19)]
    edited = [
        cropped(shot, *rng.uniform(0, 0.1, 4)).point(lambda value: 255 * (value / 255) ** 0.7)
        for shot in shots
    ]
    pictures = [picture.resize((32, 32)) for picture in shots + edited]
    features = rng.normal(size=(38, 64)) + 5 * np.tile(np.arange(19) % 2, 2)[:, None]
    assert same_groups(copies_in(pictures, features), [*range(19)] * 2)


@pytest.mark.parametrize("few", [10_000, 0])
def test_groups_of_any_size_are_whole_when_every_image_has_copies(few, monkeypatch, rng):
    """The frames of each clip come in two looks, each of which fills its members' neighbours."""
    monkeypatch.setattr(pixel_copies, "_FEW", few)
    wanted = np.repeat(range(5), [2, 6, 12, 50, 250 if few else 50])
    clips = [scene(rng) for _ in range(5)]
    looks = [(clip, cropped(clip, 0.1, 0, 0, 0.1)) for clip in clips]
    pictures = [noisy(looks[clip][frame % 2], rng) for frame, clip in enumerate(wanted)]
    assert same_groups(copies_in(pictures), wanted)


def test_thousands_of_identical_files_hide_no_other_copy(rng):
    first, second = scene(rng), scene(rng)
    found = copies_in([first] * 5000 + [second] * 30 + [cropped(first, 0.05, 0.05, 0.05, 0.05)])
    assert same_groups(found, [0] * 5000 + [1] * 30 + [0])
    assert (found["similarity"][:-1] == 1).all()


@pytest.mark.parametrize("change", ["fade", "pan"])
def test_a_slow_change_from_one_picture_to_another_is_no_group(change, rng):
    first, last, wide = scene(rng), scene(rng), scene(rng, 96)
    frames = [
        Image.blend(first, last, step / 40)
        if change == "fade"
        else wide.crop((step, 0, step + 32, 32))
        for step in range(41)
    ]
    groups = copies_in(frames)["groups"]
    assert groups[0] != groups[-1]
    assert len(set(groups)) < 8


@pytest.mark.parametrize("draw", [night_photo, page, white_icon])
def test_unrelated_images_of_one_look_are_no_copies(draw, rng):
    pictures = [draw(rng) for _ in range(16)]
    again = pictures[0] if draw is white_icon else as_jpeg(pictures[0], 90)
    assert same_groups(copies_in([*pictures, again]), [*range(16), 0])


def test_trousers_that_look_alike_are_no_copies(fashion):
    trousers = fashion.train.images[fashion.train.labels == 1][:100, ..., 0]
    pictures = [Image.fromarray(pixels).convert("RGB") for pixels in trousers]
    found = copies_in([*pictures, ImageOps.mirror(pictures[0]), brighter(pictures[1], 0.8)])
    assert same_groups(found, [*range(len(pictures)), 0, 1])


def test_one_shape_in_two_colours_is_two_images(rng):
    shape = white_icon(rng).getchannel("A")
    pictures = [ImageOps.colorize(shape, "white", colour) for colour in ("red", "blue")]
    assert same_groups(copies_in(pictures), [0, 1])


def test_the_keeper_is_the_largest_and_then_the_least_compressed(rng):
    whole = scene(rng, 48)
    pictures = [ImageOps.scale(whole, 0.75), as_jpeg(whole, 50), whole, whole, scene(rng)]
    found = copies_in(pictures, file_sizes=[9000, 1000, 5000, 5000, 1])
    assert same_groups(found, [0, 0, 0, 0, 1])
    assert found["preference"][:4].argsort().tolist() == [0, 1, 3, 2]
    assert found["similarity"][2:].tolist() == [1, 1, 1]
    assert ((found["similarity"][:2] > 0.9) & (found["similarity"][:2] < 1)).all()


@pytest.mark.parametrize("sizes", [[(1, 1)], [(1, 1), (2, 500)], [(64, 64), (70, 64), (500, 3)]])
def test_blank_images_of_any_size_are_no_copies(sizes):
    pictures = [Image.new("RGB", size, "grey") for size in sizes]
    assert same_groups(copies_in(pictures), range(len(sizes)))


def test_a_close_crop_is_similar_to_its_keeper_from_whichever_side_it_aligns(rng):
    pictures = [scene(rng, 60) for _ in range(20)]
    found = copies_in(pictures + [cropped(picture, 0, 0, 0.35, 0.2) for picture in pictures])
    assert len(set(found["groups"])) < 35
    assert found["similarity"].min() > 0.8
