"""Users' files, as they really save them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder

from coreness.sources.description import describe
from coreness.sources.image_search import ImageFinder
from coreness.sources.label_tables import list_table
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache


@pytest.fixture
def opened(roots):
    def call(source, labels=None, skip=False, **options):
        reading = Reading(labels, skip_unreadable=skip, **options)
        return open_source(source, reading, 16, Cache(roots["cache"]))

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


def test_val_and_test_are_both_held_out(opened, photos):
    shutil.copytree(photos / "train/n02", photos / "test/n02")
    found = opened(photos)
    assert (found.indexed, len(found.data.test)) == (36, 18)
    assert set(found.data.train.images.digests) >= set(found.data.test.images.digests[6:])


def test_a_table_gives_label_sets_groups_and_a_description(opened, photos):
    rows = ["0,cat,g,train", "0,owl,g,train", "1,cat,,train", "2,,,train", "3,cat,g,val"]
    rows += ["4,fox,h,test", "99,cat,,train"]
    (photos / "t.csv").write_text("\n".join(["id,label,group,set,age", *rows]))
    found = opened(photos / "t.csv", skip=True, images=photos / "train/n01")
    assert found.labels == ["owl", "cat", None, "cat", "fox", "cat"]
    assert found.label_sets[:3] == [("cat", "owl"), ("cat",), ()]
    assert found.rows.tolist() == [0, 1, 3]
    assert (found.data.train.groups.tolist(), found.data.test.groups.tolist()) == ([0, 1], [0])
    assert describe(found) == [
        "Read 6 images from a table: 4 train, 1 val, 1 test.",
        "2 classes for training: cat (2), owl (1).",
        "Samples with several labels: 1.",
        "2 groups of 1 to 2 samples: g, h. Samples in no group: 3.",
        "Groups that are both in training and held out: g.",
        "Columns: paths from id; labels from label; splits from set; groups from group.",
        "Columns that are not used: age.",
        "Several rows count as one sample with all their labels, for 1 image.",
        "Samples with no label, which are not trained on or scored: 1.",
        "Left out: 1 image that cannot be read.",
        "Not scored: 1 held-out sample of classes with no training sample: fox.",
    ]


def test_embeddings_have_splits_groups_and_missing_labels(opened, tmp_path):
    np.save(x := tmp_path / "x.npy", np.eye(4))
    Path("y.csv").write_text("breed,clip,is_valid\na,1,0\n,1,0\nb,2,0\na,3,1\n")
    columns = {"y": ["a", "", "b", "a"], "clip": [1, 1, 2, 3], "split": ["train"] * 3 + ["val"]}
    np.savez("all.npz", x=np.eye(4), **columns)
    for found in (
        opened(x, Path("y.csv"), label_column="breed", group_column="clip"),
        opened("all.npz", group_column="clip"),
    ):
        assert (found.labels, found.groups) == (["a", None, "b", "a"], [*"1123"])
        assert (found.data.train.rows.tolist(), found.data.test.rows.tolist()) == ([0, 2], [3])
    assert opened(x, needs_labels=False).labels == [None] * 4
    for values, expected in (
        ([0, -1, 1, -1], [0, None, 1, None]),
        ([1, -1, 1, -1], [1, -1, 1, -1]),
        ([0, np.nan, 1, 1], [0, None, 1, 1]),
        ([[0, 1], [1, 0], [0, 0], [0, 1]], [1, 0, None, 1]),
    ):
        np.save("y.npy", values)
        assert opened(x, Path("y.npy"), needs_labels=False).labels == expected
    with pytest.raises(ValueError, match="--group-pattern doesn't apply to embeddings"):
        opened(x, group_pattern="a")
    Path("cut.npz").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"cut\.npz is not a whole array"):
        opened(x, Path("cut.npz"))


def test_classes_that_are_spelled_alike_are_pointed_out(opened):
    np.savez("x.npz", x=np.eye(5), y=["cat", "Cat", "3", "3.0", "30"])
    assert describe(opened("x.npz"))[-1].endswith("alike: '3' and '3.0', 'Cat' and 'cat'.")


def test_a_thousand_classes_are_described_in_two_lines(opened):
    np.savez("x.npz", x=np.ones((2001, 2)), y=np.arange(2001) % 1000)
    assert describe(opened("x.npz")) == [
        "Read 2,001 embeddings, with none held out.",
        "1,000 classes for training, of 2 to 3 samples each: 0, 1, 2, 3, 4 and 995 more.",
    ]
