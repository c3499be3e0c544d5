"""Made-up pictures for the tests of copies and image quality."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from coreness.sources.image_files import MARKS, ImageFiles, digest_of
from coreness.sources.pixels import decoded


def scene(rng, side=32):
    """Like a photo, it has detail at every scale, and sharp edges."""
    waves = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.rfftfreq(side), indexing="ij"))
    noise = rng.normal(size=(1, side, side)) + 0.4 * rng.normal(size=(3, side, side))
    values = np.fft.irfft2(np.fft.rfft2(noise) / (waves + 1 / side) ** 1.4).transpose(1, 2, 0)
    picture = Image.fromarray((120 + 40 * values / values.std()).clip(0, 255).astype(np.uint8))
    for _ in range(4):
        corners = rng.uniform(0, side, 2) + rng.normal(0, side / 6, (3, 2))
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), tuple(rng.integers(0, 210, 3)))
    return picture


def page(rng):
    """The same letterhead, table and margins around other words."""
    picture, font = Image.new("RGB", (240, 320), "white"), ImageFont.load_default_imagefont()
    draw = ImageDraw.Draw(picture)
    draw.ellipse((20, 10, 60, 50), "navy")
    for left in range(70, 220, 25):
        draw.rectangle((left, 15, left + 14, 45), "black")
        draw.rectangle((left - 30, 285, left - 16, 305), "black")
    for top in range(60, 275, 12):
        line = "".join(rng.choice([*string.ascii_lowercase, *" " * 6], 33))
        draw.text((20, top), line, "grey", font)
    return picture


def night_photo(rng):
    """A nearly black scene under a camera's bright caption."""
    picture = scene(rng, 96).point(lambda value: value // 16)
    ImageDraw.Draw(picture).text(
        (3, 82), "CAM 1  21:04", "white", ImageFont.load_default_imagefont()
    )
    return picture


def white_icon(rng):
    picture = Image.new("RGBA", (48, 48), (255, 255, 255, 0))
    ImageDraw.Draw(picture).polygon(rng.uniform(4, 44, 14).tolist(), "white")
    return picture


def as_files(pictures):
    """The images and their marks, as if each picture were a file."""
    marks = np.zeros(len(pictures), MARKS)
    marks["digest"] = [digest_of(picture.tobytes()) for picture in pictures]
    marks["width"], marks["height"] = np.array([picture.size for picture in pictures]).T
    return ImageFiles.of(marks, 8, lambda row, side: decoded(pictures[row])), marks
