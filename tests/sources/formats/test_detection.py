"""COCO and YOLO sets, read and exported."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from format_files import export, read, seen, write
from pycocotools import mask
from pycocotools.coco import COCO

OBJECTS = {0: ["car", "bus", "car"], 1: ["car"], 2: [], 3: ["bus"]}
STREET = {0: ("train", "bus", "car"), 1: ("train", "car"), 2: ("train", "(no objects)")}
STREET |= {3: ("val", "bus")}
IDS = {"car": 3, "bus": 6}


def coco(shades, name="{}.png"):
    """pycocotools has no writer, but it makes the annotations of a file of results."""
    empty = COCO()
    empty.dataset = {
        "info": {"year": 2017},
        "images": [{"id": 10 + s, "file_name": name.format(s), "video": s // 2} for s in shades],
        "categories": [{"id": key, "name": name} for name, key in IDS.items()],
    }
    empty.createIndex()
    shape = mask.encode(np.ones((4, 4), np.uint8, order="F"))
    shape["counts"] = shape["counts"].decode()
    found = [
        {"image_id": 10 + shade, "category_id": IDS[own], "segmentation": shape}
        for shade in shades
        for own in OBJECTS[shade]
    ]
    return json.dumps(empty.loadRes(found).dataset, default=lambda value: value.tolist())


def images(train, val):
    return {f"{val if shade == 3 else train}/{shade}.png": shade for shade in OBJECTS}


def boxes(train, val):
    return {
        f"{val if shade == 3 else train}/{shade}.txt": "".join(
            f"{int(name == 'bus')} 0.5 0.5 0.25 1e-1\r\n" for name in names
        )
        for shade, names in OBJECTS.items()
        if names
    }


def official_coco():
    return images("train2017", "val2017") | {
        "annotations/instances_train2017.json": coco([0, 1, 2]),
        "annotations/instances_val2017.json": coco([3]),
        "annotations/person_keypoints_train2017.json": coco([1]),
    }


def roboflow_coco():
    return images("train", "valid") | {
        "train/_annotations.coco.json": coco([0, 1, 2]),
        "valid/_annotations.coco.json": coco([3]),
    }


def ultralytics():
    settings = "path: ../datasets/x\ntrain: images/train\nval: images/val\nnames: {0: car, 1: bus}"
    return (
        images("images/train", "images/val")
        | boxes("labels/train", "labels/val")
        | {"x.yaml": settings}
    )


def roboflow_yolo():
    settings = (
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [car, bus]"
    )
    return (
        images("train/images", "valid/images")
        | boxes("train/labels", "valid/labels")
        | {"data.yaml": settings}
    )


def listed_yolo():
    lists = {
        "a.txt": "./images/0.png\n/content/set/images/1.png\nimages/2.png\n",
        "b.txt": "images/3.png",
    }
    settings = {"data.yaml": "train: a.txt\nval: [b.txt]\nnames: [car, bus]"}
    return images("images", "images") | boxes("labels", "labels") | lists | settings


def darknet():
    return (
        images("obj_train_data", "obj_valid_data")
        | boxes("obj_train_data", "obj_valid_data")
        | {"obj.names": "car\nbus\n"}
    )


LAYOUTS = [official_coco, roboflow_coco, ultralytics, roboflow_yolo, listed_yolo, darknet]


@pytest.mark.parametrize("place", ["set", "set.zip", "set.tar.gz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_and_its_export_reads_back(layout, place):
    samples = read(write(place, {f"wrapper/{name}": held for name, held in layout().items()}))
    assert seen(samples) == STREET
    assert "can't hold the new label of 1 image" in export(samples, [], {1: "van", 2: "car"})
    assert seen(read("out")) == STREET | {1: ("train", "van")}
    export(samples, [0], {3: "(no objects)"}, force=True)
    assert {shade: seen(read("out"))[shade] for shade in (1, 2)} == {1: STREET[1], 2: STREET[2]}
    assert seen(read("out")).keys() == {1, 2, 3} and "bus" not in seen(read("out"))[3]


def test_a_filtered_coco_file_keeps_ids_shapes_and_paths():
    write("set", official_coco())
    samples = read("set/annotations/instances_train2017.json", group_column="video")
    assert (samples.groups, samples.label_sets[0]) == (["0", "0", "1"], ("car", "bus"))
    export(samples, [1], how="symlink")
    before, after = (COCO(f"{top}/annotations/instances_train2017.json") for top in ("set", "out"))
    assert after.imgs == {key: before.imgs[key] for key in (10, 12)}
    assert list(after.anns.values()) == before.imgToAnns[10]
    assert (after.cats, after.dataset["info"]) == (before.cats, {"year": 2017})
    assert sorted(path.name for path in Path("out/train2017").iterdir()) == ["0.png", "2.png"]


def test_coco_names_that_lead_elsewhere_stay_inside_the_export():
    write("set", {"0.png": 0, "1.png": 1, "labels/all.json": coco([0, 1], "../{}.png")})
    export(read("set/labels/all.json"), out="deep/out")
    assert [path.name for path in Path("deep").iterdir()] == ["out"]
    assert seen(read("deep/out")) == {0: STREET[0], 1: STREET[1]}
    archive = write("photos.zip", images("x", "x"))
    write("other", {"all.json": coco([0, 1, 2])})
    export(read("other/all.json", images=archive))
    assert seen(read("out")) == {shade: STREET[shade] for shade in range(3)}


def test_a_yolo_export_keeps_class_numbers_shapes_and_settings():
    files = ultralytics()
    files["x.yaml"] += "\nkpt_shape: [17, 3]\ndownload: anything"
    export(read(write("set", files) / "x.yaml"), [1], {0: "van"}, how="hardlink")
    assert yaml.safe_load(Path("out/data.yaml").read_text()) == {
        "train": "images/train",
        "val": "images/val",
        "names": {0: "car", 1: "bus", 2: "van"},
        "nc": 3,
        "kpt_shape": [17, 3],
    }
    lines = Path("out/labels/train/0.txt").read_text().splitlines()
    assert lines == [f"{number} 0.5 0.5 0.25 1e-1" for number in (0, 2, 0)]  # bus is the rarer


def test_what_has_no_annotation_is_unlabelled_when_labels_are_sought():
    for name, files in (("coco", official_coco()), ("yolo", ultralytics())):
        assert seen(read(write(name, files), needs_labels=False)) == STREET | {2: ("train",)}


def test_val_that_is_train_again_is_not_held_out():
    files = ultralytics() | {"x.yaml": "train: images/train\nval: images/train\nnames: [car, bus]"}
    assert seen(read(write("set", files))) == {shade: STREET[shade] for shade in range(3)}


@pytest.mark.parametrize(
    ("layout", "name", "text", "cause"),
    [
        (ultralytics, "labels/train/1.txt", "2 0 0 1 1", "class 2, which is not among"),
        (ultralytics, "labels/train/1.txt", "0 0 0 1 1\ncar 0 0 1 1", r"1\.txt line 2 is not"),
        (ultralytics, "x.yaml", "train: gone\nnames: [car]", "names gone for train"),
        (ultralytics, "x.yaml", "train: images\nnames: 3", "must list the classes"),
        (ultralytics, "y.yaml", "train: images\nnames: [car]", "several YOLO sets"),
        (roboflow_coco, "train/_annotations.coco.json", '{"images": [{"id"', "not whole JSON"),
        (roboflow_coco, "train/x.json", '{"images": [{"id": 1}], "categories": []}', "'file_name'"),
        (roboflow_coco, "train/x.json", None, "both annotate"),
    ],
)
def test_faulty_annotations_get_their_cause(layout, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(write("set", layout() | {name: text or coco([0])}))


def test_class_folders_with_other_files_beside_the_images_stay_class_folders():
    files = images("cat", "dog") | {"info.json": {"images": 4}}
    classifying = write("classes", files | {"data.yaml": "train: gone\nnames: [cat, dog]"})
    assert read(classifying, needs_labels=False).labels == ["cat", "cat", "cat", "dog"]
    assert read(write("set", files | boxes("cat", "dog"))).listing.form == "folder"
    assert read(write("set", {"classes.txt": "car\nbus"})).listing.form == "yolo"
    assert read("set", layout="class").listing.form == "folder"


def test_annotations_are_found_among_many_images_and_the_rest_is_counted():
    files = {name.replace("_annotations.coco", "own"): own for name, own in roboflow_coco().items()}
    samples = read(write("set", files | {f"valid/x{number}.png": "" for number in range(200)}))
    assert seen(samples) == STREET
    assert "200 images with no entry" in samples.notes[-1]
