"""coreness-select, from its arguments to its files."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_array_equal
from PIL import Image
from safetensors.torch import save_file
from samples import blobs
from torchvision.datasets import ImageFolder

import coreness
from coreness import cli
from coreness.algorithms import audit
from coreness.cache import Cache
from coreness.curation import evidence, options
from coreness.curation.features import choose_model, sized_for
from coreness.curation.summary import verdict
from coreness.data.intake import open_source
from coreness.records import Records, read_arrays
from coreness.selectors import SELECTORS
from coreness.signals import extraction
from coreness.training.recipe import COMPARISON

HOSTILE = '=1+1<img src=x onerror="document.title=1"><!--<script>'


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("model") / "test_resnet.safetensors"
    save_file(timm.create_model("test_resnet").state_dict(), path)
    return path


@pytest.fixture
def select(weights, capsys):
    """Returns the exit code, stdout and stderr."""

    def call(*arguments):
        code = 0
        try:
            cli.main(
                ["--model", str(weights), "--size", "32", "--out", "out", *map(str, arguments)]
            )
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return (1, out, err + code) if isinstance(code, str) else (code, out, err)

    return call


@pytest.fixture
def embedded(monkeypatch):
    """The sizes of the sets that went through the network."""
    sizes, batches = [], extraction.extract_batches
    monkeypatch.setattr(
        extraction, "extract_batches", lambda *a: sizes.append(len(a[2])) or batches(*a)
    )
    return sizes


def write_embeddings(features, labels):
    np.savez("e.npz", features=features, labels=labels)
    return "e.npz"


def rows_of(path="out/selection.csv"):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_table_the_saved_file_and_imagefolder_agree(select, photos):
    before = contents(photos)
    code, out, err = select(photos, "--keep", "25%", "--export", "copy")
    assert (code, out.splitlines()[0]) == (
        0,
        "Kept 9 of 36 samples (25%) in 3 classes, with cover.",
    )
    assert "Embedding 42 of 42" in err
    rows, saved = rows_of(), coreness.load_selection("out")
    assert list(rows[0]) == ["path", "label", "kept", "rank", "coreness", "round", "rd", "weight"]
    assert [i for i, row in enumerate(rows) if row["kept"] == "1"] == saved.indices.tolist()
    assert sorted(int(row["rank"]) for row in rows[:12]) == list(range(12))
    assert saved.weights.mean() == pytest.approx(1)

    def images(samples):
        return sorted((Path(path).read_bytes(), label) for path, label in samples)

    source = ImageFolder(photos / "train")
    assert len(rows) == len(source)
    assert images(ImageFolder("out").samples) == images(source.samples[i] for i in saved.indices)
    assert contents(photos) == before
    (photos / "train/n01/._0.JPEG").touch()  # which ImageFolder counts
    assert_array_equal(saved.indices_in(ImageFolder(photos / "train")), saved.indices + 1)


def test_another_budget_embeds_nothing_and_a_new_image_only_itself(select, photos, embedded):
    for keep, count in (("0.5", 18), ("7", 7), ("100%", 36)):
        assert select(photos, "--keep", keep, "--force")[0] == 0
        assert len(coreness.load_selection("out/selection.json").indices) == count
    Image.new("RGB", (30, 70), "red").save(photos / "train/n01/new.png")
    (photos / "train/n01/1.JPEG").rename(photos / "train/n02/moved.JPEG")
    assert select(photos, "--force")[0] == 0
    assert embedded == [42, 1]


def test_help_and_a_cached_run_load_no_torch(select, photos, weights):
    Path(weights.with_name("config.json")).write_text('{"architecture": "test_resnet"}')
    select(photos)
    weights_arguments = ["--model", str(weights), "--size", "32"]
    for arguments, absent in (
        (["--help"], "numpy"),
        ([str(photos), "--out", "again", "--keep", "50%", "--verify", *weights_arguments], "torch"),
    ):
        code = f"import sys, atexit; atexit.register(lambda: print({absent!r} in sys.modules))"
        code += "; from coreness.cli import main; main()"
        done = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True
        )
        assert (done.returncode, done.stdout.split()[-1]) == (0, "False"), done.stderr
    weights.with_name("config.json").unlink()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--keep", "ten"], 2, "such as 10%"),
        (["--keep", "1.5"], 2, "such as 10%"),
        (["--tolerance", "2"], 2, "goes with --keep auto"),
        (["--keep", "1"], 1, "is a count"),
        (["--keep", "37"], 1, "all 36 samples"),
        (["--keep", "1%"], 1, "fewer than the 3 classes"),
        (["--method", "covr"], 1, "method must be one of"),
        (["--method", "deepfool"], 1, "needs a network"),
        (["--method", "rhc"], 1, "makes new images"),
        (["--method", "rhckon", "--keep", "9"], 1, "sets its own size"),
        (["--method", "cwkc", "--keep", "auto"], 1, "tries every size"),
        (["--model", "absent.pt"], 1, "no file of weights"),
        (["--labels", "absent.npy"], 1, "no file or folder"),
        (["--out", ".", "--force"], 1, "holds the input"),
    ],
)
def test_mistakes_are_named_before_any_work(select, photos, embedded, arguments, code, message):
    found, out, err = select(photos, *arguments)
    assert (found, out, embedded) == (code, "", [])
    assert message in err
    assert not Path("out").exists()


def test_the_default_model_sees_small_images_at_a_small_size(photos, roots):
    def size(model, given=None):
        intake = open_source(photos, None, 64, False, Cache(roots["cache"]))
        return sized_for(choose_model(model, None, given), intake).size

    assert [size(options.DEFAULT_MODEL), size(options.DEFAULT_MODEL, 70)] == [112, 70]
    for path in photos.rglob("*.JPEG"):
        Image.open(path).resize((150, 113)).save(path)
    assert [size(options.DEFAULT_MODEL), size("resnet18")] == [224, None]


def test_keep():
    texts = ["10%", "0.5 %", ".1", "1.0", "500", "Auto"]
    assert [repr(options.parse_keep(t)) for t in texts] == [
        "0.1",
        "0.005",
        "0.1",
        "1.0",
        "500",
        "None",
    ]


def test_an_output_is_replaced_only_when_asked_and_only_its_own_files(select, photos):
    select(photos, "--keep", "30", "--export", "symlink")
    Path("out/notes.txt").write_text("mine")
    first, source = contents("out"), contents(photos)
    assert "not empty" in select(photos, "--keep", "3")[2]
    assert contents("out") == first
    for export in ("copy", "hardlink", "symlink"):
        assert select(photos, "--keep", "6", "--force", "--export", export)[0] == 0
        assert len(ImageFolder("out")) == 6
    Path("out/n01/mine.jpg").write_text("mine")
    assert "would be mixed" in select(photos, "--force", "--export", "copy")[2]
    mark = Path("out/.coreness-output")
    mark.write_text(json.dumps([*json.loads(mark.read_text()), str(photos / "val/n01/0.JPEG")]))
    assert select(photos, "--force")[0] == 0
    assert [path.name for path in Path("out").glob("*/*")] == ["mine.jpg"]
    assert Path("out/notes.txt").read_text() == "mine"
    assert contents(photos) == source


def test_force_spares_what_the_input_links_to_and_what_it_did_not_write(select, photos):
    select(photos, "--keep", "30", "--export", "copy")
    select("out", "--keep", "20", "--export", "symlink", "--out", "links")
    assert "holds the input" in select("links", "--force")[2]
    Path("mine").mkdir()
    Path("mine/report.html").touch()
    assert "not from an earlier output" in select(photos, "--out", "mine", "--force")[2]


@pytest.mark.parametrize("width", [2, 4, 8, 64])
def test_unrelated_points_are_no_duplicates_in_any_dimension(width, rng):
    features = rng.normal(size=(900, width))
    features[1] = features[0]
    groups = audit.duplicate_groups(**audit.cosine_neighbours(features), sketches=None)
    assert groups[0] == groups[1]
    assert len(set(groups)) > 892


def test_an_output_inside_the_input_is_no_class(select, photos):
    for name in ("subset", "n01/subset", "second"):
        assert (
            select(photos / "train", "--out", photos / "train" / name, "--export", "copy")[0] == 0
        )
        assert len(rows_of(photos / "train" / name / "selection.csv")) == 36
    assert "holds the input" in select(photos, "--out", photos / "train/n02", "--force")[2]


def test_a_table_exports_under_safe_distinct_names_and_skipped_rows_keep_their_place(
    select, photos
):
    labels = ["../up", "Cat", "cat", "report.html", HOSTILE]
    shutil.copy(photos / "train/n01/0.JPEG", photos / "bare")
    rows = [[f"train/n0{1 + i % 3}/{i // 3}.JPEG", labels[i % 5]] for i in range(30)]
    rows[2:2] = [["gone.jpg", "Cat"], ["bare", "cat"]]
    with (photos / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "label"], *rows])
    assert "gone.jpg: missing" in select(photos / "t.csv")[2]
    assert (
        select(photos / "t.csv", "--keep", "100%", "--export", "copy", "--skip-unreadable")[0] == 0
    )
    exported, saved = ImageFolder("out"), coreness.load_selection("out")
    assert (len(exported), len(exported.classes)) == (31, 5)
    assert saved.indices.tolist() == [0, 1, *range(3, 32)]
    assert saved.table["label"] == [label for _, label in rows]
    assert [rows_of()[2][key] for key in ("path", "kept", "rank")] == ["gone.jpg", "0", ""]
    assert rows_of()[6]["label"] == "'" + HOSTILE
    assert rows_of("out/findings.csv")[-1]["note"] == "missing"


def test_every_method_that_fits_runs_on_embeddings():
    source = write_embeddings(*blobs([40, 30], spread=0.3)[:2])
    for name, schema in SELECTORS.items():
        if not (schema.needs_network or schema.synthetic):
            table = coreness.select_images(source, method=name, verify=True).table
            assert table["index"] == list(range(70))
            assert {table["label"][i] for i in np.flatnonzero(table["kept"])} == {0, 1}


def test_embeddings_give_what_the_array_function_gives():
    features, labels, _ = blobs([60, 40, 50])
    saved = coreness.select_images(write_embeddings(features, labels), 0.2, seed=4)
    assert_array_equal(saved.indices, coreness.select(features, labels, 0.2, seed=4).indices)
    assert saved.table["coreness"] == coreness.rk_core(features, labels).coreness.tolist()


def test_a_torch_dataset_is_a_source(photos, weights):
    dataset = ImageFolder(photos / "train")
    saved = coreness.select_images(dataset, 6, model=weights, size=32, out="out")
    assert {label for _, label in torch.utils.data.Subset(dataset, saved.indices)} == {0, 1, 2}
    assert coreness.load_selection("out") == saved


@pytest.mark.parametrize("limit", [10_000, 100])
def test_planted_copies_and_wrong_labels_are_found(limit, monkeypatch, rng):
    monkeypatch.setattr(audit, "EXACT_LIMIT", limit)
    monkeypatch.setattr(audit, "_REGION", 110)
    features, labels, _ = blobs([100] * 3, width=64, spread=0.7)
    features[[1, 2]] = features[0] + 0.03 * rng.normal(size=(2, 64))
    features[110:140] = features[110]
    labels[[50, 250]] = 1, 0
    found = coreness.select_images(write_embeddings(features, labels)).findings
    groups = [[sample["row"] for sample in f["samples"]] for f in found["duplicate"]]
    assert sorted(groups) == [[0, 1, 2], list(range(110, 140))]
    assert {(f["samples"][0]["row"], f["suggested"]) for f in found["label"]} == {
        (50, "0"),
        (250, "2"),
    }


def test_a_leak_is_reported_and_not_scored(select, photos):
    Image.open(photos / "train/n03/4.JPEG").resize((88, 96)).save(photos / "val/n03/copy.png")
    assert select(photos, "--verify", "--keep", "50%")[0] == 0
    saved = coreness.load_selection("out")
    pairs = [[s["name"] for s in f["samples"] + f["held_out"]] for f in saved.findings["leak"]]
    assert any({"train/n03/4.JPEG", "val/n03/copy.png"} <= set(pair) for pair in pairs)
    check = saved.verification
    assert check["scored"] == 7 - check["left_out_as_copies"] < 7


def test_verifying_and_searching_never_show_the_selector_what_is_scored(monkeypatch):
    features, labels, _ = blobs([150] * 3, spread=1.5)
    seen, pick = [], SELECTORS["cover"].select
    monkeypatch.setattr(
        SELECTORS["cover"],
        "select",
        lambda self, s, *a: seen.append(s.features) or pick(self, s, *a),
    )
    scored, predict = [], evidence.probe_predictions
    monkeypatch.setattr(
        evidence, "probe_predictions", lambda *a: scored.append((seen[-1], a[2])) or predict(*a)
    )
    saved = coreness.select_images(
        write_embeddings(features, labels), "auto", verify=True, tolerance=3
    )
    final = set(scored[-1][1][:, 0])
    assert len(final) > 80
    for pool, unseen in scored:
        assert not set(pool[:, 0]) & (set(unseen[:, 0]) | final)
    search = saved.search
    assert len(saved.indices) == search["count"] == search["curve"][-1][0] < 100
    losses = [search["full"] - accuracy for _, accuracy in search["curve"]]
    assert losses[-1] <= 3
    assert all(max(a, (a + b) / 2) > 3 for a, b in pairwise(losses))


def test_the_verdict_says_when_random_wins(select):
    source = write_embeddings(*blobs([500] * 4, spread=1.5)[:2])
    assert "Random beats the subset" in select(source, "--method", "el2n", "--verify")[1]
    saved = coreness.load_selection("out")
    for interval, words in (
        ([2, 1, 3], "The subset beats Random"),
        ([-1, -3, 1], "Random is ahead, within"),
    ):
        changed = replace(saved, verification=saved.verification | {"against_random": interval})
        assert verdict(changed)[1].startswith(words)


def test_verifying_with_a_network(select, photos, monkeypatch):
    monkeypatch.setattr(
        "coreness.training.recipe.COMPARISON", replace(COMPARISON, root_steps=1, lr=0.01)
    )
    shutil.rmtree(photos / "val")
    code, out, _ = select(photos, "--keep", "50%", "--verify-with", "convnet")
    assert code == 0
    assert "Accuracy of a convnet model" in out
    assert "15 samples selected the same way from 30" in out


def test_format_1_opens_and_others_are_refused_by_name(tmp_path):
    stored = Path(__file__).with_name("selection_format1.json")
    saved = coreness.load_selection(stored)
    assert (saved.indices.tolist(), saved.paths) == ([0, 2], ["train/a/1.jpg", "train/b/1.jpg"])
    assert saved.weights.tolist() == [1.5, 0.5]
    text = stored.read_text()
    for content, message in (
        (text.replace('"format": 1', '"format": 2'), "upgrade"),
        (text[:99], "not a whole"),
    ):
        (tmp_path / "selection.json").write_text(content)
        with pytest.raises(ValueError, match=message):
            coreness.load_selection(tmp_path)


def test_the_same_sources_run_under_hydra(command, photos, results, weights, monkeypatch):
    features, labels, _ = blobs([50] * 3, spread=0.3)
    source = write_embeddings(40 * features + 9, labels)
    assert (
        command(
            "dataset=folder",
            f"dataset.path={source}",
            "protocol=probe",
            "tracking=none",
            quick=False,
        )[0]
        == 0
    )
    (record,) = Records(results).all
    assert (record.data["train"], record.data["test"]) == (120, 30)
    assert record.accuracy["last"] > 95
    rows = read_arrays(record.path(results).with_suffix(".npz"))["rows"]
    assert np.bincount(labels[rows]).tolist() == record.selection["per_class"]

    rhc = "dataset=folder", f"dataset.path={write_embeddings(features / 9, labels)}", "selector=rhc"
    _, _, err = command(*rhc, "protocol=probe", "tracking=none", "roots.results=rhc", quick=False)
    assert "accuracy 100.00%" in err

    monkeypatch.setenv("P", str(photos))
    folder = "dataset=folder", "dataset.path=${oc.env:P}", "dataset.size=16"
    code, _, err = command("-m", *folder, "selector=cover,random", "fraction=0.5")
    assert code == 0, err
    assert command("task=report")[0] == 0
    assert sorted(r.data["test"] for r in Records(results).all) == [6, 6, 30]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_works_in_a_browser_and_names_stay_text(select, photos, tmp_path):
    (photos / "train/n02").rename(photos / "train" / HOSTILE)
    shutil.copy(photos / "train/n01/0.JPEG", photos / "train/n01" / f"{HOSTILE}.jpg")
    select(photos, "--keep", "9")
    saved, page = coreness.load_selection("out"), Path("out/report.html").read_text()
    probe = """<script>
      const count = query => document.querySelectorAll(query).length, seen = [];
      const look = () => seen.push([$("class-name").textContent, count("#gallery .picture"),
        count("#gallery .kept"), count("#graph circle") - 1, count("#histogram rect") > 0]);
      look();
      $("classes").value = 2; $("classes").dispatchEvent(new Event("change")); look();
      $("filter").value = "N01"; $("filter").dispatchEvent(new Event("input")); look();
      const sheet = getComputedStyle(document.querySelector("#gallery .picture")).backgroundImage;
      add(document.body, "pre", JSON.stringify([seen, document.title, count("img"),
        sheet.slice(0, 20), $("duplicate").textContent]));
    </script>"""
    (tmp_path / "probed.html").write_text(page.replace("</body>", probe))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    url = (tmp_path / "probed.html").as_uri()
    dom = subprocess.run(
        ["chromium", *flags, url], capture_output=True, text=True, timeout=90
    ).stdout
    seen, title, images, sheet, duplicates = json.loads(
        unescape(re.search("<pre>(.*)</pre>", dom)[1])
    )
    kept = [saved.table["label"][row] for row in saved.indices]
    sizes = (HOSTILE, 12), ("n03", 12), ("n01", 13)
    assert seen == [[name, size, kept.count(name), size, True] for name, size in sizes]
    assert (title, images, sheet) == ("coreness report", 0, 'url("data:image/jpeg')
    assert f"n01/{HOSTILE}.jpg" in duplicates
