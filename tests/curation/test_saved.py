"""Saved selections."""

import json
from pathlib import Path

import pytest
from samples import blobs
from select_files import write_embeddings

import coreness
from coreness.curation import inspection
from coreness.reporting.sentences import overview, verdict
from coreness.selectors import SELECTORS
from coreness.signals import proxies, stored


def holds(new, old):
    """Whether everything of `old` is in `new`, which may have more keys at any depth."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


def test_format_1_opens_and_others_are_refused_by_name(tmp_path):
    file = Path(__file__).with_name("selection_format1.json")
    saved = coreness.load_selection(file)
    assert (saved.indices.tolist(), saved.paths) == ([0, 2], ["train/a/1.jpg", "train/b/1.jpg"])
    assert saved.weights.tolist() == [1.5, 0.5]
    text = file.read_text()
    for content, message in (
        (text.replace('"format": 1', '"format": 4'), "upgrade"),
        (text[:99], "not a whole"),
        (text.replace('"cause"', '"why"'), "not a whole"),
    ):
        (tmp_path / "selection.json").write_text(content)
        with pytest.raises(ValueError, match=message):
            coreness.load_selection(tmp_path)


@pytest.mark.parametrize("number", [1, 2])
def test_everything_that_an_earlier_release_wrote_is_still_there(tmp_path, number):
    file = Path(__file__).with_name(f"selection_format{number}_full.json")
    written, saved = json.loads(file.read_text()), coreness.load_selection(file)
    assert written.pop("format") == number
    assert all(written["findings"].values())
    for name, fields in written.items():
        assert holds(getattr(saved, name), fields)
    assert saved.problems.leak[0].held_out[0].name == "val/apple/copy.png"
    assert saved.evidence.against_random.low == written["verification"]["against_random"][1]
    assert number == 2 or (saved.evidence.balanced, saved.settings["revisions"]) == (None, {})
    assert "1 leak between splits" in overview(saved)[-1]
    assert verdict(saved)[0].startswith("Accuracy of a linear model on 9 held-out")
    (tmp_path / "selection.json").write_text(saved.json())
    assert coreness.load_selection(tmp_path) == saved


def test_a_new_selection_opens_as_it_was_returned_and_keeps_the_old_keys():
    features, labels, _ = blobs([90, 60, 20], width=32, spread=0.5)
    features[1], labels[5] = features[0], 1
    source = write_embeddings(features, labels)
    saved = coreness.select_images(source, "auto", tolerance=10, verify=True, out="out")
    assert saved.problems.duplicate and saved.problems.label and saved.budget_search.curve
    assert coreness.load_selection("out") == saved
    assert json.loads(Path("out/selection.json").read_text())["format"] == 3
    old = json.loads(Path(__file__).with_name("selection_format1_full.json").read_text())
    for name in ("settings", "findings", "verification", "search"):
        assert old[name].keys() <= getattr(saved, name).keys()
    for kind in ("duplicate", "label"):
        assert old["findings"][kind][0].keys() <= saved.findings[kind][0].keys()


def test_revisions_are_recorded_and_a_new_one_derives_afresh(select, photos, monkeypatch):
    searches, search = [], inspection.cosine_neighbours
    monkeypatch.setattr(inspection, "cosine_neighbours", lambda f: searches.append(1) or search(f))

    def searches_after_a_run():
        assert select(photos, "--keep", "9", "--force")[0] == 0
        return len(searches)

    assert [searches_after_a_run(), searches_after_a_run()] == [1, 1]
    monkeypatch.setattr(stored, "_own_revision", lambda module: "next")
    assert searches_after_a_run() == 2
    monkeypatch.setattr(proxies, "EMBEDDER_CODE", "next")
    assert searches_after_a_run() == 3
    revisions = coreness.load_selection("out").settings["revisions"]
    assert (revisions["selector"], revisions["embedding"]) == (SELECTORS["cover"].code, "next")
