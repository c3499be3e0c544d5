"""The parts that every page shares."""

import base64
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from select_files import HOSTILE

from coreness.reporting import pages
from coreness.reporting.pages.document import page_html
from coreness.reporting.pages.thumbnails import SIDES, most_bytes, side_within, thumbnails
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache
from coreness.storage.spreadsheet import csv_text

SCRIPT = """
import { saveCsv } from "SHARED/csv.js";
import { $, data, element } from "SHARED/dom.js";
import { openStorage } from "SHARED/storage.js";

const onProblem = (text) => { $("problem").textContent = text; };
window.kept = openStorage("test", 1, { onProblem, onChange() {} });
const onclick = () => saveCsv("cells.csv", ["a", "b"], data);
document.body.append(element("button", { onclick }, data[0][0]));
"""
CELLS = [[HOSTILE, "</script>"], ["-3", "'=x"], ['a,"b"', "é\r\n"], ["-3a", -2], [None, "@"]]


@pytest.fixture
def page(tmp_path):
    shared = os.path.relpath(Path(pages.__file__).parent, tmp_path)
    (tmp_path / "main.js").write_text(SCRIPT.replace("SHARED", shared))
    (tmp_path / "body.html").write_text('<p id="problem"></p>')
    (tmp_path / "page.html").write_text(page_html(tmp_path, HOSTILE, CELLS))
    return tmp_path / "page.html"


def test_text_stays_text_and_a_page_writes_csv_as_python_does(chromium, page):
    chromium.open(page)
    assert chromium.value("document.title") == HOSTILE
    assert chromium.texts("button, img") == [HOSTILE]
    chromium.click("button")
    saved = chromium.downloaded("cells.csv", "cells.csv")
    assert saved.read_bytes().decode() == csv_text("ab", CELLS)


def test_storage_says_when_it_cannot_keep_a_value(chromium, page):
    def written(value):
        return chromium.value(f"kept.write({value})"), *chromium.texts("#problem")

    chromium.open(page)
    assert written("'x'.repeat(2e7)") == (False, "This browser's storage is full.")
    assert written("[1]") == (True, "")
    assert chromium.value("kept.read()") == [1]

    chromium.value("""localStorage.setItem("test", '{"format":2,"value":7}')""")
    assert chromium.value("kept.read()") is None
    assert written("[2]")[0] is False
    assert chromium.value("JSON.parse(localStorage.test).value") == 7

    chromium.value("localStorage.clear(), kept.read()")
    chromium.value("void Object.defineProperty(window, 'localStorage', {value: null})")
    assert written("[3]") == (False, "This browser doesn't let the page store anything.")


@pytest.mark.parametrize("side", [32, 128])
def test_thumbnails_are_whole_pictures_of_bounded_size_and_are_made_once(side, rng, tmp_path):
    wide = np.zeros((100, 400, 3), np.uint8)
    wide[:, :40, 0] = wide[:, -40:, 2] = 255
    noise = 255 * rng.integers(2, size=(side, side, 3), dtype=np.uint8)
    pixels, read = [wide, noise, wide[:9, :7], wide[:1]], []

    def picture(row, side):
        read.append(row)
        return Image.fromarray(pixels[row])

    images = ImageFiles(np.arange(4), np.arange(1, 5, dtype=np.uint64), 8, picture)
    made = thumbnails(images, side, Cache(tmp_path))
    opened = [Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB") for text in made]
    assert max(map(len, made)) <= most_bytes(side)
    assert [opened[i].size for i in (0, 2, 3)] == [(side, side // 4), (7, 9), (side, 1)]
    assert np.asarray(opened[0])[2, [0, -1]].argmax(axis=1).tolist() == [0, 2]
    assert thumbnails(images.take(np.array([2, 0])), side, Cache(tmp_path)) == [made[2], made[0]]
    assert sorted(read) == [0, 1, 2, 3]


def test_the_side_is_the_largest_that_the_budget_allows():
    assert side_within(10 * most_bytes(96), 10, 512) == 96
    assert side_within(10 * most_bytes(96), 11, 512) == 64
    assert side_within(10**9, 1, 200) == 192
    assert side_within(1, 1, 512) == SIDES[0]
