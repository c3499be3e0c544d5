"""Verifying a subset."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import blobs
from select_files import write_embeddings
from sklearn.metrics import balanced_accuracy_score, recall_score

import coreness
from coreness.curation import evidence
from coreness.curation.results import Difference
from coreness.numerics.intervals import difference_interval
from coreness.numerics.logistic import LinearClassifier, fit_logistic
from coreness.reporting.sentences import verdict
from coreness.selectors import SELECTORS, Selection
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.training.recipe import COMPARISON


def trial_of(features, labels, groups):
    data = open_source(write_embeddings(features, labels), Reading(), 64, None).data
    return evidence.Trial.whole(data, features, groups, 0)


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
    scored, predict = [], LinearClassifier.predict
    monkeypatch.setattr(LinearClassifier, "predict", lambda *a: scored.append(a[1]) or predict(*a))
    saved = coreness.select_images(
        write_embeddings(features, labels), "auto", verify=True, tolerance=3
    )
    final = set(scored[-1][:, 0])
    assert len(final) == saved.evidence.scored == 90
    searched = seen[:-2]  # the last two are the selection that is kept, and the one verified
    assert len(searched) == evidence.FOLDS * len(saved.budget_search.curve) > 0
    for pool, unseen in zip(searched, scored[evidence.FOLDS :], strict=False):
        assert not set(pool[:, 0]) & (set(unseen[:, 0]) | final)
        assert not set(unseen[:, 0]) & final
    assert not set(seen[-1][:, 0]) & final


def test_folds_keep_copies_together_and_every_class_in_the_pool():
    features, labels, _ = blobs([60, 30, 3, 2, 1])
    groups = np.concatenate([np.arange(93) // 3, [50, 51, 52]])  # the third class is one group
    folds = trial_of(features, labels, groups).folds()
    for fold in folds:
        assert set(labels[fold.pool]) == {0, 1, 2, 3, 4}
        assert not set(groups[fold.pool]) & set(groups[fold.held_out])
        assert np.bincount(labels[fold.scored])[:2].tolist() == [4, 2]
    held_out = np.concatenate([fold.held_out for fold in folds])
    assert sorted(held_out) == [*range(90), 93, 94]


def test_balanced_accuracy_and_recalls_are_scikit_learns():
    features, labels, _ = blobs([400, 100, 25], spread=2)
    trial = trial_of(features, labels, np.arange(525)).folds()[0]
    selection = trial.select(SELECTORS["random"](), 100, 7)
    check = evidence.verify(trial, selection, trial, "linear", "cpu")
    for name, kept in (("subset", trial.pool[selection.indices]), ("everything", trial.pool)):
        guesses = fit_logistic(features[kept], labels[kept]).predict(features[trial.scored])
        pair = labels[trial.scored], guesses
        assert check.balanced.accuracy[name] == pytest.approx(100 * balanced_accuracy_score(*pair))
        recalls = [own.recall[name] for own in sorted(check.classes, key=lambda own: own.name)]
        assert recalls == pytest.approx(100 * recall_score(*pair, average=None))
        assert check.balanced.accuracy[name] < check.accuracy[name] - 5
    assert [(own.name, own.scored) for own in check.classes] == [("2", 5), ("1", 20), ("0", 80)]


def test_the_interval_of_balanced_accuracy_covers_the_truth(rng):
    sizes, chances = np.array([300, 20, 10]), np.array([[0.9, 0.7, 0.6], [0.95, 0.4, 0.3]])
    weights, truth = np.repeat(sizes.mean() / sizes, sizes), np.mean(chances[0] - chances[1])
    covered = 0
    for _ in range(400):
        first, second = rng.random((2, 1, 330)) < np.repeat(chances, sizes, axis=1)[:, None]
        _, low, high = difference_interval(first, second, weights)
        covered += low <= truth <= high
    assert 370 <= covered < 400


def test_the_verdict_says_when_balancing_explains_the_gain(select):
    source = write_embeddings(*blobs([2000] * 2 + [100] * 6, width=16, spread=1.8)[:2])
    out = select(source, "--keep", "5%", "--verify")[1]
    plain, balanced = out.split("Balanced accuracy")
    assert "Random beats the subset" in plain
    assert "balancing explains" not in plain
    assert "The subset beats Random" in balanced
    assert "Class balancing explains" in balanced
    saved = coreness.load_selection("out")
    worst = saved.evidence.classes[0]
    assert f"{worst.name} ({worst.scored} scored): subset {worst.recall['subset']:.0f}%" in balanced

    gain = saved.evidence.balanced.against_random
    own_merit = replace(saved.evidence.balanced, against_balanced_random=gain)
    lines = "".join(verdict(replace(saved, evidence=replace(saved.evidence, balanced=own_merit))))
    assert "The subset beats class-balanced Random" in lines
    assert "balancing explains" not in lines


def test_the_verdict_says_when_random_wins(select):
    source = write_embeddings(*blobs([500] * 4, spread=1.5)[:2])
    assert (
        "Random beats the subset" in select(source, "--method", "el2n", "-k", "2%", "--verify")[1]
    )
    saved = coreness.load_selection("out")
    assert list(saved.evidence.accuracy) == ["subset", "random", "everything"]
    for interval, words in (
        ([2, 1, 3], "The subset beats Random"),
        ([-1, -3, 1], "Random is ahead, within"),
    ):
        changed = replace(
            saved, evidence=replace(saved.evidence, against_random=Difference(*interval))
        )
        assert verdict(changed)[1].lstrip().startswith(words)


def test_verifying_with_a_network(select, photos, monkeypatch):
    monkeypatch.setattr(
        "coreness.training.recipe.COMPARISON", replace(COMPARISON, root_steps=1, lr=0.01)
    )
    shutil.rmtree(photos / "val")
    code, out, _ = select(photos, "--keep", "50%", "--verify-with", "convnet")
    assert code == 0
    assert "Accuracy of a convnet model" in out
    assert "14 samples selected the same way from 28" in out


def clips(rng, count=150, frames=6, noise=0.5):
    """Each clip has a look of its own, which says nothing about its label."""
    clip = np.repeat(np.arange(count), frames)
    features = rng.normal(size=(count, 512))[clip] + noise * rng.normal(size=(len(clip), 512))
    return features, rng.integers(0, 2, count)[clip], clip


def test_frames_of_a_clip_are_held_out_together_and_count_as_one_draw(rng):
    features, labels, clip = clips(rng, noise=0.7)
    rows = "".join(f"{label},clip {own}\n" for label, own in zip(labels, clip, strict=True))
    np.save("e.npy", features)
    checks = []
    for header in ("label,other", "label,group"):
        Path("labels.csv").write_text(f"{header}\n{rows}")
        saved = coreness.select_images("e.npy", "50%", labels="labels.csv", verify=True)
        checks.append(saved.evidence)
    assert checks[0].accuracy["everything"] > 85 and checks[1].accuracy["everything"] < 68
    assert checks[1].scored == 180


def test_many_near_copies_do_not_make_random_labels_learnable(rng):
    features, labels, _ = clips(rng, frames=12, noise=0.05)
    saved = coreness.select_images(write_embeddings(features, labels), 100, verify=True)
    assert [len(own.samples) for own in saved.problems.duplicate] == [12] * 150
    assert saved.evidence.scored == 30 and saved.evidence.accuracy["everything"] < 72


def test_an_interval_is_as_wide_for_many_frames_of_a_clip_as_for_one(rng):
    features, labels, _ = blobs([100, 100], spread=3)
    widths = []
    for frames in (1, 8):
        clip = np.repeat(np.arange(200), frames)
        trial = trial_of(features[clip], labels[clip], clip)
        trial = replace(trial, copies=np.arange(len(clip))).scorable()
        few = Selection.of(np.arange(0, len(trial.pool), 16 * frames))
        _, low, high = evidence.verify(trial, few, trial, "linear", "cpu").against_everything
        widths.append(high - low)
    assert widths[1] == pytest.approx(widths[0], rel=0.3)


def test_cleaning_is_verified_against_the_labels_as_they_came(rng):
    features, labels, _ = blobs([150] * 3, width=64, spread=1.2)
    trial = trial_of(features, labels, np.arange(450))
    trial = replace(trial, given=rng.permutation(labels)).scorable()
    scores = evidence.verify(trial, trial.everything, trial.as_given, "linear", "cpu").accuracy
    assert scores["subset"] > 95 and max(scores["everything"], scores["random"]) < 55
