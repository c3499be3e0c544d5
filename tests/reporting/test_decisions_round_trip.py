"""From an audit, through a review in each browser, to a clean export."""

import shutil
from pathlib import Path

from drawn_images import scene
from select_files import HOSTILE, contents, rows_of

import coreness


def test_decisions_survive_a_reload_and_a_rename_and_reach_the_export(browser, weights, rng):
    odd = f"{HOSTILE}, é"
    names = [f"train/{label}/{n}.png" for label in ("a", odd) for n in range(5)] + ["val/a/0.png"]
    for name in names:
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        scene(rng, 48).save(Path("set", name))
    for source, copy in {0: "train/a/copy", 1: "val/a/leak", 5: f"train/{odd}/twin"}.items():
        shutil.copy(Path("set", names[source]), f"set/{copy}.png")

    def audit(**options):
        return coreness.audit_images(
            "set", out="out", model=weights, size=32, force=True, **options
        )

    found, before = audit().problems, contents("set")
    assert (len(found.duplicate), len(found.leak)) == (2, 1)
    browser.open("out/report.html", "#findings?kind=duplicate&class=a")
    browser.press("Right", "d", "u", "a")
    browser.click(".pills a")
    browser.click(".cards.leak [data-key=h]")
    browser.open("out/report.html", "#samples?find=a/2.png")
    assert browser.texts("#status") == ["4 decisions, not saved yet"]
    browser.click(".gallery .picture")
    large = "document.querySelector('#viewer > .frame img')"
    assert browser.wait(f"{large}.naturalWidth && {large}.src").endswith("/set/train/a/2.png")
    browser.press("r", "Enter", "Escape", "s")
    browser.downloaded("decisions.csv", "first.csv")
    assert contents("set") == before

    Path("set/train/a/2.png").rename("set/train/a/renamed.png")
    found = audit(decisions="first.csv").problems
    assert ([own.samples[0].label for own in found.duplicate], found.leak) == ([odd], [])
    browser.open("out/report.html", "#findings?kind=duplicate")
    assert browser.texts("#status") == ["5 earlier decisions applied"]
    browser.click(".card [data-key=k]")
    browser.click("#save")
    lines = rows_of(browser.downloaded("decisions.csv", "second.csv"))
    kinds = " ".join(line["finding"] for line in lines)
    assert kinds == "duplicate duplicate leak leak label duplicate duplicate"

    found = audit(decisions="second.csv", export="copy").problems
    assert found.duplicate == found.leak == []
    exported = {path.relative_to("out").parts for path in Path("out").rglob("*.png")}
    assert len(exported) == len(names) + 1
    assert {parts for parts in exported if parts[0] == "val"} == {("val", "a", "0.png")}
    assert sum(parts[:2] == ("train", "a") for parts in exported) == 4
    assert [parts[1] != "a" for parts in exported if parts[2] == "renamed.png"] == [True]
