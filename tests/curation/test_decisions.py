"""From findings through decisions to a clean export."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_images import scene
from PIL import Image
from samples import blobs
from select_files import contents, rows_of, write_embeddings
from torchvision.datasets import ImageFolder

import coreness
from coreness.commands import audit
from coreness.curation.decisions import Decision, read_decisions
from coreness.curation.identity import sample_ids
from coreness.curation.intake import Intake
from coreness.storage.spreadsheet import csv_text


def tinted(rng, colour):
    return Image.blend(scene(rng, 40), Image.new("RGB", (40, 40), colour), 0.6)


@pytest.fixture
def faulty(rng):
    root = Path("set")
    for split, count in (("train", 24), ("val", 10)):
        for colour in ("red", "blue"):
            (root / split / colour).mkdir(parents=True)
            for number in range(count):
                tinted(rng, colour).save(root / split / colour / f"{number}.png")
    shutil.copy(root / "train/red/0.png", root / "train/red/twin.png")
    Image.open(root / "val/blue/0.png").save(root / "train/blue/leak.jpg", quality=95)
    tinted(rng, "blue").save(root / "train/red/wrong.png")
    tinted(rng, "red").save(root / "val/blue/wrong.png")
    (root / "train/red/broken.png").write_bytes(b"no image")
    return root


@pytest.fixture
def audited(weights):
    return lambda source, **more: coreness.audit_images(source, model=weights, size=32, **more)


def decide(source, *rows):
    """Writes (name, decision, label, finding) as the page does, with each sample's id."""
    samples = Intake.of(source, skip_unreadable=True).samples()
    ids = {samples.name(row): id for row, id in enumerate(sample_ids(samples))}
    decisions = [Decision(*row, ids.get(row[0], "")) for row in rows]
    Path("decisions.csv").write_text(csv_text(Decision._fields, decisions))
    return "decisions.csv"


def names(saved, kind):
    return sorted(s.name for own in getattr(saved.problems, kind) for s in own.samples)


ALL = [
    ("train/red/0.png", "keep", "", "duplicate"),
    ("train/red/twin.png", "drop", "", "duplicate"),
    ("train/blue/leak.jpg", "drop", "", "leak"),
    ("train/red/wrong.png", "relabel", "blue", "label"),
    ("val/blue/wrong.png", "relabel", "red", "label"),
    ("train/red/broken.png", "drop", "", "unreadable"),
]
KINDS = "duplicate", "leak", "label", "unreadable"


def test_from_an_audit_through_decisions_to_a_clean_export(faulty, audited):
    before, first = contents(faulty), audited(faulty, out="audit")
    assert {name for kind in KINDS for name in names(first, kind)} == {row[0] for row in ALL}
    assert [own.is_held_out for own in first.problems.label].count(True) == 1
    assert {row["kind"] for row in rows_of("audit/findings.csv")} >= set(KINDS)
    second = audited(
        faulty, out="clean", decisions=decide(faulty, *ALL), export="copy", verify=True
    )
    assert not any(names(second, kind) for kind in KINDS)
    assert contents(faulty) == before
    assert np.bincount(ImageFolder("clean/train").targets).tolist() == [25, 24]
    assert np.bincount(ImageFolder("clean/val").targets).tolist() == [10, 11]
    assert (second.evidence.trained_on, second.evidence.pool) == (49, 51)
    again = audited("clean", decisions="decisions.csv")
    assert len(again.indices) == 49 and not any(names(again, kind) for kind in KINDS)


def test_without_decisions_flagged_training_images_go_and_held_out_ones_stay(faulty, audited):
    saved = audited(faulty, out="clean", export="symlink")
    assert (len(ImageFolder("clean/train")), len(ImageFolder("clean/val"))) == (48, 21)
    reasons = dict(zip(saved.table["path"], saved.table["reason"], strict=True))
    assert reasons["train/blue/leak.jpg"] == "leaks into the held-out samples"
    assert reasons["train/red/twin.png"] == "a copy of another sample"


def test_a_decided_finding_stays_closed_after_a_rename(faulty, audited):
    decisions = decide(faulty, *[(row[0], "keep", "", row[3]) for row in ALL[:5]])
    for name, *_ in ALL[:5]:
        (faulty / name).rename((faulty / name).with_stem(f"new {Path(name).stem}"))
    saved = audited(faulty, decisions=decisions)
    assert not any(names(saved, kind) for kind in KINDS[:3])
    assert len(saved.indices) == 51


def test_dropping_a_file_never_drops_its_twin(faulty, audited):
    decisions = decide(faulty, ALL[1])
    (faulty / "train/red/twin.png").rename(faulty / "train/red/twin 2.png")
    kept = audited(faulty, decisions=decisions).paths
    assert "train/red/0.png" in kept and "train/red/twin 2.png" not in kept
    (faulty / "train/red/twin 2.png").unlink()
    assert "train/red/0.png" in audited(faulty, decisions=decisions).paths


def test_fail_on_sets_the_exit_status(faulty, weights, capsys):
    def status(*more):
        try:
            audit.main(
                [
                    str(faulty),
                    "-o",
                    "out",
                    "--force",
                    "--model",
                    str(weights),
                    "--size",
                    "32",
                    *more,
                ]
            )
        except SystemExit as stop:
            return stop.code
        return 0

    assert [status(), status("--fail-on", "leak"), status("--fail-on", "conflict")] == [0, 3, 0]
    assert "Read 73 images from a folder: 52 train, 21 val." in capsys.readouterr().out
    assert status("--fail-on", "leak, duplicate", "--decisions", decide(faulty, *ALL[:3])) == 0
    assert [
        status("--fail-on", "any", "--decisions", "decisions.csv"),
        status("--fail-on", "x"),
    ] == [3, 2]


def test_embeddings_are_known_by_content_and_classes_merge():
    features, labels, _ = blobs([80, 80], width=32, spread=0.4)
    labels[:35], labels[100] = 2, 0
    source = write_embeddings(features, labels)
    assert coreness.audit_images(source).findings["classes"][0]["classes"] == ["2", "0"]
    apart = decide(source, ("2", "keep", "0", "classes"))
    assert not coreness.audit_images(source, decisions=apart).problems.classes
    decide(source, ("2", "relabel", "0", "classes"), ("sample 100", "relabel", "1", "label"))
    saved = coreness.audit_images(write_embeddings(features[::-1], labels[::-1]), decisions=apart)
    assert saved.table["label"] == [1] * 80 + [0] * 80


def test_a_file_saved_by_a_spreadsheet_or_written_by_hand_is_read():
    Path("d.csv").write_bytes(
        "\ufeffSample;Decision;Label\r\na.png; Drop;\r\n;;\r\nb.png;;\r\nc;relabel;NA".encode()
    )
    assert read_decisions(Path("d.csv")) == [
        Decision("a.png", "drop"),
        Decision("c", "relabel", "NA"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,decision\nsample 1,remove", "line 2: the decision must be"),
        ("sample,decision,label\nsample 1,relabel,", "label is empty"),
        ("sample,decision,label\nsample 1,relabel,cat", "labels are numbers"),
        ("sample,decision,finding\nsample 1,keep,blur", "the finding must be"),
        ("sample,decision,format\nsample 1,keep,2", "upgrade coreness"),
        ("sample,decision\nother.png,keep", "no decision is about this set"),
        ("path,label\na,b", "columns sample and decision"),
    ],
)
def test_bad_decisions_get_their_cause(text, message):
    Path("d.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        coreness.audit_images(write_embeddings(*blobs([9, 9])[:2]), decisions="d.csv")
