"""Held-out images, tables and new labels in an export."""

import shutil
import tarfile
from pathlib import Path

import pytest
from format_files import export, png, read, seen, write
from torchvision.datasets import ImageFolder

from coreness.curation.output import Output

FILES = {
    "train/ant/0.png": 0,
    "train/cat/p1/1.png": 1,
    "train/cat/p2/2.png": 2,
    "train/dog/3.png": 3,
}
FILES |= {"val/ant/4.png": 4, "val/dog/5.png": 5, "val/bee/6.png": 6, "test/dog/7.png": 7}
IMAGES = {f"x/{shade}.png": shade for shade in range(4)}


def loaded(folder):
    dataset = ImageFolder(folder, allow_empty=True)
    return {image.getpixel((0, 0))[0]: label for image, label in dataset}


@pytest.mark.parametrize("how", ["copy", "symlink", "hardlink"])
def test_held_out_images_lie_beside_the_export_with_the_same_class_ids(how):
    samples = read(write("set", FILES))
    assert "out-held-out" in export(samples, [2], how=how)
    assert ImageFolder("out").class_to_idx == ImageFolder("set/train").class_to_idx
    assert loaded("out") == {0: 0, 1: 1, 3: 2}
    assert (loaded("out-held-out/val"), loaded("out-held-out/test")) == ({4: 0, 5: 2}, {7: 2})
    assert Path("out-held-out/other-classes/val/bee/6.png").read_bytes() == png(6)
    export(samples, [0, 7], how=how, force=True)
    assert loaded("out-held-out/val") == {5: 1} and not Path("out-held-out/test").exists()
    export(samples, how=None, force=True)
    assert not Path("out-held-out").exists()


def test_the_held_out_folder_is_guarded_as_the_output_is():
    samples = read(write("set", FILES))
    write("out-held-out", {"notes.txt": "mine"})
    export(samples, how=None)
    shutil.rmtree("out")
    with pytest.raises(ValueError, match="out-held-out is not empty"):
        export(samples)
    export(samples, force=True)
    write("out-held-out", {"val/ant/4.png": "retouched"})
    with pytest.raises(ValueError, match=r"4\.png was changed"):
        export(samples, [2], force=True)
    assert 2 in loaded("out")
    Path("out-held-out/val/ant/4.png").unlink()
    export(samples, how=None, force=True)
    assert [path.name for path in Path("out-held-out").glob("[!.]*")] == ["notes.txt"]


def test_held_out_images_whose_output_is_gone_are_replaced_if_the_source_has_them():
    samples = read(write("set", FILES))
    for _ in range(2):
        export(samples)
        shutil.rmtree("out")
    with pytest.raises(ValueError, match="out-held-out is not empty"):
        export(read(write("other", FILES | {"val/ant/4.png": 44})))


def test_nothing_is_written_beside_the_working_directory(monkeypatch):
    samples = read(write("set", FILES))
    Path("deep/out").mkdir(parents=True)
    monkeypatch.chdir("deep/out")
    assert "held-out.tar" in export(samples, out=".")
    assert [path.name for path in Path("..").iterdir()] == ["out"]
    with tarfile.open("held-out.tar") as archive:
        assert archive.extractfile("val/dog/5.png").read() == png(5)


def test_a_mirror_reads_back_with_its_splits_groups_and_new_labels():
    samples = read(write("set", FILES))
    export(samples, [0], {3: "ant", 7: "cat"}, mirror=True)
    wanted = seen(samples) | {3: ("train", "ant"), 7: ("test", "cat")}
    assert seen(read("out")) == {shade: own for shade, own in wanted.items() if shade}
    assert Path("out/train/cat/p2/2.png").exists() and not Path("out-held-out").exists()
    assert loaded("out/test") == {7: ImageFolder("out/train").class_to_idx["cat"]}
    export(read("set/train"), mirror=True, force=True)
    assert sorted(path.name for path in Path("out").glob("*/")) == ["ant", "cat", "dog"]
    export(samples, labels={2: "dog"}, mirror=True, force=True)
    assert Path("out/train/dog/p2/2.png").exists()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "id;breed;is_valid;price\n0;a;False;-1.5\n1;b;False;2\n2;b;False;3\n3;a;True;4\n",
            "id;breed;is_valid;price\na/0.png;a;False;-1.5\nc/1.png;c;False;2\n"
            "../out-held-out/val/a/3.png;a;True;4\n",
        ),
        (
            "file,a,b\nx/0.png,1,0\nx/1.png,0,1\nx/2.png,0,1\n",
            "file,a,b,c\na/0.png,1,0,0\nc/1.png,0,0,1\n",
        ),
        (
            "file,tags\nx/0.png,a\nx/1.png,a b\nx/2.png,a\n",
            "file,tags\na/0.png,a\na/1.png,a c\n",
        ),
        (
            "path,label\nx/0.png,a\nx/1.png,a\nx/1.png,b\nx/2.png,a\n",
            "path,label\na/0.png,a\na/1.png,a\na/1.png,c\n",
        ),
        ("x/0.png a\nx/1.png b\nx/2.png b\n", "a/0.png a\nc/1.png c\n"),
        ("x/0.png,a\nx/1.png,b\nx/2.png,b\n", "a/0.png,a\nc/1.png,c\n"),
    ],
)
def test_a_table_is_exported_as_the_users_own_table(text, wanted):
    samples = read(write("set", IMAGES | {"t.csv": text}) / "t.csv")
    export(samples, [2], {1: "c"})
    (table,) = Path("out").glob("export.*")
    assert table.read_text() == wanted
    assert ImageFolder("out").classes == ["a", "c"]
    again = seen(read(table))
    assert "c" in again.pop(1) and again.items() <= seen(samples).items()


def test_what_the_paths_of_a_table_said_becomes_columns():
    paths = "path\n" + "".join(f"{name}\n" for name in FILES if "/p" not in name)
    samples = read(write("set", FILES | {"t.csv": paths}) / "t.csv", group_pattern=r"(\d)\.")
    export(samples)
    again = read("out/export.csv")
    assert (seen(again), again.groups) == (seen(samples), samples.groups)


def test_an_output_writes_only_what_it_named_and_spares_the_users_file_there():
    samples = read(write("set", FILES))

    def run(files):
        output = Output(Path("out").absolute(), None, True, ["a.txt", "images/"])
        output.check()
        output.check_against(samples, [samples.root])
        output.write(files, samples)

    run({"images/1.png": png(1), "images/2.png": png(2)})
    write("out", {"images/mine.png": 9})
    for name, cause in (
        ("b.txt", "not among"),
        ("images/../../b.txt", "not among"),
        ("images/mine.png", "not from an earlier output"),
    ):
        with pytest.raises(ValueError, match=cause):
            run({name: ""})
    run({"a.txt": "é", "images/2.png": png(3)})
    assert sorted(path.name for path in Path("out/images").iterdir()) == ["2.png", "mine.png"]


def test_labels_and_groups_from_paths_overwrite_none_of_the_users_columns():
    text = "path,label,Group\na/p/0.png,mine,g\nb/q/1.png,ours,g\n"
    write("set", {"a/p/0.png": png(0), "b/q/1.png": png(1), "t.csv": text})
    export(read("set/t.csv", label_pattern="(.)/", group_pattern="/(.)/"))
    assert Path("out/export.csv").read_text().split() == [
        "path,input_label,input_Group,label,group",
        "a/0.png,mine,g,a,p",
        "b/1.png,ours,g,b,q",
    ]
