from pathlib import Path

import pytest
from drawn_images import scene

from coreness.commands.label_images import label_images
from coreness.curation.rounds.answer_files import read_table

ODD = '=<b>"é",'


@pytest.fixture
def run(rng, weights):
    Path("photos").mkdir()
    for number in range(10):
        scene(rng, 48).save(f"photos/{number}<i>.png")
    return lambda *args, **options: label_images("photos", *args, model=weights, size=32, **options)


def saved(browser):
    browser.press("Control+s")
    return read_table(browser.downloaded("answers.csv", "answers.csv"))


def test_two_rounds_are_answered_by_keyboard_and_nothing_is_lost(browser, run):
    first = run(5, out="out", random_share=0.5)
    browser.open("out/label.html")
    browser.press("Enter", *"cat", "Enter", *"oops", "Enter", "Control+z")
    assert browser.texts(".choice bdi") == ["cat"]
    browser.press(*ODD, "Enter", "-")
    browser.reload()
    assert browser.texts("#count, #path") == ["3 of 5 images answered", first.paths[3]]
    browser.press("1")
    given = zip(first.questions, ["cat", ODD, "", "cat", ""], strict=True)
    expected = [own._replace(label=label) for own, label in given]
    expected[2] = expected[2]._replace(skipped=True)
    assert saved(browser) == expected

    with Path("answers.csv").open("a", encoding="utf-8") as file:
        file.write(f"{first.paths[0]},dog\n")
    second = run(2, labels="answers.csv", out="round2")
    browser.open("round2/label.html")
    assert 'It has the labels "cat" and "dog"' in browser.texts("#doubt")[0]
    browser.press("Down", "Enter")
    assert browser.texts(".choice bdi")[0] == second.guess.labels[second.indices[0]]
    browser.press("Enter", *"CA", "Enter")
    assert saved(browser) == [
        *expected[1:4],
        expected[0]._replace(label="dog", confirmed=True),
        second.questions[0]._replace(label=second.guess.labels[second.indices[0]]),
        second.questions[1]._replace(label="cat"),
    ]


def test_answers_outlast_a_run_that_replaces_the_page(chromium, run):
    first = run(2, out="out", random_share=1, classes=map(str, range(200)))
    chromium.open("out/label.html")
    chromium.press(*"17", "Enter", *"20", "Enter")
    assert not {*first.paths} & {*run(1, out="out", random_share=1, seed=1, force=True).paths}
    chromium.open("out/label.html")
    assert "also has 2 answers from an earlier page" in chromium.texts("#notice")[0]
    assert [answer.label for answer in saved(chromium)] == ["17", "20", ""]
