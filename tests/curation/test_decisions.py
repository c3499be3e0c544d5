"""From findings through decisions to a clean export."""

import shutil
from dataclasses import replace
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
from coreness.curation.decided import Decided
from coreness.curation.decisions import Decision, read_decisions
from coreness.curation.identity import sample_ids
from coreness.curation.intake import Intake
from coreness.reporting.sentences import overview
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
    both = [*ALL[:5], ("val/blue/0.png", "", "", "leak")]
    decisions = decide(faulty, *[(row[0], "keep", "", row[3]) for row in both])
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
        ("sample,decision,format\nsample 1,keep,1.0\nsample 2,keep,n/a", "line 3: the format"),
        ("sample,decision\nother.png,keep", "no decision is about this set"),
        ("path,label\na,b", "columns sample and decision"),
    ],
)
def test_bad_decisions_get_their_cause(text, message):
    Path("d.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        coreness.audit_images(write_embeddings(*blobs([9, 9])[:2]), decisions="d.csv")


def leaky(groups=None):
    """Training sample 0 has the held-out copies 40 and 41."""
    features, labels, _ = blobs([20, 20], width=32, spread=0.4)
    rows, more = [*range(40), 0, 0], {} if groups is None else {"group": groups}
    features = features[rows] + np.float32(1e-4) * np.arange(42)[:, None]
    np.savez("e.npz", x=features, y=labels[rows], split=["train"] * 40 + ["val"] * 2, **more)
    return "e.npz"


@pytest.mark.parametrize(("kept", "leaks"), [([0], 1), ([0, 40], 1), ([0, 40, 41], 0)])
def test_a_leak_is_accepted_only_by_keeping_both_sides(kept, leaks):
    decisions = decide(leaky(), *[(f"sample {row}", "keep", "", "leak") for row in kept])
    saved = coreness.audit_images("e.npz", decisions=decisions)
    assert (len(saved.problems.leak), 0 in saved.indices) == (leaks, not leaks)


def test_dropping_a_held_out_copy_does_not_accept_a_leak_of_the_group():
    source = leaky([*range(41), 0])
    decisions = decide(source, ("sample 0", "keep", "", "leak"), ("sample 40", "drop", "", "leak"))
    saved = coreness.audit_images(source, decisions=decisions)
    assert [own.group for own in saved.problems.leak] == ["0"] and 0 not in saved.indices


def test_dropped_samples_are_not_scored_and_an_emptied_class_is_reported():
    Path("d.csv").write_text("Sample,Decision:\n" + "".join(f"{n},drop\n" for n in range(10)))
    source = write_embeddings(*blobs([10, 20, 20], width=32, spread=0.4)[:2])
    saved = coreness.audit_images(source, decisions="d.csv", verify=True)
    assert {own.name for own in saved.evidence.classes} == {"1", "2"}
    assert "in 2 classes." in overview(saved)[0]
    assert "No training sample is left of 1 class." in overview(saved)


def test_decisions_may_be_saved_in_the_output_that_they_replace():
    source = write_embeddings(*blobs([9, 9])[:2])
    coreness.audit_images(source, out="out")
    file = Path("out/decisions.csv")
    file.write_text("sample,decision\nsample 1,drop")
    assert 1 not in coreness.audit_images(source, out="out", decisions=file, force=True).indices
    assert file.read_text().endswith("sample 1,drop")


def table_of(rng, *rows):
    for name in {row.partition(",")[0] for row in rows}:
        tinted(rng, "red").save(name)
    Path("t.csv").write_text("\n".join(["path,label,split", *rows]))
    samples = Intake.of("t.csv").samples()
    return samples, sample_ids(samples)


@pytest.mark.parametrize("dropped", [0, 2])
def test_one_file_in_both_splits_is_dropped_from_the_right_one(rng, dropped):
    rows = ["a.png,x,train", "b.png,x,train", "a.png,x,val"]
    samples, ids = table_of(rng, *rows)
    decisions = [Decision("a.png", "drop" if r == dropped else "keep", id=ids[r]) for r in (0, 2)]
    assert Decided.of(decisions, samples, ids).dropped == {dropped}
    Path("t.csv").write_text("\n".join(["path,label,split", rows[1], rows[2 - dropped]]))
    mended = Intake.of("t.csv").samples()
    assert not Decided.of(decisions, mended, sample_ids(mended)).dropped


def test_decisions_name_files_and_classes_in_any_usual_way(rng):
    samples, ids = table_of(rng, "a.png,x,train", "b.png,x,train", "c.png,x,train")
    samples = replace(samples, labels=["x", "x", "y "])
    names = ".\\a.png", str(Path("b.png").absolute())
    decided = Decided.of([Decision(name, "relabel", "y") for name in names], samples, ids)
    assert decided.relabelled == {0: "y ", 1: "y "}


def test_decisions_lose_none_of_several_labels(rng):
    rows = [f"{name}.png,{label},train" for name, label in ("ax", "ay", "bx", "cx")]
    samples, ids = table_of(rng, *rows)
    again = Decided.of([Decision("a.png", "relabel", "x")], samples, ids)
    assert again.apply(samples).label_sets[0] == ("x", "y")
    with pytest.raises(ValueError, match="merges the class x"):
        Decided.of([Decision("x", "relabel", "y", "classes")], samples, ids)


def test_an_audit_does_not_pass_a_set_whose_class_folder_is_lost(faulty, audited):
    (faulty / "train/green").symlink_to("absent")
    with pytest.raises(ValueError, match=r"train/green .* --skip-unreadable"):
        audited(faulty)
