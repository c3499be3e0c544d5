"""Hugging Face's imagefolder, read and exported."""

import json
from pathlib import Path

import pytest
from format_files import export, read, seen, write
from torchvision.datasets import ImageFolder

IMAGES = {"train/0.png": 0, "train/1.png": 1, "train/2.png": 2, "test/0.png": 3}
PETS = {0: ("train", "cat"), 1: ("train", "dog"), 2: ("train", "dog"), 3: ("test", "cat")}


def lines(*records):
    return "".join(
        json.dumps({"file_name": f"{i}.png", **own}) + "\n" for i, own in enumerate(records)
    )


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_metadata_gives_labels_splits_and_columns_and_is_exported(kind):
    tables = {
        "train/metadata.csv": "file_name,label,age\n0.png,cat,1\n1.png,dog,-2.5\n2.png,dog,3\n",
        "test/metadata.csv": "file_name,label,age\n0.png,cat,4\n",
        "train/metadata.jsonl": lines(
            {"label": "cat", "age": 1}, {"label": "dog", "age": -2.5}, {"label": "dog", "age": 3}
        ),
        "test/metadata.jsonl": lines({"label": "cat", "age": 4}),
    }
    files = IMAGES | {name: text for name, text in tables.items() if name.endswith(kind)}
    samples = read(write("set", files | {"train/9.png": 9}))
    assert seen(samples) == PETS
    assert any("1 image with no entry in those files" in note for note in samples.notes)
    export(samples, [2], {3: "dog"})
    again = read("out")
    assert seen(again) == {0: PETS[0], 1: PETS[1], 3: ("test", "dog")}
    assert sorted(again.listing.columns["age"]) == ["-2.5", "1", "4"]
    assert "'" not in Path(f"out/train/metadata.{kind}").read_text()


def test_objects_in_json_lines_are_labels():
    found = [
        {"objects": {"bbox": [[0, 0, 1, 1]] * len(own), "categories": own}}
        for own in ([0, 1], [0], [])
    ]
    samples = read(
        write("set", IMAGES | {"train/metadata.jsonl": lines(*found)}) / "train/metadata.jsonl"
    )
    wanted = {0: ("train", "0", "1"), 1: ("train", "0"), 2: ("train", "(no objects)")}
    assert seen(samples) == wanted
    export(samples, [], {1: "1"})
    assert seen(read("out")) == wanted | {1: ("train", "1")}
    assert '"categories": [1]' in Path("out/metadata.jsonl").read_text()


def test_class_folders_with_captions_keep_their_classes_and_their_export():
    captions = "file_name,text\ncat/0.png,asleep\ndog/1.png,awake\n"
    samples = read(write("set", {"cat/0.png": 0, "dog/1.png": 1, "metadata.csv": captions}))
    export(samples)
    assert (samples.labels, ImageFolder("out").classes) == (["cat", "dog"], ["cat", "dog"])
    assert read("out").listing.columns["text"] == ["asleep", "awake"]
    assert read(write("set", {"dog/2.png": 2})).labels == ["cat", "dog", "dog"]
