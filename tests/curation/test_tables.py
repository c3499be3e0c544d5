"""selection.csv keeps the user's columns and splits, and can be read again."""

import pytest
from select_files import rows_of

import coreness


@pytest.fixture
def table(photos):
    lines = ["file,class,is_valid,patient,weight,note"]
    for path in sorted(photos.glob("*/*/*")):
        split, label, number = path.parts[-3], path.parent.name, int(path.stem)
        patient = "train-n01-0" if (split, label, number) == ("val", "n01", 0) else None
        patient = patient or f"{split}-{label}-{number // 2}"
        lines.append(f"{path.relative_to(photos)},{label},{split == 'val'},{patient},007,=1+1")
    (photos / "t.csv").write_text("\n".join(lines))
    return photos / "t.csv"


def test_columns_and_splits_survive_being_fed_back_twice(select, table):
    assert select(table, "-k", "9", "--group-column", "patient")[0] == 0
    first = rows_of()
    assert [row["split"] for row in first] == ["train"] * 36 + ["val"] * 6
    assert {(row["input_weight"], row["note"]) for row in first} == {("007", "'=1+1")}
    assert select("out/selection.csv", "-k", "9", "--out", "second")[0] == 0
    assert select("second/selection.csv", "-k", "9", "--out", "deep/third")[0] == 0
    assert rows_of("deep/third/selection.csv") == first


def test_a_group_in_both_splits_is_a_leak_and_stays_out(select, table):
    assert select(table, "-k", "15", "--group-column", "patient", "--verify")[0] == 0
    saved = coreness.load_selection("out")
    [leak] = [own for own in saved.problems.leak if own.group]
    names = [own.name for own in leak.samples]
    assert (leak.group, names) == ("train-n01-0", ["train/n01/0.JPEG", "train/n01/1.JPEG"])
    assert not set(names) & set(saved.paths) and saved.evidence.scored == 5


def test_several_labels_are_written_so_that_they_are_read_again(select, photos):
    paths = sorted(path.relative_to(photos) for path in photos.glob("train/*/*"))
    rows = [f"{path},{path.parent.name}" for path in paths] + [f"{paths[0]},a rare one"]
    (photos / "t.csv").write_text("\n".join(["path,label", *rows]))
    assert select(photos / "t.csv", "-k", "9")[0] == 0
    first = rows_of()
    assert (first[0]["label"], first[0]["kept"]) == ('["n01", "a rare one"]', "1")
    assert select("out/selection.csv", "-k", "9", "--out", "second")[0] == 0
    assert rows_of("second/selection.csv") == first


def test_saved_features_select_the_same_samples_as_the_images(select, photos):
    assert select(photos, "-k", "9", "--save-features", "--method", "kcenter")[0] == 0
    again = coreness.select_images("out/features.npz", 9, method="kcenter")
    assert again.indices.tolist() == coreness.load_selection("out").indices.tolist()
    assert again.settings["held_out"] == 6
