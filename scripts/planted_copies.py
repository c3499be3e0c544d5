"""The ways in which the benchmark and the tests alter a copy of an image."""

import io
from collections.abc import Callable

from PIL import Image, ImageEnhance, ImageOps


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
