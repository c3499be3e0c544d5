"""What the audit reports, and what it keeps out of a result."""

import numpy as np
import pytest
from samples import blobs
from select_files import write_embeddings

import coreness
from coreness.curation.cleaning import Candidates, Harm
from coreness.reporting.sentences import overview
from coreness.selectors import SELECTORS
from coreness.signals.base import ArraySignals

COPIES = [[0, 1, 2], list(range(110, 140))]


@pytest.fixture
def faulty(rng):
    features, labels, _ = blobs([100] * 3, width=64, spread=0.7)
    features[[1, 2]] = features[0] + 0.03 * rng.normal(size=(2, 64))
    features[110:140] = features[110]
    labels[[50, 250]] = 1, 0
    features[299] = features[7]
    return write_embeddings(features, labels)


def rows(findings):
    return sorted([sample.row for sample in finding.samples] for finding in findings)


def test_planted_copies_and_wrong_labels_are_found(faulty):
    saved = coreness.audit_images(faulty)
    found = saved.problems
    assert rows(found.duplicate) == COPIES
    assert [own.similarity == 1 for own in found.duplicate] == [True, False]
    assert (rows(found.conflict), found.conflict[0].keeper) == ([[7, 299]], 7)
    assert {(f.samples[0].row, f.suggested) for f in found.label} == {
        (50, "0"),
        (250, "2"),
        (299, "0"),
    }
    assert set(range(300)) - set(saved.indices) == {1, 2, *range(111, 140), 50, 250, 299}
    assert "Left out: 31 spare copies and 3 samples with a doubted label." in overview(saved)


@pytest.mark.parametrize("method", ["cover", "random", "kcenter", "rkcore_high", "el2n", "ghcidr"])
def test_no_method_keeps_a_flagged_sample_while_clean_ones_are_left(faulty, method):
    clean = coreness.audit_images(faulty).indices
    kept = coreness.select_images(
        faulty, None if method == "ghcidr" else "60%", method=method
    ).indices
    assert set(kept) <= set(clean)
    assert method == "ghcidr" or len(kept) == 180


def test_a_budget_past_the_clean_samples_takes_copies_before_doubted_labels(faulty):
    saved = coreness.select_images(faulty, 280)
    assert len(saved.indices) == 280
    assert {*coreness.audit_images(faulty).indices} < {*saved.indices}
    assert not {50, 250, 299} & {*saved.indices}
    assert "14 flagged samples are kept, because too few clean ones are left." in overview(saved)
    assert len(coreness.select_images(faulty, "100%").indices) == 300


@pytest.mark.parametrize("seed", range(30))
def test_a_class_keeps_its_least_harmful_and_no_sample_precedes_a_better_one(seed):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(4), rng.choice(4, 26, p=[0.7, 0.2, 0.1, 0])])
    harm, count = rng.choice(list(Harm), 30), rng.integers(4, 31)
    signals = ArraySignals(rng.normal(size=(30, 3)), labels, None, 0)
    picked = Candidates(signals, harm).choose(SELECTORS["random"](), count / 30, seed).indices
    kept, possible = np.isin(np.arange(30), picked), harm < Harm.DROPPED
    assert len(picked) == min(count, possible.sum()) and possible[kept].all()
    assert set(labels[kept]) == set(labels[possible])
    for label in set(labels[kept]):
        own = labels == label
        assert harm[own & kept].max() <= harm[own & ~kept].min(initial=Harm.DROPPED)


def test_one_class_says_that_labels_are_not_checked(rng):
    saved = coreness.audit_images(write_embeddings(rng.normal(size=(40, 8)), ["a"] * 40))
    assert len(saved.indices) == 40
    assert "Labels were not checked" in overview(saved)[-1]


@pytest.mark.parametrize(
    ("harm", "stay"), [(Harm.COPY, 1), (Harm.BLANK, 1), (Harm.LABEL, 5), (Harm.LEAK, 1)]
)
def test_a_class_with_no_clean_sample_keeps_no_more_than_it_needs(harm, stay):
    features, labels, _ = blobs([10, 10])
    signals, pairs = ArraySignals(features, labels, None, 0), np.arange(20) // 2
    candidates = Candidates(signals, np.repeat([harm, Harm.NONE], 10), copies=pairs)
    picked = candidates.choose(SELECTORS["random"](), (10 + stay) / 20, 0).indices
    flagged = picked[picked < 10]
    assert len(flagged) == len(set(pairs[flagged])) == stay


def test_held_out_samples_of_other_classes_can_leak():
    features, labels, _ = blobs([20, 20], width=32, spread=0.4)
    splits = ["train"] * 40 + ["val"]
    np.savez("e.npz", x=features[[*range(40), 3]], y=[*labels, 7], split=splits)
    saved = coreness.audit_images("e.npz", out="out")
    assert [(own.samples[0].row, own.held_out[0].row) for own in saved.problems.leak] == [(3, 40)]
    assert 3 not in saved.indices and "leak" in saved.settings["checked"]


def test_an_interval_from_few_groups_stays_within_what_is_possible():
    features, labels, _ = blobs([30] * 3, spread=2)
    np.savez("e.npz", x=features, y=labels, group=np.arange(90) // 15)
    _, low, high = coreness.select_images("e.npz", verify=True).evidence.against_random
    assert (low, high) == (-100, 100)
