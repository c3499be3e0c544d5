"""The folder that coreness-select writes."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from select_files import HOSTILE, contents, rows_of
from torch.utils.data import Subset
from torchvision.datasets import ImageFolder

import coreness


def test_the_table_the_saved_file_and_imagefolder_agree(select, photos):
    before = contents(photos)
    code, out, err = select(photos, "--keep", "25%", "--export", "copy")
    assert (code, out.splitlines()[4]) == (
        0,
        "Kept 9 of 36 samples (25%) in 3 classes, with cover.",
    )
    assert "Embedding 42 of 42" in err
    rows, saved = rows_of(), coreness.load_selection("out")
    assert ",".join(rows[0]) == "path,label,kept,rank,coreness,round,rd,weight,reason"
    assert [i for i, row in enumerate(rows) if row["kept"] == "1"] == saved.indices.tolist()
    assert sorted(int(row["rank"]) for row in rows[:12]) == list(range(12))
    assert saved.weights.mean() == pytest.approx(1)

    def images(samples):
        return sorted((Path(path).read_bytes(), label) for path, label in samples)

    source = ImageFolder(photos / "train")
    assert len(rows) == len(source)
    assert images(ImageFolder("out").samples) == images(source.samples[i] for i in saved.indices)
    assert contents(photos) == before
    (photos / "train/n01/._0.JPEG").touch()  # which ImageFolder counts
    assert_array_equal(saved.indices_in(ImageFolder(photos / "train")), saved.indices + 1)


def test_an_output_is_replaced_only_when_asked_and_only_its_own_files(select, photos):
    select(photos, "--keep", "30", "--export", "symlink")
    Path("out/notes.txt").write_text("mine")
    first, source = contents("out"), contents(photos)
    assert "not empty" in select(photos, "--keep", "3")[2]
    assert contents("out") == first
    for export in ("copy", "hardlink", "symlink"):
        assert select(photos, "--keep", "6", "--force", "--export", export)[0] == 0
        assert len(ImageFolder("out")) == 6
    Path("out/n01/mine.jpg").write_text("mine")
    assert "would be mixed" in select(photos, "--force", "--export", "copy")[2]
    mark = Path("out/.coreness-output")
    fields, victim = json.loads(mark.read_text()), photos / "val/n01/0.JPEG"
    for name in (str(victim), os.path.relpath(victim, "out")):
        fields["files"][name] = ["copy", victim.stat().st_size, victim.stat().st_mtime_ns, 0]
    mark.write_text(json.dumps(fields))
    assert select(photos, "--force")[0] == 0
    assert [path.name for path in Path("out").glob("*/*")] == ["mine.jpg"]
    assert Path("out/notes.txt").read_text() == "mine"
    assert contents(photos) == source


def test_force_spares_what_the_input_links_to_and_what_it_did_not_write(select, photos):
    select(photos, "--keep", "30", "--export", "copy")
    select("out", "--keep", "20", "--export", "symlink", "--out", "links")
    assert "holds the input" in select("links", "--force")[2]
    Path("mine").mkdir()
    Path("mine/report.html").touch()
    assert "not from an earlier output" in select(photos, "--out", "mine", "--force")[2]


def test_an_output_inside_the_input_is_no_class(select, photos):
    for name in ("subset", "n01/subset", "second"):
        assert (
            select(photos / "train", "--out", photos / "train" / name, "--export", "copy")[0] == 0
        )
        assert len(rows_of(photos / "train" / name / "selection.csv")) == 36
    assert "holds the input" in select(photos, "--out", photos / "train/n02", "--force")[2]


def test_a_table_exports_under_safe_distinct_names_and_skipped_rows_keep_their_place(
    select, photos
):
    labels = ["../up", "Cat", "cat", "report.html", HOSTILE]
    shutil.copy(photos / "train/n01/0.JPEG", photos / "bare")
    rows = [[f"train/n0{1 + i % 3}/{i // 3}.JPEG", labels[i % 5]] for i in range(30)]
    rows[2:2] = [["gone.jpg", "Cat"], ["bare", "cat"]]
    with (photos / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "label"], *rows])
    assert "gone.jpg: missing" in select(photos / "t.csv")[2]
    assert (
        select(photos / "t.csv", "--keep", "100%", "--export", "copy", "--skip-unreadable")[0] == 0
    )
    exported, saved = ImageFolder("out"), coreness.load_selection("out")
    assert (len(exported), len(exported.classes)) == (31, 5)
    assert saved.indices.tolist() == [0, 1, *range(3, 32)]
    assert saved.table["label"] == [label for _, label in rows]
    assert [rows_of()[2][key] for key in ("path", "kept", "rank")] == ["gone.jpg", "0", ""]
    assert rows_of()[6]["label"] == "'" + HOSTILE
    assert rows_of("out/findings.csv")[-1]["note"] == "missing"


def test_force_spares_an_export_that_a_torch_dataset_reads(select, photos, weights):
    assert select(photos, "--keep", "50%", "--export", "copy")[0] == 0
    before, exported = contents("out"), ImageFolder("out")
    for source in (exported, Subset(exported + exported, range(6))):
        with pytest.raises(ValueError, match="holds the input"):
            coreness.select_images(source, 0.9, out="out", force=True, model=weights, size=32)
    assert contents("out") == before
