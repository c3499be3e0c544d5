"""Folders as downloads and people lay them out."""

import itertools
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from coreness.sources.folders import list_folder, list_paths
from coreness.sources.listing import Reading


def expanded(layout):
    """Paths from words with braces, as a shell gives them. A folder stands for two images in it."""
    paths = []
    for word in shlex.split(layout):
        pieces = [piece.split(",") for piece in re.split("[{}]", word)]
        for path in map("".join, itertools.product(*pieces)):
            paths += [f"{path}{len(paths) + n}.jpg" for n in (0, 1)] if path[-1] == "/" else [path]
    return paths


def listed(files, tables=None, **options):
    tables = tables or {}
    paths = [*expanded(files), *tables]
    return list_paths(Path("data"), paths, Reading(**options), lambda name: tables[name].encode())


def summary(listing):
    """As in "train: cat 2, dog 2; test: cat 2", with ? for no label."""
    splits = {}
    for entry in listing.entries:
        splits.setdefault(entry.split, Counter())["+".join(entry.labels) or "?"] += 1
    return "; ".join(
        f"{split}: " + ", ".join(f"{label} {count}" for label, count in sorted(counts.items()))
        for split, counts in splits.items()
    )


TRAIN = "train: cat 2, dog 2"
VAL, TEST = (f"{TRAIN}; {split}: cat 2, dog 2" for split in ("val", "test"))
BOTH = f"{VAL}; test: cat 2, dog 2"


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        # wrappers
        ("images/{cat,dog}/", TRAIN),
        ("archive/pets_v2/raw-img/{cat,dog}/ cover.png README.md", TRAIN),
        ("PetImages/{cat,dog}/ docs/figure.png __MACOSX/PetImages/cat/", TRAIN),
        ("pets/{cat,dog}/ pets/preview.png", TRAIN),
        ("pets/{train,val}/{cat,dog}/ screenshots/", VAL),
        ("{images,segmentations}/{cat,dog}/", TRAIN),  # CUB
        ("{cat,dog}/{images,masks}/", TRAIN),  # COVID-19 radiography
        ("{cat,dog}/ pets/{cat,dog}/", TRAIN),  # malaria cells
        ("{natural,data/natural}/{cat,dog}/", TRAIN),  # natural images
        (
            "{Plants/Plants,plants/Plants}/{train,valid}/{cat,dog}/ test/test/",
            VAL,
        ),  # plant diseases
        ("test/{cat,dog}/", TRAIN),
        ("photos/cat/", "train: cat 2"),
        ("train/cat/images/", "train: cat 2"),
        # splits
        ("{seg_train/seg_train,seg_test/seg_test}/{cat,dog}/ seg_pred/seg_pred/", TEST),  # Intel
        ("{training_set/training_set,test_set/test_set}/{cat,dog}/", TEST),
        ("dataset/{training_set,test_set}/{cat,dog}/ dataset/single_prediction/", TEST),
        ("{train_images,val_images}/{cat,dog}/", VAL),
        ("{Training,Testing}/{cat,dog}/", TEST),
        ("{train,test1}/{cat,dog}/", TEST),
        ("{TrainSet,PublicTest}/{cat,dog}/", TEST),
        ("{1_train,2_hold-out}/{cat,dog}/", VAL),
        ("{train,valid,test}/{cat,dog}/", BOTH),
        ("{training,validation,evaluation}/{cat,dog}/", f"{TRAIN}; val: cat 4, dog 4"),  # Food-11
        ("chest_xray/{,chest_xray/,__MACOSX/}{train,val,test}/{cat,dog}/", BOTH),
        ("{Training,Test}/{cat,dog}/ test-multiple_fruits/ papers/x.png", TEST),
        ("asl_train/asl_train/{cat,dog}/ asl_test/asl_test/", TRAIN),
        ("seg_train/{cat,dog}/ seg_pred/", TRAIN),
        ("train/{cat,dog}/ test/unknown/", TRAIN),
        ("train/{cat,dog}/ test/test/", TRAIN),
        ("train/{cat,dog}/ val/cat/{a,b}/", f"{TRAIN}; val: cat 4"),
        ("{train,train_masks,val}/{cat,dog}/", VAL),
        ("{train,test}/{images,masks}/{cat,dog}/", TEST),
        ("{train,test}/{cat,dog}/ {cat,dog}/", TEST),
        ("{cat,dog}/ val/{cat,dog}/", VAL),
        ("{images,test_images}/{cat,dog}/", TEST),
        ("{cat,dog}/{train,test}/", TEST),
        ("pets/{cat,dog}/{Train,Val,Test}/", BOTH),
        ("cat/{train,test}/ dog/", f"{TRAIN}; test: cat 2"),
        ("train/{cat,dog}.{1,2}.jpg test1/", TRAIN),  # Dogs vs Cats
        ("train/train/{cat,dog}.{1,2}.jpg test1/test1/", TRAIN),
        ("{cat,dog}/ unlabeled/ stray.jpg", TRAIN),
        # classes that only look like something else
        ("{car,train}/", "train: car 2, train 2"),
        ("'{test tube,train}/'", "train: test tube 2, train 2"),
        ("'{beaker,bullet train,test tube}/'", "train: beaker 2, bullet train 2, test tube 2"),
        ("{train,val}/{car,train}/", "train: car 2, train 2; val: car 2, train 2"),
        ("train/{car,test,train}/ val/train/", "train: car 2, test 2, train 2; val: train 2"),
        ("{valid,invalid}/", "train: invalid 2, valid 2"),
        ("{mask,no_mask}/", "train: mask 2, no_mask 2"),
        ("{mask,car,train}/", "train: car 2, mask 2, train 2"),
        ("{photos,labels,text}/", "train: labels 2, photos 2, text 2"),
        ("{cat,dog}/{clip1,clip2}/", "train: cat 4, dog 4"),
        ("{cat,dog}/{2023,2024}/", "train: cat 4, dog 4"),
        ("cat/{tom,felix}/ dog/", "train: cat 4, dog 2"),
        ("cat_photos/{tom,felix}/ dog_photos/", "train: cat_photos 4, dog_photos 2"),
        ("cat/{tom,felix}/ dog/{rex,spot}/", "train: cat 4, dog 4"),
        ("{cat,dog}/{cat,dog}.jpg", TRAIN),
        ("cat/cat/ dog/dog/", TRAIN),
    ],
)
def test_a_layout_gives_its_classes_and_splits(layout, expected):
    listing = listed(layout)
    assert summary(listing) == expected
    held_out = [entry.split != "train" for entry in listing.entries]
    assert held_out == sorted(held_out) and listing.unindexed == sum(held_out)


@pytest.mark.parametrize(
    ("layout", "settled"),
    [
        (
            "{colour,grey}/{cat,dog}/",
            {"class": "train: colour 4, grey 4", "*/class": "train: cat 4, dog 4"},
        ),
        ("x/{101,102}/{0,1}/", {"x/class": "train: 101 4, 102 4", "x/*/class": "train: 0 4, 1 4"}),
        (
            "{a,b}/{train,val}/{cat,dog}/",
            {"*/split/class": "train: cat 4, dog 4; val: cat 4, dog 4"},
        ),
        ("train/{cat,dog}/ car/", {"class": "train: car 2, train 4", "split/class": TRAIN}),
        ("pets/{cat,dog}/ misc/", {"class": "train: misc 2, pets 4", "pets/class": TRAIN}),
        ("{a,b}/images/{cat,dog}/", {"*/*/class": "train: cat 4, dog 4"}),
        ("photos/{a,b}/ drawings/", {"class": "train: drawings 2, photos 4"}),
        ("{cat,dog,test}/", {"class": "train: cat 2, dog 2, test 2"}),
        ("{car,test,train}/", {"class": "train: car 2, test 2, train 2"}),
    ],
)
def test_an_ambiguous_layout_names_the_option_that_settles_it(layout, settled):
    with pytest.raises(ValueError) as error:
        listed(layout)
    for option, expected in settled.items():
        assert f"--layout '{option}'" in str(error.value)
        assert summary(listed(layout, layout=option)) == expected


def test_a_layout_may_name_groups_and_a_pattern_the_labels():
    entries = listed("{p1,p2}/{0,1}/", layout="group/class").entries
    assert [(e.group, *e.labels) for e in entries[::2]] == [*itertools.product(("p1", "p2"), "01")]
    flat = "{train,test}/{cat,dog}_{1,2}.jpg"
    with pytest.raises(ValueError, match="--label-pattern") as error:
        listed(flat)
    assert summary(listed(flat, label_pattern=str(error.value).split("'")[-2])) == TEST


@pytest.mark.parametrize(
    ("layout", "options", "message"),
    [
        ("images/", {}, "no training images in sub-folders"),
        ("IMG_1.jpg DSC_2.jpg", {}, "no training images in sub-folders"),
        ("notes.txt a/b.gif", {}, "holds no images.* 1 .gif"),
        ("{cat,dog}/", {"layout": "class/class"}, "each once at most"),
        ("{cat,dog}/", {"layout": "pets/class"}, "no image .* match pets/class"),
        ("{cat,dog}/", {"group_column": "clip"}, "--group-column goes with a table"),
        ("{cat,dog}/", {"label_pattern": "("}, "not a regular expression"),
        ("{cat,dog}/", {"label_pattern": "x"}, "matches none of the paths"),
    ],
)
def test_a_folder_that_cannot_be_read_gets_its_cause(layout, options, message):
    with pytest.raises(ValueError, match=message):
        listed(layout, **options)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("1.jpg 2.jpg", "train: ? 2"),
        ("holiday/", "train: ? 2"),
        ("DCIM/100CANON/", "train: ? 2"),
        ("a.jpg b.jpg c.jpg cat/", "train: ? 3, cat 2"),
        ("pets/{a,b,c,d,e}.jpg pets/{cat,dog}/", "train: ? 5, cat 2, dog 2"),
        ("{cat,dog,unlabelled}/", "train: ? 2, cat 2, dog 2"),
        ("labelled/{cat,dog}/ unlabelled/", "train: ? 2, cat 2, dog 2"),
        ("{train,test}/", "train: ? 2; test: ? 2"),
    ],
)
def test_labels_may_be_missing_when_choosing_what_to_label(layout, expected):
    assert summary(listed(layout, needs_labels=False)) == expected


@pytest.mark.parametrize(
    ("layout", "tables", "expected"),
    [
        (  # Tiny ImageNet
            "tiny/train/{cat,dog}/images/ tiny/{val,test}/images/{a,b}.JPEG",
            {
                "tiny/val/val_annotations.txt": "a.JPEG\tcat\t0\t3\nb.JPEG\tcat\t5\t2\n",
                "tiny/words.txt": "cat\tcat, true cat\n",
            },
            f"{TRAIN}; val: cat 2",
        ),
        (  # Kaggle, where the ids start again in the test folder
            "{train,test}_images/{1,2,3}.png",
            {"train.csv": "id,breed\n1,cat\n2,dog\n", "sample_submission.csv": "id,breed\n3,cat"},
            "train: cat 1, dog 1",
        ),
        (  # Roboflow
            "train/{a,b}.jpg valid/a.jpg",
            {
                "train/_classes.csv": "filename, cat, dog\na.jpg, 1, 1\nb.jpg, 0, 1\n",
                "valid/_classes.csv": "filename, cat, dog\na.jpg, 1, 0\n",
            },
            "train: cat+dog 1, dog 1; val: cat 1",
        ),
        (  # ImageNet on Kaggle
            "ILSVRC/Data/CLS-LOC/{train/n01/a,train/n02/b,val/v1,test/t1}.JPEG",
            {"LOC_val_solution.csv": "ImageId,PredictionString\nv1,n02 1 2 3 4 n02 5 6 7 8 \n"},
            "train: n01 1, n02 1; val: n02 1",
        ),
        (  # German traffic signs
            "Train/{0,1}/a.png {Test,Meta}/0.png",
            {
                "Test.csv": "Width,Height,ClassId,Path\n53,54,1,Test/0.png\n",
                "Meta.csv": "Path,ClassId,ShapeId\nMeta/0.png,0,1\n",
            },
            "train: 0 1, 1 1; test: 1 1",
        ),
        (
            "leaves/{a,b,c}.jpg",
            {"labels.csv": "name,label,is_valid\na.jpg,cat,False\nb.jpg,cat,True\n"},
            "train: cat 1; val: cat 1",
        ),
        (
            "images/{a,b}.jpg",
            {"train.txt": "a.jpg cat\n", "val.txt": "b.jpg cat\n"},
            "train: cat 1; val: cat 1",
        ),
        ("train/{cat,dog}/ val/x.jpg", {"v.csv": "id,kind\nx,dog\n"}, f"{TRAIN}; val: dog 1"),
        ("{cat,dog}/a.jpg x.jpg", {"log.csv": "file,camera\nx.jpg,Nikon\n"}, "train: cat 1, dog 1"),
    ],
)
def test_unsorted_images_take_their_labels_from_a_table_beside_them(layout, tables, expected):
    assert summary(listed(layout, tables)) == expected


def test_tables_beside_the_images_are_not_guessed_at():
    tables = {"a.csv": "path,label\n1.jpg,cat\n", "b.csv": "path,label\n1.jpg,dog\n"}
    with pytest.raises(ValueError, match=r"a\.csv and b\.csv give 1\.jpg different labels"):
        listed("1.jpg", tables)
    tables = {"t.csv": "path,kind,owner\n1.jpg,cat,Jo\n"}
    with pytest.raises(ValueError, match="--label-column"):
        listed("1.jpg", tables)
    assert listed("1.jpg", tables, label_column="kind").columns == {"owner": ["Jo"]}
    assert (
        summary(listed("1.jpg", {"t.csv": "path,camera\n1.jpg,A\n"}, needs_labels=False))
        == "train: ? 1"
    )


def test_whatever_is_left_out_is_named():
    notes = " ".join(listed("{,copy/}{train,val}/{cat,dog}/ test1/ a.gif").notes)
    for said in ("8 images in copy/", "2 images with no label, in test1/", "1 .gif", "val/ is val"):
        assert said in notes


def test_a_folder_reads_like_its_paths_and_a_dangling_class_is_an_error(tmp_path):
    paths = expanded("pets/{train,val}/{cat,dog,.hidden}/ Thumbs.db")
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    Path("pets/train/fox").mkdir()
    Path("notes.txt").symlink_to("gone.txt")
    listing = list_folder(tmp_path, Reading())
    assert listing.entries == list_paths(tmp_path, reversed(paths), Reading()).entries
    assert (listing.split_depth, listing.notes[-1]) == (2, "Empty folders: pets/train/fox/.")
    Path("pets/train/001.Owl").symlink_to("/mnt/gone")
    with pytest.raises(ValueError, match=r"001\.Owl \(a link to /mnt/gone.*--skip-unreadable"):
        list_folder(tmp_path, Reading())
    skipping = list_folder(tmp_path, Reading(skip_unreadable=True))
    assert skipping.entries == listing.entries and "001.Owl" in skipping.notes[-1]


SORTED = "images/{a,b}/{1,2,3}.jpg"
A_AND_B = "train: a 2, b 2; test: a 1, b 1"


@pytest.mark.parametrize(
    ("files", "tables", "expected"),
    [
        (SORTED, {"meta/train.txt": "a/1\na/2\nb/1\nb/2", "meta/test.txt": "a/3\nb/3"}, A_AND_B),
        (SORTED, {"s.csv": "file,set\na/1.jpg,train\na/3.jpg,test\nb/3.jpg,test"}, A_AND_B),
        (SORTED, {"trainval.txt": "a/1\na/3\nb/3", "test.txt": "a/3\nb/3"}, A_AND_B),
        (SORTED, {"train.txt": "a/3", "test.txt": "a/3\nb/3"}, A_AND_B.replace("a 2", "a 3")),
        ("train/{a/1,b/2}.jpg", {"test.csv": "id\n1"}, "train: a 1, b 1"),
        ("{a/1,b/2}.jpg", {"test.csv": "id\n1\n2"}, "train: a 1, b 1"),
        ("{1,2}.jpg", {"l.csv": "id,label\n1,a\n2,a", "val.txt": "2"}, "train: a 1; val: a 1"),
    ],
)
def test_lists_that_come_with_labelled_images_hold_some_out(files, tables, expected):
    assert summary(listed(files, tables)) == expected
    assert {e.split for e in listed(files, tables, split_column="none").entries} == {"train"}


def test_a_list_gives_groups_and_leaves_the_order_of_a_loader():
    table = {"t.csv": "path,split,clip\nimages/a/1.jpg,val,x\nimages/b/1.jpg,train,y"}
    listing = listed(SORTED, table, group_column="clip")
    assert [e.name for e in listing.entries] == expanded(SORTED) and not listing.unindexed
    assert [e[2:] for e in listing.entries[::3]] == [("val", "x"), ("train", "y")]
    findings = {"findings.csv": "kind,group,sample\nlabel,1,images/a/1.jpg"}
    assert not any(e.group for e in listed(SORTED, findings).entries)


def test_lists_of_several_folds_are_ambiguous():
    folds = {"train1.txt": "a/1", "val1.txt": "a/2", "train2.txt": "a/2", "val2.txt": "a/1"}
    with pytest.raises(ValueError, match="--split-column none"):
        listed(SORTED, folds)
