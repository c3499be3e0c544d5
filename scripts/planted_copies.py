"""The ways in which the benchmark and the tests alter an image."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps


def as_jpeg(image: Image.Image, quality: int) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file).convert("RGB")


def cropped(
    image: Image.Image, left: float, top: float, right: float, bottom: float
) -> Image.Image:
    width, height = image.size
    borders = round(left * width), round(top * height), round(right * width), round(bottom * height)
    return ImageOps.crop(image, borders)


def brighter(image: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(factor)


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "saved again without loss": lambda image: image,
    "JPEG at quality 75": lambda image: as_jpeg(image, 75),
    "resized to 75%": lambda image: ImageOps.scale(image, 0.75),
    "cropped by 5% a side": lambda image: cropped(image, 0.05, 0.05, 0.05, 0.05),
    "20% brighter": lambda image: brighter(image, 1.2),
    "mirrored": ImageOps.mirror,
    "turned by 90°": lambda image: image.rotate(90, expand=True),
}
HARDER_CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG at quality 40": lambda image: as_jpeg(image, 40),
    "resized to 50%": lambda image: ImageOps.scale(image, 0.5),
    "cropped by 15% on two sides": lambda image: cropped(image, 0, 0, 0.15, 0.15),
    "cropped, mirrored, brighter and JPEG": lambda image: as_jpeg(
        brighter(ImageOps.mirror(cropped(image, 0.05, 0.05, 0.05, 0.05)), 1.1), 75
    ),
    "cropped and turned by 90°": lambda image: cropped(image, 0.05, 0.05, 0.05, 0.05).rotate(
        90, expand=True
    ),
}
FAULTS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "blank": lambda image: Image.new("RGB", image.size, image.getpixel((0, 0))),
    "dark": lambda image: brighter(image, 0.1),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(max(2, image.width / 100))),
    "tiny": lambda image: ImageOps.scale(image, 0.2),
}


def video_frame(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As from a shaking camera, with a flickering light, a noisy sensor and compression."""
    moved = brighter(cropped(image, *rng.uniform(0, 0.06, 4)), rng.uniform(0.9, 1.1))
    values = np.asarray(moved) + rng.normal(0, 2, (moved.height, moved.width, 1))
    return as_jpeg(Image.fromarray(values.clip(0, 255).astype(np.uint8)), 85)
