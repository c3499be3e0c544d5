"""report.html, used as a person would."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from made_review import made_review
from PIL import Image
from samples import blobs
from select_files import HOSTILE

from coreness.curation.decisions import Decision
from coreness.curation.results import Search
from coreness.reporting.review.page import report_page
from coreness.sources.samples import Samples
from coreness.storage.cache import default_cache

EVERY_KIND = dict.fromkeys(("leak", "conflict", "duplicate", "label", "outlier", "classes"), 2)
LARGE = "document.querySelector('#viewer > .frame img')"


def written(review, folder="out"):
    (path := Path(folder) / "report.html").parent.mkdir(exist_ok=True)
    path.write_text(report_page(review, Path(folder)), "utf-8")
    return path


def saved_lines(browser):
    browser.click("#save")
    with browser.downloaded("decisions.csv", "decisions.csv").open(newline="") as file:
        return [tuple(line[:4]) for line in csv.reader(file)][1:]


def go(browser, fragment):
    browser.value(f"""new Promise(done => {{
        addEventListener("hashchange", () => done(), {{once: true}}); location.hash = "{fragment}";
    }})""")


@pytest.fixture
def many():
    """Embeddings in 120 classes with 70 doubted labels, so that every list has several pages."""
    features, labels, _ = blobs([3] * 120)
    samples = Samples(features[:, None, None], labels.tolist(), np.zeros(360, bool))
    return made_review(samples, features, default_cache(), label=70)


def test_every_view_fits_a_phone_and_names_stay_text(chromium, photos, made):
    (photos / "train/n02").rename(photos / "train" / HOSTILE)
    review = replace(made(**EVERY_KIND), title=HOSTILE)
    search = Search(4, 1.0, 90.0, [(3, 80.0), (4, 89.8)], [2.0, 0.5], False)
    chromium.resize(360, 640)
    chromium.open(written(replace(review, saved=replace(review.saved, budget_search=search))))
    assert chromium.texts("h1") == [HOSTILE]
    assert chromium.texts("#curve circle") == ["3: 80.0%", "4: 89.8%", "36: 90.0%"]
    assert "2 leaks between splits" in chromium.texts(".attention b")

    views = [f"findings?kind={kind}" for kind in EVERY_KIND]
    for view in [*views, "overview", "samples", "map", "decisions", "classes"]:
        go(chromium, view)
        assert chromium.value("document.documentElement.scrollWidth") <= 360, view
        assert chromium.texts("img[src=x]") == []
    chromium.click("input[type=search]")
    chromium.press(*"IMG")
    assert chromium.texts(".named a") == [HOSTILE]
    chromium.click(".named a")
    chromium.wait("document.querySelector('#histogram') !== null")
    chromium.reload()
    assert chromium.texts("main > h2") == [HOSTILE]


def test_a_class_runs_from_the_core_and_its_bars_are_as_tall_as_their_counts(chromium, made):
    review = made()
    coreness = np.resize([5] * 8 + [2] * 3 + [0], 36)
    hierarchy = replace(review.hierarchy, coreness=coreness, rank=np.arange(36) % 12)
    chromium.open(written(replace(review, hierarchy=hierarchy)), "#class?name=n01")
    captions = chromium.texts(".gallery figcaption")
    assert captions == [f"coreness {value}" for value in coreness[:12]] + [""] * 3
    assert len(chromium.texts(".gallery .kept")) == 2
    heights = chromium.value(
        "[...histogram.querySelectorAll('rect')].map(r => r.height.baseVal.value)"
    )
    counts = np.reshape(heights, (-1, 2)).T * 8 / heights[0]
    np.testing.assert_allclose(counts, [[8, 0, 0, 3, 0, 1], [1, 0, 0, 1, 0, 0]], atol=1e-4)


def test_an_image_opens_large_from_its_file_or_else_from_the_page(chromium, photos, made):
    Image.new("RGB", (900, 300), "teal").save(photos / "train/n01/#1 ?%.png")
    review = made()
    chromium.open(written(review), "#samples")
    chromium.click(".gallery .picture")
    chromium.wait(f"{LARGE}.naturalWidth === 900")
    assert chromium.texts("#viewer-name") == ["train/n01/#1 ?%.png"]
    assert chromium.texts("#viewer dd")[2] == "Yes: picked"
    assert chromium.texts("#viewer dd")[1].startswith("900 × 300")
    shown = chromium.value("[...viewer.querySelectorAll('.picture')].map(e => +e.dataset.row)")
    assert shown == review.samples.rows[review.neighbours[0, :8]].tolist()
    chromium.press("Right")
    assert chromium.texts("#viewer-name") == [review.samples.name(1)]

    moved = Path(shutil.move(photos, "moved")).absolute()
    chromium.reload()
    chromium.click(".gallery .picture")
    chromium.wait(f"{LARGE}.src.startsWith('data:') && {LARGE}.naturalWidth")
    assert chromium.value(f"{LARGE}.naturalWidth / {LARGE}.naturalHeight") == pytest.approx(3, 0.02)
    chromium.click(".remark input")
    chromium.value(f"document.activeElement.value = {str(moved)[:-1]!r}")
    chromium.press("d", "Enter")
    chromium.wait(f"{LARGE}.naturalWidth === 900")


def test_each_choice_writes_what_it_says(chromium, made):
    review = made(**EVERY_KIND)
    found, name = review.saved.problems, review.samples.name
    earlier = Decision("gone.jpg", "drop", "", "outlier"), Decision("b.jpg", "keep")
    chromium.open(written(replace(review, decisions=list(earlier))), "#decisions")
    chromium.click("tbody button")

    go(chromium, "findings?kind=leak")
    chromium.press("Right", "a", "h")
    expected = [earlier[0][:4]]
    for leak, choices in zip(found.leak, [("drop", "keep"), ("keep", "drop")], strict=True):
        pairs = zip(leak.samples + leak.held_out, choices, strict=True)
        expected += [(own.name, choice, "", "leak") for own, choice in pairs]

    go(chromium, "findings?kind=duplicate")
    chromium.click(".card .toggles .drop")  # the suggested copy comes first
    expected.append((name(found.duplicate[0].keeper), "drop", "", "duplicate"))
    assert len(chromium.texts(".card.decided")) == 1

    go(chromium, "findings?kind=conflict")
    [spare, keeper] = found.conflict[0].samples
    label = "n02" if keeper.label == "n01" else "n01"
    chromium.press("Right", "r", *label[1:], "Enter")
    expected += [(spare.name, "drop", "", "conflict"), (keeper.name, "relabel", label, "conflict")]

    go(chromium, "findings?kind=classes")
    chromium.press("Right", "m", "k")
    expected += [("n02", "relabel", "n01", "classes"), ("n02", "keep", "n03", "classes")]

    go(chromium, "findings?kind=outlier")
    chromium.press("Right", "Enter", "d", "k", "Right", "d", "Escape")
    for own, choice in zip(found.outlier, ["keep", "drop"], strict=True):
        expected.append((own.samples[0].name, choice, "", "outlier"))
    assert len(chromium.texts(".card.decided")) == 2
    assert saved_lines(chromium) == expected


def test_every_finding_is_reached_and_bulk_decisions_are_undone_as_one(chromium, many):
    doubted = many.saved.problems.label
    chromium.open(written(many), "#findings?page=2")
    assert chromium.texts(".range") == ["31–60 of 70"]
    chromium.press("Right", "Left", "k", "x", "Right", "Right", "Shift+X", "d")
    chromium.click("#select-open")
    chromium.click(".bulk [data-key=a]")
    assert chromium.texts(".count") == ["✓"]
    chromium.press("u")
    assert chromium.texts(".count") == ["66 left"]
    chromium.press("Shift+U")
    chromium.reload()

    expected = {own.samples[0].name: ("relabel", own.suggested) for own in doubted}
    for place, choice in {29: "keep", 30: "drop", 31: "drop", 32: "drop"}.items():
        expected[doubted[place].samples[0].name] = choice, ""
    assert {line[0]: line[1:3] for line in saved_lines(chromium)} == expected

    go(chromium, "classes")
    shares = [int(cell.split()[0]) for cell in chromium.texts("td:nth-child(3)")]
    sizes = np.bincount([own.samples[0].label for own in doubted], minlength=120)
    assert shares == sorted(sizes, reverse=True)[:100]

    chromium.open(written(replace(many, ids=many.ids[::-1])), "#findings")
    assert chromium.texts(".count") == ["70 left"]


def test_the_map_marks_the_kept_and_a_full_storage_is_told(chromium, many):
    chromium.open(written(many), "#map")
    assert chromium.texts(".legend span") == ["kept: 36", "not kept: 324"]
    blue, drawn = chromium.wait("""(() => {
        const canvas = document.querySelector("canvas"), {width, height} = canvas;
        const pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
        const count = test => new Uint32Array(pixels.buffer).filter(test).length;
        return count(Boolean) && [count(pixel => pixel % 256 === 0x2f), count(Boolean)];
    })()""")
    assert 0.06 < blue / drawn < 0.14

    chromium.value("document.querySelector('canvas').focus()")
    chromium.value(
        "void (Storage.prototype.setItem = () => { throw {name: 'QuotaExceededError'} })"
    )
    chromium.press("Enter", "d", "Escape")
    assert chromium.texts("#problem")[0].startswith("This browser's storage is full. Save")
    assert [line[1:] for line in saved_lines(chromium)] == [("drop", "", "")]
