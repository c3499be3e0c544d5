"""Tables of labels as Kaggle, Roboflow, fastai and ImageNet write them."""

import json
from pathlib import Path

import pytest

from coreness.sources.columns import read_columns
from coreness.sources.image_search import ImageFinder
from coreness.sources.label_tables import list_table
from coreness.sources.listing import Reading

ABC = "a.jpg b.jpg c.jpg"


def listed(text, files=ABC, name="t.csv", **options):
    Path(name).write_text(text.replace(" / ", "\n"))
    return list_table(Path(name), Reading(**options), ImageFinder(Path(), files.split()))


def labels(text, **options):
    return ["+".join(entry.labels) for entry in listed(text, **options).entries]


def column(heading, cells):
    return f"path,{heading} / " + " / ".join(
        f"{'abcdefg'[at]}.jpg,{c}" for at, c in enumerate(cells)
    )


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("split", "train val test", "train val test"),
        ("is_valid", "False True FALSE", "train val train"),
        ("is_test", "0 1 0", "train test train"),
        ("is_training_img", "1 0 1", "train val train"),
        ("valid", "no yes no", "train val train"),
        ("is_valid,is_test", "0,0 1,0 0,1", "train val test"),
        ("subset", "training validation Testing", "train val test"),
        ("set", "TRAIN dev holdout", "train val val"),
        ("Usage", "Training PublicTest PrivateTest", "train test test"),
        ("data set", "train valid test", "train val test"),
        ("whatever", "train train test", "train train test"),
        ("split,is_valid", "train,0 val,1 test,0", "train val test"),
        ("split_name", "trn tst trn", "train test train"),
        ("use_for_training", "1 0 1", "train val train"),
        ("set", "alpha beta alpha", "train train train"),
        ("fold", "0 1 2", "train train train"),
    ],
)
def test_a_split_column_is_found_under_any_usual_heading(heading, cells, expected):
    listing = listed(column(f"label,{heading}", [f"x,{cell}" for cell in cells.split()]))
    assert [entry.split for entry in listing.entries] == expected.split()
    assert list(listing.columns) == heading.split(",")


def test_a_column_of_splits_with_another_value_is_not_passed_over():
    with pytest.raises(ValueError, match="phase must be train, val or test; got 'extra'"):
        listed(column("label,phase", ["x,train", "x,test", "x,extra"]))


def test_without_a_split_column_the_paths_hold_rows_out():
    files = "d/train/a.jpg d/val/b.jpg"
    text = "path,label / d/train/a.jpg,cat / d/val/b.jpg,cat"
    assert [e.split for e in listed(text, files).entries] == ["train", "val"]
    assert [e.split for e in listed(text, files, split_column="none").entries] == ["train"] * 2
    text = "path,label / d/train/a.jpg,train / d/val/b.jpg,val"
    assert [e.split for e in listed(text, files).entries] == ["train"] * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,breed / a,pug / b,great dane", ["pug", "great dane"]),
        ("id_code,has_cactus / a,1 / b,0", ["1", "0"]),
        (",photo,kind / 0,a.jpg,cat / 1,b.jpg,dog", ["cat", "dog"]),
        ("lesion_id,image_id,dx,age / x,a,nv,80 / x,b,mel,", ["nv", "mel"]),
        ("My pets / photo;kind / a;cat / b;dog", ["cat", "dog"]),
        ("image,MEL,NV,train / a,1.0,0.0,0.0 / b,0.0,0.0,1.0", ["MEL", "train"]),
        ("filename, Unlabeled, cat, dog / a.jpg, 0, 1, 1 / b.jpg, 1, 0, 0", ["cat+dog", ""]),
        ("image,age,cat,dog / a,3,1,0 / b,3,0,1", ["cat", "dog"]),
        ("image,cat,dog,target / a,1,0,cat / b,0,1,dog", ["cat", "dog"]),
        ("image_name,tags / a,haze primary / b,clear", ["haze+primary", "clear"]),
        ("Id,Target / a,16 0 / b,7", ["16+0", "7"]),
        (
            "fname,labels / a.jpg,car person / b.jpg,car / c.jpg,person",
            ["car+person", "car", "person"],
        ),
        (
            "Image Index,Finding Labels / a.jpg,Mass|Hernia / b.jpg,No Finding",
            ["Mass+Hernia", "No Finding"],
        ),
        ("path,labels / a.jpg,\"['x y', 'z']\" / b.jpg,[]", ["x y+z", ""]),
        (
            "filepaths,labels / a.jpg,AMERICAN CROW / b.jpg,AMERICAN COOT",
            ["AMERICAN CROW", "AMERICAN COOT"],
        ),
        (
            'path,label / a.jpg,hot dog / b.jpg,dog / c.jpg,"tench, Tinca"',
            ["hot dog", "dog", "tench, Tinca"],
        ),
        ('path,label / a.jpg,"0,5" / b.jpg,"1,5"', ["0,5", "1,5"]),
        ("path,label / a.jpg,train / b.jpg,test", ["train", "test"]),
        ("a.jpg 65 / b.jpg 970", ["65", "970"]),
        ("a Boeing 707 / b A300", ["Boeing 707", "A300"]),
        ("ref\tkind\tis_valid / a\tcat\t0 / b\tdog\t0", ["cat", "dog"]),
        ("```csv / id;cat;dog;notes / a;1E+00;0,0; / b;0;1; / ```", ["cat", "dog"]),
        ("a,cat / b,dog", ["cat", "dog"]),
        ("cat,a.jpg / dog,b.jpg", ["cat", "dog"]),
        ("a.jpg\tn01\t0\t32 / b.jpg\tn02\t5\t9", ["n01", "n02"]),
        (
            "ImageId,PredictionString / a,n01 1 2 3 4 n02 5 6 7 8 / b,n02 1 1 2 2",
            ["n01+n02", "n02"],
        ),
    ],
)
def test_the_labels_of_well_known_tables(text, expected):
    listing = listed(text)
    assert ["+".join(entry.labels) for entry in listing.entries] == expected
    assert [entry.name for entry in listing.entries] == ABC.split()[: len(expected)]
    assert {entry.split for entry in listing.entries} == {"train"}


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("path,noisy_0,noisy_5 / a.jpg,x,y", "--label-column", {"label_column": "Noisy 5"}, ["y"]),
        ("path,w,cat,dog / a.jpg,7,1,1", "one-hot", {"label_column": "cat,dog"}, ["cat+dog"]),
        (
            "path,cat,dog / a.jpg,1,0 / b.jpg,0,1 / c.jpg,0,?",
            "line 4 has '\\?' under dog",
            {"label_column": "cat"},
            [*"100"],
        ),
        ("left,right,label / a.jpg,b.jpg,x", "--path-column", {"path_column": "2"}, ["x"]),
        (
            column("label", ["a b", "a", "b"]),
            "--label-separator",
            {"label_separator": "space"},
            ["a+b", "a", "b"],
        ),
        (
            column("label", ["a b", "a", "b"]),
            "--label-separator",
            {"label_separator": "none"},
            ["a b", "a", "b"],
        ),
        (
            "path,label,set / a.jpg,x,train / b.jpg,x,spare",
            "line 3.*--split-column",
            {"split_column": "none"},
            ["x", "x"],
        ),
        (
            "path,label,partition / a.jpg,x,0 / b.jpg,x,1 / c.jpg,x,2",
            "--split-column",
            {"split_column": "none"},
            ["x"] * 3,
        ),
        (
            "path,label,set,is_valid / a.jpg,x,train,1",
            "different splits",
            {"split_column": "set"},
            ["x"],
        ),
        (
            "path,label,group / a.jpg,x,1 / a.jpg,y,2",
            "several groups",
            {"group_column": "none"},
            ["x+y"],
        ),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(text, message, options, expected):
    with pytest.raises(ValueError, match=message):
        listed(text)
    assert labels(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "files", "expected"),
    [
        (
            "id,label / 1,x / 2,x",
            "train/1.png train/2.jpg test/1.png test/2.png",
            "train/1.png train/2.jpg",
        ),
        ("id,label / 1,x / 2,x", "train/1.png test/2.png", "train/1.png 2"),
        ("id,label / 1.png,x", "images/1.png masks/1.png", "images/1.png"),
        ("id,label / a,x / b,x", "part_1/a.jpg part_2/b.jpg", "part_1/a.jpg part_2/b.jpg"),
        ("id,label / 1,cat / 1,dog", "cat/1.jpg dog/1.jpg", "cat/1.jpg dog/1.jpg"),
        (
            "id,label,split / 1,x,train / 1,x,test",
            "train/1.jpg test/1.jpg",
            "train/1.jpg test/1.jpg",
        ),
        ("id,label / v1.2,x / 007,x", "v1.2.jpg 007.JPEG 7.jpg", "v1.2.jpg 007.JPEG"),
        (
            "pie/1 / soup/1",
            "images/pie/1.jpg images/soup/1.jpg",
            "images/pie/1.jpg images/soup/1.jpg",
        ),
        (
            "path,label / /kaggle/in/a/1.jpg,x / /kaggle/in/b/1.jpg,x",
            "a/1.jpg b/1.jpg",
            "a/1.jpg b/1.jpg",
        ),
        ("path,label / a/1.jpg,x / b/1.jpg,x", "a/1.jpg", "a/1.jpg b/1.jpg"),
    ],
)
def test_ids_lead_to_their_own_files(text, files, expected):
    assert [entry.name for entry in listed(text, files, "train.csv").entries] == expected.split()


def test_rival_folders_are_settled_by_naming_one(tmp_path):
    for folder in ("large", "small"):
        Path(folder).mkdir()
        Path(folder, "a.jpg").touch()
    (table := tmp_path / "t.csv").write_text("id,label\na,x\n")
    with pytest.raises(ValueError, match=r"both in .*large and in .*small; choose with --images"):
        list_table(table, Reading())
    assert list_table(table, Reading(images=Path("small"))).store.path(0) == Path("small/a.jpg")
    with pytest.raises(ValueError, match=r"such as z\. Name their folder with --images"):
        listed("id,label / z,x")


def test_the_rows_of_one_image_are_one_sample_unless_they_leak():
    rows = "a.jpg,cat,1,train / b.jpg,dog,2,train / ./a.jpg,dog,3,train / b.jpg,dog,4,val"
    listing = listed(f"filename,class,xmin,split / {rows}")
    assert [entry[:3] for entry in listing.entries] == [
        ("a.jpg", ("cat", "dog"), "train"),
        ("b.jpg", ("dog",), "train"),
        ("b.jpg", ("dog",), "val"),
    ]
    assert (listing.origin.members, listing.columns["xmin"]) == ([[0, 2], [1], [3]], [*"124"])


def test_groups_are_read_and_every_unused_column_is_named():
    text = "path,label,group,patient,age / a.jpg,x,g1,p1,3 / b.jpg,x,,p1,4"
    for options, groups, unused in (
        ({}, ["g1", None], "patient, age"),
        ({"group_column": "patient"}, ["p1", "p1"], "group, age"),
    ):
        listing = listed(text, **options)
        assert [entry.group for entry in listing.entries] == groups
        assert f"Columns that are not used: {unused}." in listing.notes
    with pytest.raises(
        ValueError, match=r"no column clip \(--group-column\); its columns are path"
    ):
        listed(text, group_column="clip")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("path,label / a.jpg, / b.jpg,", ["", ""]),
        ("path,label / a.jpg,cat / b.jpg", ["cat", ""]),
        ("path,camera / a.jpg,A / b.jpg,A", ["", ""]),
        ("path / a.jpg / b.jpg", ["", ""]),
        ("a.jpg / b.jpg", ["", ""]),
    ],
)
def test_labels_may_be_missing_when_choosing_what_to_label(text, expected):
    assert labels(text, needs_labels=False) == expected


def test_a_selection_leads_back_to_its_images_and_keeps_its_splits(tmp_path):
    for folder in ("data", "out"):
        Path(folder).mkdir()
    for name in ("a.jpg", "b.jpg"):
        Path("data", name).touch()
    Path("out/selection.json").write_text(
        json.dumps({"settings": {"root": str(tmp_path / "data")}})
    )
    text = 'path,label,kept,split\na.jpg,"[""x"", ""y""]",1,train\nb.jpg,x,0,val\n'
    Path("out/selection.csv").write_text(text)
    listing = list_table(Path("out/selection.csv"), Reading())
    assert [entry[1:3] for entry in listing.entries] == [(("x", "y"), "train"), (("x",), "val")]
    assert listing.store.path(0) == tmp_path / "data/a.jpg"


def test_imagenets_list_of_training_images_numbers_its_rows():
    names = [f"n0{row % 2}/{row}" for row in range(30)]
    text = " / ".join(f"{name} {row + 1}" for row, name in enumerate(names))
    assert (
        labels(text, files=" ".join(f"train/{name}.JPEG" for name in names)) == ["n00", "n01"] * 15
    )


def test_cells_need_not_be_text():
    rows = [(3, False, 7), ([1, 2], True, 7), (None, False, None), (float("nan"), False, 8)]
    found = read_columns(Path("t"), ["label", "is_valid", "group"], rows, Reading(), [*"abcd"])
    assert [entry[1:] for entry in found.entries] == [
        ((3,), "train", "7"),
        ((1, 2), "val", "7"),
        ((), "train", None),
        ((), "train", "8"),
    ]
