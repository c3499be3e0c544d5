"""Users' files, as they really save them."""

import os
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder

from coreness.sources.image_search import ImageFinder
from coreness.sources.label_tables import list_table
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache


@pytest.fixture
def opened(roots):
    def call(source, labels=None, skip=False):
        return open_source(source, Reading(labels, skip_unreadable=skip), 16, Cache(roots["cache"]))

    return call


def test_rows_are_in_imagefolders_order_and_litter_is_ignored(opened, photos):
    train = photos / "train"
    (train / "n01" / "été, 2").mkdir()
    for name in ("été, 2/a b.PNG", "Z.png", "été.png"):
        shutil.copy(train / "n03" / "0.JPEG", train / "n01" / name)
    expected = [(path, label) for path, label in ImageFolder(train).samples]
    for name in (
        ".DS_Store",
        "n01/Thumbs.db",
        "n01/._1.JPEG",
        "n02/.ipynb_checkpoints/1.JPEG",
        "__MACOSX/x.jpg",
    ):
        (train / name).parent.mkdir(exist_ok=True)
        (train / name).write_bytes(b"litter")
    (train / "n01" / "loop").symlink_to(train)
    for source in (photos, train):
        found = opened(source)
        paths = [str(source / name) for name in found.names[: found.indexed]]
        assert list(zip(paths, found.data.train.labels, strict=True)) == expected
    assert opened(photos).data.test.labels.tolist() == [0, 0, 0, 2, 2, 2]


def test_held_out_images_are_never_a_class(opened, photos):
    (photos / "train").rename(photos / "Training")
    (photos / "val").rename(photos / "validation")
    first = opened(photos).data
    (photos / "validation").rename(photos / "Training/val")
    for data in (first, opened(photos / "Training").data):
        assert (data.class_names, len(data.train), len(data.test)) == (["n01", "n02", "n03"], 36, 6)


def test_a_class_may_be_called_train(opened, photos):
    (photos / "train" / "n01").rename(photos / "train" / "train")
    assert opened(photos / "train").data.class_names == ["n02", "n03", "train"]


def test_unreadable_images_are_listed_at_once_or_skipped_in_place(opened, photos):
    train = photos / "train"
    names = opened(train).names
    (train / names[1]).write_bytes(b"")
    (train / names[5]).write_bytes((train / names[5]).read_bytes()[:-60])
    (train / names[13]).unlink()
    (train / names[13]).symlink_to("nowhere")
    Image.new("1", (9000, 9000)).save(train / names[20], "PNG")
    with pytest.raises(ValueError, match="4 of 36 images") as error:
        opened(train)
    for row, cause in (
        (1, "empty"),
        (5, "truncated"),
        (13, "missing"),
        (20, "more than 80 million"),
    ):
        assert f"{names[row]}: {cause}" in str(error.value)
    found = opened(train, skip=True)
    assert found.names == names
    assert found.data.train.rows.tolist() == sorted(set(range(36)) - {1, 5, 13, 20})


CLEAN = 'path,label\na/1.jpg,NA\n"b/é, 2.jpg",007\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "path;label\na/1.jpg;NA\n;\n\nb/é, 2.jpg;007",
        "My photos, 2026\n\nLabel\tnotes\tFile Name\nNA\tx\ta/1.jpg\n007\t\tb\\é, 2.jpg\n",
        ' PATH , Class ,\na/1.jpg , NA ,\n"b/é, 2.jpg", "007",\n',
        "sep=;\npath;label\na/1.jpg;NA\npath;label\nb/é, 2.jpg;007\n",
        CLEAN.partition("\n")[2],
    ],
)
def test_a_table_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    finder = ImageFinder(tmp_path, ["a/1.jpg", "b/é, 2.jpg"])
    found = [(e.name, *e.labels) for e in list_table(tmp_path / "t.csv", Reading(), finder).entries]
    assert found == [("a/1.jpg", "NA"), ("b/é, 2.jpg", "007")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"path,label\na.jpg,\n", "gives no image a label"),
        (b"path,label\nb, 2.jpg,cat\n", "line 2 has 3 cells"),
        (b'path,label\na.jpg,"cat\nb.jpg,dog\n', "quote left open"),
        (b"photo,kind,owner\na.jpg,cat,Jo\n", "kind, owner. Choose it with --label-column"),
        (b"path,label,split\na.jpg,cat,maybe\n", "split must be"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "columns path and label"),
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        list_table(tmp_path / "t.csv", Reading(), ImageFinder(tmp_path, ["a.jpg"]))


def test_a_tables_held_out_rows_keep_their_places(opened, photos):
    rows = "train/n01/0.JPEG,a,train", "val/n01/0.JPEG,a,Test", "train/n02/0.JPEG,b,train"
    (photos / "t.csv").write_text("\n".join(["path,label,split", *rows]))
    found = opened(photos / "t.csv")
    assert (found.indexed, found.rows.tolist()) == (3, [0, 2, 1])


def test_embeddings_are_mapped_and_never_unpickled(opened, tmp_path, rng):
    features, labels = rng.normal(size=(6, 4)).astype(np.float32), ["NA", "007", "7"] * 2
    np.save(tmp_path / "x.npy", features)
    np.save(tmp_path / "y.npy", np.array(labels, "S"))
    np.savez(tmp_path / "both.npz", labels=labels, embeddings=np.asfortranarray(features))
    np.savez_compressed(tmp_path / "small.npz", features)
    (tmp_path / "y.txt").write_text("\n".join(labels) + "\n\n")
    (tmp_path / "y.csv").write_text("id;Label\n" + "".join(f"0;{label}\n" for label in labels))
    for line in ("{};", "0\t{}"):
        (tmp_path / "z.csv").write_text("\n".join(map(line.format, ["label", *labels])).lstrip("0"))
        assert opened(tmp_path / "x.npy", tmp_path / "z.csv").labels == labels
    for source, file in (
        ("x.npy", "y.npy"),
        ("x.npy", "y.txt"),
        ("both.npz", None),
        ("small.npz", "y.csv"),
    ):
        found = opened(tmp_path / source, file and tmp_path / file)
        assert_array_equal(found.data.train.images[:, 0, 0], features)
        assert found.labels == labels
        array = found.data.train.images
        while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
            array = array.base
        assert isinstance(array, np.memmap) == (source != "small.npz")

    np.save(tmp_path / "objects.npy", np.array(labels, object))
    np.save(tmp_path / "few.npy", np.arange(5))
    for file, message in (
        ("objects.npy", "never loaded"),
        ("few.npy", "5 labels for 6"),
        (None, "--labels"),
    ):
        with pytest.raises(ValueError, match=message):
            opened(tmp_path / "x.npy", file and tmp_path / file)


def test_a_torch_dataset_gives_the_pixels_of_its_files(opened, photos):
    everyone = np.arange(36)
    expected = opened(ImageFolder(photos / "train")).data.train
    assert_allclose(
        expected.images[everyone].mean(), opened(photos).data.train.images[everyone].mean(), atol=2
    )
    for transform in (transforms.ToTensor(), transforms.PILToTensor(), np.asarray):
        found = opened(ImageFolder(photos / "train", transform, torch.tensor)).data.train
        assert_array_equal(found.images[everyone], expected.images[everyone])
        assert_array_equal(found.labels, expected.labels)
    with pytest.raises(ValueError, match=r"dataset\[0\].*coreness\.select"):
        opened(torch.utils.data.TensorDataset(torch.ones(3, 5), torch.ones(3)))


def test_a_file_that_is_edited_after_its_check_is_not_read_as_the_old_one(opened, photos):
    images, everyone = opened(photos).data.train.images, np.arange(36)
    expected, path = images[everyone], photos / "train/n01/0.JPEG"
    (photos / "link").hardlink_to(path)  # this touches the file, and leaves its content
    os.utime(path, (1, 1))
    assert_array_equal(images[everyone], expected)
    shutil.copy(photos / "train/n02/0.JPEG", path)
    with pytest.raises(ValueError, match=r"0\.JPEG was changed"):
        images[everyone]
