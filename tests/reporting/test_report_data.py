"""What report.html holds: its pictures within their budget, its links and its map."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import blobs

from coreness.curation.decisions import Decision
from coreness.numerics.projection import principal_plane
from coreness.reporting.review import layout, pictures
from coreness.reporting.review.originals import relative_link
from coreness.reporting.review.page import report_page
from coreness.signals.neighbour_graph import cosine_neighbours


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def test_findings_get_their_pictures_first_and_the_budget_holds(made, monkeypatch):
    review = made(label=2, duplicate=1)
    monkeypatch.setattr(pictures, "BUDGET", 40_000)  # little more than the smallest pictures take
    assert all(data_of(report_page(review))["pictures"]["thumbnail"])

    monkeypatch.setattr(pictures, "BUDGET", 12_000)
    data = data_of(report_page(review))
    thumbnails = data["pictures"]["thumbnail"]
    flagged = [row for all in data["findings"].values() for own in all for row in own["rows"]]
    assert len(flagged) == 4 and all(thumbnails[row] for row in flagged)
    assert not all(thumbnails) and 6000 < sum(map(len, thumbnails)) <= 12_000


def test_another_budget_reads_no_image_and_lays_out_no_map(made, monkeypatch):
    review = made(label=2)
    first = data_of(report_page(review, Path("out")))
    monkeypatch.setattr(layout, "laid_out", None)
    samples = replace(review.samples, images=replace(review.samples.images, picture=None))
    second = data_of(report_page(replace(review, samples=samples, kept=~review.kept), Path("out")))
    assert second["pictures"] == first["pictures"]
    assert second["decisions"]["key"] == first["decisions"]["key"]


def test_only_the_same_rows_and_earlier_decisions_share_stored_decisions(made):
    review = made()
    samples = review.samples
    others = [
        replace(review, ids=review.ids[::-1]),
        replace(review, samples=replace(samples, names=samples.names[::-1])),
        replace(review, samples=replace(samples, labels=["n02", *samples.labels[1:]])),
        replace(review, decisions=[Decision("a.jpg", "drop")]),
    ]
    assert len({data_of(report_page(own))["decisions"]["key"] for own in [review, *others]}) == 5


def test_the_page_links_to_files_without_naming_a_whole_path(made, tmp_path):
    page = report_page(made(), tmp_path / "out")
    assert data_of(page)["originals"]["link"] == "../data%20%28%C3%A9%29%2C%20x%3D1/imagenet/"
    assert tmp_path.name not in page
    assert relative_link(Path("/home/ann/out"), Path("/mnt/secret/set")) is None
    assert relative_link(Path("/home/ann/set/out"), Path("/home/ann/set")) == "../"


def test_files_that_a_browser_would_show_otherwise_are_not_linked(photos, made, rng):
    Image.new("RGB", (9, 9), "red").save(photos / "train/n01/a.tiff")
    Image.fromarray(rng.integers(4096, size=(9, 9), dtype=np.uint16)).save(
        photos / "train/n01/b.png"
    )
    data = data_of(report_page(made(), Path("out")))
    viewable = dict(zip(data["samples"]["names"], data["originals"]["viewable"], strict=True))
    assert {Path(name).name for name in viewable if not viewable[name]} == {"a.tiff", "b.png"}


def test_the_map_keeps_classes_apart_that_principal_components_mix():
    features, labels, _ = blobs([30] * 20, width=24, spread=0.6)

    def agreement(points):
        distances = np.linalg.norm(points[:, None] - points[None].astype(float), axis=2)
        return np.mean(labels[np.argsort(distances)[:, 1]] == labels)

    points = layout.laid_out(features, cosine_neighbours(features)["found"])
    assert agreement(points) > 0.95 > 0.7 > agreement(principal_plane(features))
    assert len(np.unique(points, axis=0)) > 0.95 * len(points)


@pytest.mark.parametrize("size", [1, 2, 30])
def test_identical_samples_have_a_place_on_the_map(size):
    features = np.ones((size, 3), np.float32)
    points = layout.laid_out(features, np.zeros((size, min(size - 1, 8)), int))
    assert points.shape == (size, 2) and 0 <= points.min() <= points.max() <= layout.EXTENT
