import json
import zipfile
from pathlib import Path

import pytest

from coreness.curation.rounds import cvat, label_studio
from coreness.curation.rounds.answer_files import read_answers
from coreness.curation.rounds.answers import Answer, answers_csv

ID = "sha256:0123456789abcdef"
HEADER = "path,label,skipped,confirmed,round,drawn_from,id,format\n"
CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta><task><labels><label><name>cat</name><type>tag</type></label></labels></task></meta>
  <image id="0" name="images/round1-1-0123456789abcdef-of960.jpg" width="8" height="8">
    <tag label="cat &amp; dog" source="manual"></tag>
  </image>
  <image id="1" name="skipped.jpg"><tag label="(skip)" source="manual"></tag></image>
  <image id="2" name="unseen.jpg"></image>
  <image id="3" name="guessed.jpg"><tag label="cat" source="auto"></tag></image>
</annotations>
"""


def read(text, name="answers.csv"):
    Path(name).write_bytes(text.encode())
    return read_answers([Path(name)])


def test_answers_come_back_as_they_were_written():
    answers = [
        Answer("a, é.jpg", '=cmd|"x"', False, True, 2, 1200, ID),
        Answer("-b.jpg", "", True, False, 1),
        Answer("c.jpg", "NA"),
        Answer("d.jpg", round=3),
    ]
    assert "'=cmd" in answers_csv(answers)
    assert read(answers_csv(answers)) == answers


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}a.jpg,cat,,,2,1200,{ID},1\nb.jpg,,yes,,,,,1\n",
        f"\ufeffMine\r\n\r\n{HEADER.replace(',', ';').upper()}a.jpg; cat ;;;2;1.200;{ID};1\r\n"
        ";;;;;;;\r\nb.jpg;;TRUE;FALSE;;;;1",
        f'{HEADER}a.jpg,cat,,,2.0,"1,200",{ID.upper()},1.0\nb.jpg,(Skip),,,,,,\n',
        f"{HEADER}a.jpg,cat,NA,NA,2,1200,{ID},1\nb.jpg,NA,yes,NA,NA,NA,NA,1\n",
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(text):
    expected = [Answer("a.jpg", "cat", False, False, 2, 1200, ID), Answer("b.jpg", skipped=True)]
    assert read(text) == expected


def test_the_columns_of_a_table_from_elsewhere_are_not_taken_for_ours():
    assert read("id,filename,class,round\n7,a.jpg,cat,final\n") == [Answer("a.jpg", "cat")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", f"{HEADER}a.jpg,cat,,,1,,,2\n", "has format 2.*upgrade coreness"),
        ("a.csv", f"{HEADER}a.jpg,,perhaps,,1,,,1\n", "line 2: skipped must be yes or empty"),
        ("a.csv", f"{HEADER}a.jpg,cat,,,1,,1.2E+15,1\n", "line 2: id must be as coreness wrote"),
        ("a.csv", f"{HEADER}a.jpg,,,,1,,,1\n", "holds no answer"),
        ("a.csv", "path,label,confidence\na.jpg,cat,0.9\n", "look like predictions"),
        ("a.csv", "path,predicted_label\na.jpg,cat\n", "needs a header with the columns"),
        ("a.csv", '"coreness_format","label","path"\n1,cat,a.jpg\n', "in the format JSON"),
        ("a.json", '[{"image": "a.jpg", "choice": "cat"}]', "in the format JSON"),
        ("a.json", '{"images": []}', "not a whole Label Studio export"),
        ("a.xml", CVAT[:200], "not a whole CVAT export"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images 1.1"),
        ("a.xml", CVAT.replace("tag", "box"), "has shapes and no tag"),
        ("a.xml", CVAT.replace("round1", "round2"), "no answer of round 1 was given"),
        ("a.zip", "no archive", "not a whole CVAT export"),
    ],
)
def test_a_file_that_cannot_give_answers_is_refused(name, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, name)


def test_cvat_gives_the_tags_that_people_set():
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.writestr("annotations.xml", CVAT)
    name = "images/round1-1-0123456789abcdef-of960.jpg"
    assert read_answers([Path("task.zip")]) == read(CVAT, "annotations.xml")
    assert read(CVAT, "annotations.xml") == [
        Answer(name, "cat & dog", False, False, 1, 960, ID),
        Answer("skipped.jpg", skipped=True),
        Answer("unseen.jpg"),
        Answer("guessed.jpg"),
    ]
    assert [own["name"] for own in json.loads(cvat.labels_json(["cat"]))] == ["cat", "(skip)"]


def test_a_real_export_of_label_studio_is_read():
    """scripts/try_label_studio.py skips the first task, and only predicts the second."""
    path = Path(__file__).with_name("label_studio_export.json")
    tasks, answers = json.loads(path.read_bytes()), read_answers([path])
    assert [answer.path for answer in answers] == [task["data"]["path"] for task in tasks]
    assert answers[0].skipped and answers[1].is_open and tasks[1]["predictions"]
    assert [answer.label for answer in answers[2:]] == [
        "Pullover",
        "T-shirt/top",
        "Dress",
        "Trouser",
        "Bag",
        "Ankle boot",
    ]
    assert [answer.drawn_from for answer in answers] == [0, 0, 0, 0, 60, 0, 0, 0]
    assert all(answer.round == 1 and answer.id for answer in answers)
    assert label_studio.task("", "", "", [])["data"].keys() == tasks[0]["data"].keys()


def test_tasks_that_the_user_made_in_label_studio_are_read():
    def task(address, *labels):
        results = [[{"from_name": "any", "value": {"choices": [label]}}] for label in labels]
        return {"data": {"image": address}, "annotations": [{"result": own} for own in results]}

    tasks = [
        task("/data/upload/3/0a1b2c3d-a.jpg", "cat", "dog"),
        task("/data/local-files/?d=photos/b%20c.jpg", "cat"),
    ]
    assert [answer[:2] for answer in read(json.dumps(tasks), "export.json")] == [
        ("a.jpg", "cat"),
        ("a.jpg", "dog"),
        ("photos/b c.jpg", "cat"),
    ]
