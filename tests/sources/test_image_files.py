"""Image files as cameras, sensors and editors write them."""

import io
import pickle
import struct
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from coreness.sources import image_files, pixels, stores
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache

GREY = np.linspace(4, 251, 32 * 32).reshape(32, 32).astype(np.uint8)
COLOUR = np.dstack([GREY, GREY.T, GREY[::-1]])


def saved(image, form, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, form, **options
    )
    return file.getvalue()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, photometric="rgb" if values.ndim == 3 else None, **options)
    return file.getvalue()


def tagged(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.fixture
def checked(tmp_path):
    def call(*contents):
        names = [str(image_files.digest_of(content)) for content in contents]
        for name, content in zip(names, contents, strict=True):
            if not (tmp_path / name).exists():
                (tmp_path / name).write_bytes(content)
        return image_files.check_files(stores.Files(tmp_path, names), 32, Cache(tmp_path / "cache"))

    return call


@pytest.fixture
def read(checked):
    def call(*contents):
        images, _, causes = checked(*contents)
        assert not causes
        return images[np.arange(len(contents))].astype(int)

    return call


def test_every_mode_and_format_gives_the_same_picture(read):
    image, wide = Image.fromarray(GREY), GREY.astype(np.uint16)
    for number, content in enumerate(
        [
            *(saved(image.convert(mode), "PNG") for mode in ("L", "P", "RGBA", "LA")),
            saved(wide * 257, "PNG"),
            saved(wide * 16, "TIFF"),
            saved((wide * 257).astype(">u2"), "TIFF"),
            saved(GREY.astype(np.float32) / 255, "TIFF"),
            tiff(GREY / 255),
            saved(image.convert("RGB").convert("CMYK"), "JPEG", quality=95),
            saved(image.convert("RGB"), "BMP"),
            saved(image.convert("RGB"), "WEBP", lossless=True),
            saved(image.convert("RGB"), "AVIF", quality=95),
        ]
    ):
        assert_allclose(read(content)[0], np.dstack([GREY] * 3), atol=3, err_msg=str(number))
    assert (read(saved(Image.new("RGBA", (9, 20), (200, 0, 0, 0)), "PNG")) == 255).all()


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(
    "write",
    [
        imagecodecs.png_encode,
        lambda values: imagecodecs.png_encode(np.dstack([values, np.full((32, 32), 65535, "u2")])),
        tiff,
        lambda values: tiff(values, compression="lzw"),
        lambda values: tiff(values.transpose(2, 0, 1), planarconfig="separate"),
        lambda values: tiff(values.astype(np.float32)),
    ],
)
def test_deep_colour_keeps_its_contrast(read, write, bits):
    values = (COLOUR / 255 * (2**bits - 1)).round().astype(np.uint16)
    assert_allclose(read(write(values))[0], COLOUR, atol=1)


def test_a_white_icon_stays_visible(read):
    values = np.full((32, 32, 4), 255, np.uint8)
    values[16:, :, 3] = 0
    found = read(saved(values, "PNG"))[0]
    assert (found[:16] == 255).all() and (found[16:] == 0).all()


def test_a_deep_drawing_keeps_its_transparency(read):
    values = np.zeros((32, 32, 4), np.uint16)
    values[:16, :, 3] = 65535
    found = read(imagecodecs.png_encode(values))[0]
    assert (found[:16] == 0).all() and (found[16:] == 255).all()


@pytest.mark.parametrize(
    "levels",
    [
        lambda scene: (29_000 + 4 * scene).astype(np.uint16),
        lambda scene: (scene / 10 + 18).astype(np.float32),
        lambda scene: (scene * 8 - 1000).astype(np.int16),
        lambda scene: (scene * 8).astype(np.uint16),
    ],
    ids=["kelvin in hundredths", "celsius", "hounsfield", "11 bits"],
)
def test_one_scale_serves_the_set(read, levels):
    scene = GREY.astype(float) / 2
    hot = scene.copy()
    hot[:4, :4] = 255
    plain, with_spot = read(tiff(levels(scene)), tiff(levels(hot)))
    assert_array_equal(plain[4:], with_spot[4:])
    assert np.ptp(with_spot) > 220 and np.ptp(plain) > 100


def test_features_are_not_reused_under_another_scale(checked):
    dim, bright, plain = (
        tiff(GREY.astype("u2") * 4),
        tiff(GREY.astype("u2") * 256),
        saved(GREY, "PNG"),
    )
    alone, together = checked(dim, plain)[0].digests, checked(dim, plain, bright)[0].digests
    assert alone[0] != together[0] and alone[1] == together[1]


def test_one_stray_image_or_missing_values_do_not_flatten_the_set(read):
    scenes = [(29_000 + 4.0 * GREY + shift).astype(np.float32) for shift in range(150)]
    scenes[1][:8] = np.nan
    found = read(*map(tiff, [*scenes, np.full((32, 32), 6e4, np.float32)]))
    assert np.ptp(found[0]) > 180 and (found[1, :8] == 0).all()


def test_a_datasets_deep_images_share_a_scale(tmp_path):
    scene = GREY.astype(np.uint16) * 3
    hot = np.where(np.arange(32)[:, None] < 4, 4095, scene).astype(np.uint16)
    for wrap in (np.asarray, Image.fromarray):
        items = [(wrap(scene), 0), (wrap(hot), 0)]
        plain, with_spot = open_source(items, Reading(), 32, Cache(tmp_path)).images[np.arange(2)]
        assert_array_equal(plain[4:], with_spot[4:])


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright_as_pillow_turns_them(checked, form, orientation):
    content = saved(COLOUR[:20], form, exif=tagged(orientation))
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    images, marks, _ = checked(content)
    assert_array_equal(images.picture(0, 32), expected.convert("RGB"))
    assert (marks["width"][0], marks["height"][0]) == expected.size


def test_an_exif_tag_of_the_wrong_type_is_harmless(read):
    # The orientation, then XResolution as text where it should be a fraction.
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    content = saved(Image.fromarray(GREY).rotate(90), "JPEG", exif=exif, quality=95)
    assert_allclose(read(content)[0, ..., 0], GREY, atol=3)


def test_heic_is_read_or_names_its_extra(read, checked, monkeypatch, request):
    content = (request.path.parent / "gradient.heic").read_bytes()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pi_heif", None)
        pixels._heif_format.cache_clear()
        assert "coreness[heic]" in checked(content)[2][0]
    assert np.abs(read(content)[0] - COLOUR).mean() < 4


@pytest.mark.filterwarnings("ignore")
def test_every_damaged_file_gets_a_cause_or_is_read(checked, rng):
    wholes = [saved(COLOUR, form, exif=tagged(6)) for form in ("JPEG", "PNG", "TIFF", "WEBP")]
    wholes += [tiff(COLOUR / 255), imagecodecs.png_encode(COLOUR.astype(np.uint16))]
    damaged = []
    for whole in wholes * 20:
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(8, 120, 2)] = rng.integers(0, 256, 2)
        damaged.append(content.tobytes())
    images, marks, causes = checked(*damaged)
    assert 0 < len(causes) < len(damaged)
    assert images[np.flatnonzero(marks["digest"])].shape[0] == len(damaged) - len(causes)


def test_only_touched_files_are_checked_again(checked, monkeypatch):
    first, second = saved(GREY, "PNG"), saved(COLOUR, "PNG")
    checked(first)
    seen, decode = [], image_files.decode
    monkeypatch.setattr(image_files, "decode", lambda c, side: seen.append(c) or decode(c, side))
    checked(first, second)
    assert seen == [second]
    monkeypatch.setattr(image_files, "PIXELS_CODE", "edited")
    checked(first)
    assert seen == [second, first]


def test_files_whose_state_cannot_be_read_keep_their_own_marks(checked, monkeypatch):
    contents = saved(GREY, "PNG"), saved(COLOUR[:9], "PNG")
    expected = checked(*contents)[1]
    monkeypatch.setattr(stores, "file_state", lambda path: 0)
    assert_array_equal(checked(*contents)[1], expected)


def test_images_can_be_sent_to_another_process(checked):
    images = checked(saved(COLOUR, "PNG"))[0]
    assert_array_equal(pickle.loads(pickle.dumps(images))[np.arange(1)][0], COLOUR)
