"""Extending an earlier selection, and including or excluding samples."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import blobs
from select_files import write_embeddings

import coreness


def test_a_grown_set_keeps_the_earlier_picks_and_takes_no_copy_of_them(rng):
    features, labels, _ = blobs([250] * 3, width=32)
    old = rng.permutation(750)[:500]
    first = coreness.select_images(write_embeddings(features[old], labels[old]), 100, out="first")
    picks = old[first.indices]
    copies = features[picks] + 0.01 * rng.normal(size=(100, 32)).astype(np.float32)
    grown = write_embeddings(np.vstack([copies, features]), np.concatenate([labels[picks], labels]))
    second = coreness.select_images(grown, 130, extend="first", verify=True)
    assert len(second.indices) == 130 and second.indices.min() >= 100
    assert set(picks + 100) < set(second.indices)
    with pytest.raises(ValueError, match="keep at least"):
        coreness.select_images(grown, 90, extend="first")
    with pytest.raises(ValueError, match="not from this set"):
        coreness.select_images(write_embeddings(-features, labels), 130, extend="first")


@pytest.mark.parametrize("stored", [2, 3])
def test_files_stay_after_a_rename_unless_they_now_leak(select, photos, stored):
    assert select(photos, "--keep", "9")[0] == 0
    first, renamed, *others = coreness.load_selection("out").paths
    shutil.copy(photos / first, photos / "val/n01/new.JPEG")
    if stored == 2:  # this knew its samples by name alone
        file = Path("out/selection.json")
        fields = json.loads(file.read_text()) | {"format": 2, "ids": None}
        file.write_text(json.dumps(fields))
    else:
        renamed = (photos / renamed).rename((photos / renamed).with_stem("x")).relative_to(photos)
    code, out, _ = select(photos, "--keep", "12", "--extend", "out", "--out", "next")
    kept = coreness.load_selection("next").paths
    assert (code, len(kept), first in kept) == (0, 12, False)
    assert {str(renamed), *others} < set(kept)
    assert "Of the 9 kept earlier, 8 stay" in out


def test_lists_name_files_in_any_usual_way(select, photos):
    assert select(photos, "--keep", "9")[0] == 0
    picked = coreness.load_selection("out").paths
    wanted = sorted({f"train/n02/{i}.JPEG" for i in range(12)} - set(picked))[:3]
    lines = [wanted[0].replace("/", "\\"), str(photos / wanted[1]), "", f"./{wanted[2]}"]
    Path("in.txt").write_text("\r\n".join(lines), "utf-8-sig")
    Path("not.csv").write_text("note,Path\n" + "".join(f"bad,{name}\n" for name in picked))
    assert (
        select(photos, "-k", "9", "--include", "in.txt", "--exclude", "not.csv", "--force")[0] == 0
    )
    kept = set(coreness.load_selection("out").paths)
    assert len(kept) == 9 and set(wanted) < kept and not kept & set(picked)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"include": ["train/n01/absent.JPEG"]}, "that the source lacks"),
        ({"include": ["val/n01/0.JPEG"]}, "is held out"),
        ({"include": [3], "exclude": [3]}, "both include and exclude"),
        ({"include": range(12)}, "keep at least"),
        ({"exclude": range(36)}, "every training sample"),
        ({"exclude": "absent.txt"}, "there is no file"),
    ],
)
def test_bad_lists_are_refused_before_any_work(photos, weights, embedded, lists, message):
    with pytest.raises(ValueError, match=message):
        coreness.select_images(photos, 9, model=weights, size=32, **lists)
    assert not embedded


def test_a_selection_table_as_a_list_stands_for_what_it_kept():
    source = write_embeddings(*blobs([20, 20], width=32)[:2])
    first = coreness.select_images(source, 6, out="first")
    second = coreness.select_images(source, 6, exclude="first/selection.csv")
    assert len(second.indices) == 6 and not set(first.indices) & set(second.indices)


def test_a_name_that_has_passed_to_an_image_of_another_class_is_no_earlier_pick():
    features, labels, _ = blobs([20, 20], width=32)
    coreness.select_images(write_embeddings(features, labels), 6, out="first")
    file = Path("first/selection.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2, "ids": None}))
    with pytest.raises(ValueError, match="not from this set"):
        coreness.select_images(write_embeddings(features[::-1], labels[::-1]), 8, extend="first")
