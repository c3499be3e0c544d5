"""From an image file as people save it to an upright RGB picture."""

import io
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from coreness.foundation.arrays import Array
from coreness.foundation.revisions import code_revision
from coreness.sources.intensity import Scale, to_bytes

PIXELS_CODE = code_revision(2, __name__)
"""Part of the cache key of whatever is made from decoded images."""

LOADER_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
"""Those that torchvision's ImageFolder reads."""
SUFFIXES = LOADER_SUFFIXES | {".avif", ".heic", ".heif", ".jfif", ".jpe"}
PIXEL_LIMIT = 80_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TOO_LARGE = f"more than {PIXEL_LIMIT // 10**6} million pixels"
_ORIENTATION, _BITS_PER_SAMPLE = 0x0112, 0x0102
_PNG_DEPTH = 24
_NEARLY_WHITE = 235
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadableError(ValueError):
    """Its text is the cause alone, such as "empty"."""


class Decoded(NamedTuple):
    values: Image.Image | Array
    """An array of (height, width) or (height, width, 3) if they don't fit in bytes."""
    turn: Image.Transpose | None
    """What makes it upright."""
    size: tuple[int, int]
    """The upright width and height in the file, which may be more than was decoded."""


def decode(content: bytes, side: int) -> Decoded:
    """A JPEG is decoded at a reduced scale, which is faster, but to no less than `side` pixels."""
    try:
        return _decode(content, side)
    except UnreadableError:
        raise
    except Image.DecompressionBombError:
        cause = _TOO_LARGE
    except UnidentifiedImageError:
        cause = "not a readable image" if content else "empty"
    except Exception as error:  # the decoders raise every kind on a damaged file
        cause = f"truncated or damaged ({error})"
    raise UnreadableError(cause)


def _decode(content: bytes, side: int) -> Decoded:
    heif = content[4:8] == b"ftyp" and any(brand in content[8:40] for brand in _HEIF_BRANDS)
    try:
        image = Image.open(io.BytesIO(content), formats=_heif_format() if heif else _FORMATS)
    except UnidentifiedImageError:
        if not content.startswith(_TIFF_STARTS):
            raise
        return decoded(_colours(_deep_tiff(content)))  # Pillow opens no TIFF of coloured floats
    width, height = image.size
    if width * height > PIXEL_LIMIT:
        raise UnreadableError(_TOO_LARGE)
    if image.mode in ("RGB", "RGBA") and (values := _deep_colour(image, content)) is not None:
        return decoded(_colours(values), _turn(image))
    image.draft("RGB", (side, side))
    image.load()  # this turns a TIFF upright, and drops its tag
    return decoded(image, _turn(image), (width, height) if image.format != "TIFF" else None)


def decoded(
    values: Image.Image | Array,
    turn: Image.Transpose | None = None,
    size: tuple[int, int] | None = None,
) -> Decoded:
    if isinstance(values, Image.Image) and values.mode.startswith(("I", "F")):
        values = np.asarray(values)  # convert() would clip these to white
    if size is None:
        size = values.size if isinstance(values, Image.Image) else values.shape[1::-1]
    sideways = turn in [_UPRIGHT[tag] for tag in (5, 6, 7, 8)]
    return Decoded(values, turn, size[::-1] if sideways else size)


def _turn(image: Image.Image) -> Image.Transpose | None:
    """ImageOps.exif_transpose also rewrites the other tags, and fails on one of a wrong type."""
    with suppress(Exception):  # damaged tags leave the pixels whole
        return _UPRIGHT.get(image.getexif().get(_ORIENTATION, 1))
    return None


@cache
def _heif_format() -> tuple[str]:
    try:
        from pi_heif import register_heif_opener
    except ImportError:
        raise UnreadableError("a HEIC photo, which needs the extra coreness[heic]") from None
    register_heif_opener(thumbnails=False)
    return ("HEIF",)


def _deep_colour(image: Image.Image, content: bytes) -> Array | None:
    """Pillow keeps the high byte of each 16-bit value, which for 10 bits is nearly black."""
    if image.format == "PNG" and content[_PNG_DEPTH] == 16:
        from imagecodecs import png_decode

        values = png_decode(content)
    elif image.format == "TIFF" and np.max(image.getexif().get(_BITS_PER_SAMPLE, 8)) > 8:
        values = _deep_tiff(content)
    else:
        return None
    drawing = image.mode == "RGBA" and np.ptp(values[..., -1])  # these use all 16 bits
    return None if drawing else values


def _deep_tiff(content: bytes) -> Array:
    from tifffile import TiffFile

    with TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        if page.imagewidth * page.imagelength > PIXEL_LIMIT:
            raise UnreadableError(_TOO_LARGE)
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise UnreadableError("a TIFF of more than 4 channels")
        values = page.asarray()
        return np.moveaxis(values, 0, -1) if page.axes == "SYX" else values


def _colours(values: Array) -> Array:
    return values if values.ndim == 2 else values[..., 0 if values.shape[2] < 3 else slice(3)]


def to_picture(image: Decoded, scales: dict[int, Scale]) -> Image.Image:
    """Upright and in RGB, with transparency over white, or over black for a white drawing."""
    picture = image.values
    if not isinstance(picture, Image.Image):
        picture = Image.fromarray(to_bytes(picture, scales))
    if picture.has_transparency_data:  # what lies under a transparent pixel is arbitrary
        picture = picture.convert("RGBA")
        seen = ImageStat.Stat(picture.convert("L"), picture.getchannel("A"))
        behind = "black" if seen.sum[0] > _NEARLY_WHITE * seen.count[0] else "white"
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, behind), picture)
    picture = picture if picture.mode == "RGB" else picture.convert("RGB")
    return picture if image.turn is None else picture.transpose(image.turn)


def central_square(picture: Image.Image, size: int) -> Array:
    return np.asarray(ImageOps.fit(picture, (size, size)))
