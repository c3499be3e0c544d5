import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_images import scene
from PIL import Image

from coreness.commands.label import main
from coreness.commands.label_images import label_images
from coreness.commands.select_images import select_images
from coreness.curation.rounds.answer_files import read_table
from coreness.curation.rounds.answers import Answer, answers_csv

CLASSES = np.array(["cat", "dog", "hedgehog"])
TRUTH = CLASSES[np.arange(240) % 3]


def table(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(answers, name="answers.csv"):
    Path(name).write_text(answers_csv(answers), "utf-8")
    return name


def fill_in(folder, label_of=lambda path: str(TRUTH[int(path)])):
    answers = read_table(Path(folder, "answers.csv"))
    return [own._replace(label=label_of(own.path)) if own.is_open else own for own in answers]


def right(rows):
    return [Answer(str(row), str(TRUTH[row])) for row in rows]


@pytest.fixture
def points(rng):
    """Three classes that lie far apart, as embeddings with no labels."""
    np.save("points.npy", 8 * np.eye(3, 16)[np.arange(240) % 3] + rng.normal(size=(240, 16)))
    return "points.npy"


@pytest.fixture
def pictures(rng, weights):
    """Twelve images in a flat folder, and a function that runs a round on them."""
    Path("photos").mkdir()
    for number in range(12):
        scene(rng, 48).save(f"photos/{number}.png")
    return lambda *args, **options: label_images("photos", *args, model=weights, size=32, **options)


def test_each_round_carries_all_answers_and_never_asks_again(points, capsys):
    main([points, "--count", "60", "--out", "round1"])
    assert "Round 1 asks for 60 images; 12 of them drawn at random" in capsys.readouterr().out
    first = fill_in("round1")
    first[0], first[1] = first[0]._replace(label="", skipped=True), first[1]._replace(label="")
    main([points, "--labels", write(first), "-n", "500", "--out", "round2"])
    printed = capsys.readouterr().out
    assert "Labelled so far: 58 images in 3 classes. Predicted: the other 182." in printed
    assert "About 100% of the predictions are right (95% interval" in printed
    assert "Left without an answer: 1 image" in printed
    assert "Round 2 asks for 181 images (no more are left)" in printed
    second = read_table(Path("round2/answers.csv"))
    assert second[:59] == [first[0], *first[2:]]
    assert sorted(int(answer.path) for answer in second) == list(range(240))
    assert json.loads(Path("round2/round.json").read_text())["accuracy"]["drawn"] == 12
    main([points, "--labels", write(fill_in("round2")), "--out", "round3"])
    assert "Nothing is left to label" in capsys.readouterr().out


def test_predictions_never_become_answers(points):
    label_images(points, 0, labels=write(right(range(9))), out="out")
    rows = table("out/predictions.csv")
    assert [row["label"] for row in rows] == [*TRUTH[:9], *[""] * 231]
    assert [row["predicted_label"] for row in rows] == [*[""] * 9, *TRUTH[9:]]
    assert all(0 < float(row["confidence"]) <= 1 for row in rows[9:])
    again = label_images(points, 0, labels="out/predictions.csv")
    assert [answer[:2] for answer in again.given.answers] == [own[:2] for own in right(range(9))]


def test_wrong_conflicting_and_misspelt_answers_are_pointed_out_until_confirmed(points):
    odd = [Answer("90", "dog"), Answer("91", "dgo"), Answer("92", "Hedge hog")]
    odd += [Answer("93", "cat"), Answer("93", "dog")]
    found = label_images(points, 0, labels=write([*right(range(90)), *odd]), out="out")
    assert [list(row.values()) for row in table("out/doubts.csv")] == [
        ["93", "conflict", "cat", ""],
        ["93", "conflict", "dog", ""],
        ["91", "spelling", "dgo", "dog"],
        ["90", "wrong", "dog", "cat"],
        ["92", "respelt", "Hedge hog", "hedgehog"],
    ]
    assert '  90: The answer is "dog", but it looks like "cat".' in found.summary
    assert found.given.labels[90:94] == ["dog", "dgo", "hedgehog", None]
    assert [own[:2] for own in read_table(Path("out/answers.csv"))[90:]] == [a[:2] for a in odd]

    settled = write([answer._replace(confirmed=True) for answer in odd[:4]], "settled.csv")
    found = label_images(points, 0, labels=["out", settled])
    assert not found.doubts
    assert found.given.labels[90:94] == ["dog", "dgo", "Hedge hog", "cat"]


def test_no_run_replaces_answers(points):
    label_images(points, 5, labels=write(right(range(6))), out="out")
    before = Path("out/answers.csv").read_bytes()
    fewer = write(right(range(5)), "fewer.csv")
    for labels, message in [(None, "lose 6 of"), (fewer, "lose 1 of"), ("out", "holds the input")]:
        with pytest.raises(ValueError, match=message):
            label_images(points, 5, labels=labels, out="out", force=True)
        assert Path("out/answers.csv").read_bytes() == before
    with pytest.raises(ValueError, match="holds a round of labelling"):
        select_images(points, out="out", force=True)
    label_images(points, 7, labels="answers.csv", out="out", force=True)
    write(filled := fill_in("out"), "out/answers.csv")
    with pytest.raises(ValueError, match="lose 7 of"):
        label_images(points, 5, labels="answers.csv", out="out", force=True)
    assert read_table(Path("out/answers.csv")) == filled


def test_a_draw_from_a_smaller_pool_gives_no_estimate(points):
    features = np.load(points)
    np.save("fewer.npy", features[:200])
    label_images("fewer.npy", 20, random_share=1, out="out")
    assert label_images("fewer.npy", 0, labels=write(fill_in("out"))).accuracy.drawn == 20
    found = label_images(points, 0, labels="answers.csv")
    assert (found.accuracy, found.outdated) == (None, 20)


def test_an_array_gives_some_labels_of_embeddings(points):
    np.save("labels.npy", np.where(np.arange(240) < 9, np.arange(240) % 3, -1))
    found = label_images(points, 231, labels="labels.npy")
    assert sorted(found.indices) == list(range(9, 240))
    assert found.guess.labels.tolist() == ["0", "1", "2"] * 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-n", "5001"], "count must be a number in"),
        (["--random-share", "20"], "random share must be"),
        (["--labels", "nowhere.csv"], "there is no file of answers"),
        (["--labels", "answers.csv"], "no answer is about this source"),
    ],
)
def test_bad_input_is_refused(points, arguments, message):
    write([Answer("cat.jpg", "cat")])
    with pytest.raises(SystemExit, match=message):
        main([points, "--out", "out", *arguments])
    assert not Path("out").exists()


def test_answers_follow_renamed_images_and_outlive_deleted_ones(pictures):
    a, b, c = pictures(3, out="round1").paths
    answers = fill_in("round1", {a: "A", b: "B", c: "C"}.get)
    Path("photos", a).rename("photos/new.png")
    Path("photos", b).rename(Path("photos", a))
    Path("photos", c).rename("away.png")
    found = pictures(12, labels=write(answers), out="round2")
    assert len(found.paths) == 9 and not {"new.png", a} & {*found.paths}
    assert [own[:2] for own in found.given.answers] == [("new.png", "A"), (a, "B"), (c, "C")]
    Path("away.png").rename("photos/back.png")
    assert pictures(0, labels="round2").given.answers[2][:2] == ("back.png", "C")


def test_answers_that_lie_among_the_images_are_still_checked(pictures):
    answers = [Answer(f"{row}.png", label) for row, label in enumerate(["cat", "cat", "Cat"])]
    found = pictures(0, labels=write(answers, "photos/answers.csv"))
    assert found.classes == ["cat"]


def test_the_copies_names_bring_answers_back_from_cvat(pictures):
    Image.open("photos/0.png").save("photos/0.tif")
    Path("photos/0.png").unlink()
    first = pictures(12, out="round1", classes="cat, dog", random_share=0.5, save_features=True)
    assert len(np.load("round1/features.npz")["features"]) == 12
    names = sorted(path.name for path in Path("round1/images").iterdir())
    for name, path in zip(names, first.paths, strict=True):
        assert (
            Image.open(f"round1/images/{name}").tobytes() == Image.open(f"photos/{path}").tobytes()
        )
        assert name.endswith(".png")
    tasks = json.loads(Path("round1/label_studio_tasks.json").read_text())
    assert [task["data"]["name"] for task in tasks] == names
    assert tasks[0]["data"]["classes"] == [{"value": name} for name in ("cat", "dog", "(skip)")]
    images = "".join(f'<image name="{name}"><tag label="cat"/></image>' for name in names)
    Path("cvat.xml").write_text(f"<annotations>{images}</annotations>")
    expected = [question._replace(label="cat") for question in first.questions]
    assert pictures(labels="cvat.xml").given.answers == expected


def test_held_out_images_and_copies_are_not_asked_for(pictures):
    for number, folder in enumerate(["train/cat", "train/dog", "val/cat", "val/bird"]):
        Path("photos", folder).mkdir(parents=True)
        Path(f"photos/{number}.png").rename(f"photos/{folder}/{number}.png")
    for number in range(4, 12):
        Path(f"photos/{number}.png").rename(f"photos/train/{number}.png")
    for original in ("train/cat/0.png", "val/cat/2.png", "train/4.png"):
        Image.open(f"photos/{original}").save(f"photos/train/copy{original[-5]}.jpg", quality=90)
    shutil.copy("photos/train/5.png", "photos/train/copy5.png")
    answers = [Answer("4.png", skipped=True), Answer("val\\bird\\3.png", "owl")]
    found = pictures(20, labels=write(answers), out="out")
    assert sorted(path.replace("copy", "") for path in found.paths) == sorted(
        f"train/{number}.png" for number in range(5, 12)
    )
    rows = table("out/predictions.csv")
    assert {row["label"] + row["predicted_label"] for row in rows} == {"cat", "dog"}
    assert all(row["path"].startswith("train/") for row in rows)
    assert len(found.given.answers) == 2
