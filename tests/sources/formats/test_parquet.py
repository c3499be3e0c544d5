"""Hugging Face's Parquet files, read and exported."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from format_files import HUGGING_FACE, export, png, read, seen, write

from coreness.sources.formats import blocks, parquet_store

REPOSITORY = {0: ("train", "dog"), 1: ("train", "cat"), 2: ("train", "dog"), 3: ("train", "cat")}
REPOSITORY |= {4: ("train", "cat"), 5: ("val", "dog"), 6: ("val", "cat"), 7: ("test",)}


def test_a_repository_gives_class_names_splits_and_columns():
    shutil.copytree(HUGGING_FACE / "repository", "set")
    write("set", {"README.md": "", "teaser.png": 9})
    samples = read("set")
    assert seen(samples) == REPOSITORY
    assert samples.listing.columns["weight"][-1] == "-3.0"
    alone = read("set/data/validation-00000-of-00001.parquet")
    assert seen(alone) == {5: ("train", "dog"), 6: ("train", "cat")}
    assert pickle.loads(pickle.dumps(alone.listing.store)).content(1) == png(6)
    shutil.copytree("set/data", "set/other")
    with pytest.raises(ValueError, match=r"several sets.*data, other"):
        read("set")


def test_an_export_keeps_columns_and_class_numbers_and_reads_back():
    export(read(HUGGING_FACE / "repository"), [1, 3, 4], {0: "ant", 6: "dog"})
    wanted = {0: ("train", "ant"), 2: ("train", "dog"), 5: ("val", "dog"), 6: ("val", "dog")}
    assert seen(read("out")) == wanted | {7: ("test",)}
    assert sorted(path.name for path in Path("out/data").iterdir()) == [
        f"{split}-00000-of-00001.parquet" for split in ("test", "train", "validation")
    ]
    table = pq.read_table("out/data/train-00000-of-00001.parquet")
    assert table.select(["label", "weight"]).to_pydict() == {"label": [2, 0], "weight": [0, -1]}
    features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
    assert features["label"]["names"] == ["dog", "cat", "ant"]
    with pytest.raises(ValueError, match="export by copy"):
        export(read("out"), out="links", how="symlink")
    with pytest.raises(ValueError, match="holds the input"):
        export(read("out"), force=True)


def test_objects_give_several_labels_and_can_be_relabelled():
    samples = read(HUGGING_FACE / "objects.parquet")
    wanted = {0: ("train", "bus", "car"), 1: ("train", "car"), 2: ("train", "(no objects)")}
    assert seen(samples) == wanted
    assert "can't hold the new label of 1 image" in export(samples, [], {1: "bus", 2: "car"})
    assert seen(read("out")) == wanted | {1: ("train", "bus")}


def test_two_class_labels_need_a_choice():
    with pytest.raises(ValueError, match="fine_label, coarse_label; choose with --label-column"):
        read(HUGGING_FACE / "two_labels.parquet")
    assert read(HUGGING_FACE / "two_labels.parquet", label_column="fine_label").labels == [
        "pine",
        "oak",
    ]


def test_paths_in_place_of_bytes_are_read_and_exported():
    write("set", {"x/0.png": 0, "x/1.png": 1})
    images = [{"bytes": None, "path": "x/0.png"}, {"bytes": png(2), "path": None}]
    pq.write_table(pa.table({"image": images, "label": [3, 4]}), "set/stored.parquet")
    assert "can't hold" in export(read("set/stored.parquet"), [], {0: "5", 2: "cat"})
    assert seen(read("out")) == {0: ("train", "5"), 2: ("train", "4")}
    write("set", {"x/0.png": 8})
    assert seen(read("set/stored.parquet")) == {8: ("train", "3"), 2: ("train", "4")}
    table = {"file": ["x/0.png", "x/1.png"], "label": ["a", "a"], "split": ["train", "val"]}
    pq.write_table(pa.table(table), "set/table.parquet")
    export(read("set/table.parquet"), out="table", how="symlink")
    assert seen(read("table/export.parquet")) == {8: ("train", "a"), 1: ("val", "a")}


def test_one_large_row_group_is_read_in_small_batches_and_once_per_pass(monkeypatch, rng):
    pq.write_table(
        pa.table({"jpg": [png(i) for i in range(200)], "label": [0, 1] * 100}), "a.parquet"
    )
    monkeypatch.setattr(parquet_store, "_BATCH_ROWS", 4)
    monkeypatch.setattr(blocks, "LEAST_MEMORY", 2000)
    starts, original = [], parquet_store._Batches._blocks_from
    monkeypatch.setattr(
        parquet_store._Batches, "_blocks_from", lambda *a: starts.append(a) or original(*a)
    )
    store = pickle.loads(pickle.dumps(read("a.parquet").listing.store))
    starts.clear()
    for _ in range(2):
        assert all(store.content(row) == png(row) for row in range(0, 200, 3))
    assert len(starts) == 2 and store._batches._bytes <= 2000
    assert all(store.content(row) == png(row) for row in rng.permutation(200).tolist())
    assert len(starts) < 8


def test_a_missing_extra_and_a_cut_file_get_their_cause(monkeypatch):
    Path("cut.parquet").write_bytes((HUGGING_FACE / "objects.parquet").read_bytes()[:-20])
    with pytest.raises(ValueError, match="not a whole Parquet file"):
        read("cut.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match=r"coreness\[parquet\]"):
        read(HUGGING_FACE / "repository")
    folder = write("photos", {"a/0.png": 0, "b/1.png": 1, "features.parquet": "", "photos.zip": ""})
    assert read(folder).listing.form == "folder"
