"""Somebody else's rows and scores, read from a file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs

import coreness
from coreness.curation.plan import Plan
from coreness.experiments.records import Records, read_arrays
from coreness.reporting.against_random import summaries
from coreness.selectors import SELECTORS
from coreness.signals.base import ArraySignals

FEATURES, LABELS, LOGITS = blobs([20, 20])
ROWS = np.array([31, 4, 17, 22])
SCORES = np.random.default_rng(0).permutation(40) / 7


def kept(method, file, fraction=None, **options):
    return coreness.select(FEATURES, LABELS, fraction, method=method, file=file, **options).indices


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.npy", lambda path: np.save(path, ROWS[:, None])),
        ("a.npy", lambda path: np.save(path, np.isin(range(40), ROWS))),
        ("a.npz", lambda path: np.savez(path, format=1, indices=ROWS, label=LABELS[ROWS])),
        ("a.pt", lambda path: torch.save({"indices": torch.tensor(ROWS)}, path)),
        ("a.json", lambda path: Path(path).write_text(json.dumps(ROWS.tolist()))),
        ("a.txt", lambda path: np.savetxt(path, ROWS)),
        ("a.txt", lambda path: Path(path).write_text("31, 4, 17, 22")),
        ("a.csv", lambda path: pd.Series(ROWS).to_csv(path)),
    ],
)
def test_rows_in_each_form(name, write):
    write(name)
    assert kept("indices", name).tolist() == sorted(ROWS)


def test_a_ranking_serves_any_fraction_with_its_weights():
    pd.DataFrame({"index": ROWS, "weight": [1, 3, 5, 7]}).to_csv("a.csv", index=False)
    options = {"method": "indices", "file": "a.csv", "ranked": True}
    found = coreness.select(FEATURES, LABELS, 0.05, **options)
    assert (found.indices.tolist(), found.weights.tolist()) == ([4, 31], [1.5, 0.5])
    assert coreness.select(FEATURES, LABELS, 0.05, exclude=[4], **options).indices.tolist() == [
        17,
        31,
    ]


@pytest.mark.parametrize(
    ("method", "text", "message"),
    [
        ("indices", "1\n40", "has 40 as a row, but those are the whole numbers from 0 to 39"),
        ("indices", "1\n-1", "has -1 as a row"),
        ("indices", "1\n0.5", "has 0.5 as a row"),
        ("indices", "1\n2\n1", "names row 1 more than once"),
        ("indices", "1\n2\n3", "names 3 of 40 rows, but the fraction asks for 2"),
        ("indices", "index,label\n1,0\n2,1", "another order: 1 of its labels differ.* row 2"),
        ("indices", "index,weight\n1,1\n2,-1", "a weight of 0 or more"),
        ("indices", "a,b\n1,2\n3,4", "selector.column must name a column of a.csv: 'a', 'b'"),
        ("indices", "a,b\n1,2\n3", "doesn't have 2 cells"),
        ("indices", "index\n", "holds no list"),
        ("scores", "1\n2", "has 2 entries, but the data has 40 rows"),
        ("scores", "index,aum\n0,1\n2,1", "no score for row 1"),
        ("scores", "1\n" * 39 + "nan", "entry 39 is not finite"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(method, text, message):
    Path("a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        kept(method, "a.csv", 0.05)


def test_python_objects_are_never_loaded():
    np.save("a.npy", np.array([{}]))
    torch.save(Path(), "a.pt")
    Path("a.pkl").touch()
    for name in ("a.npy", "a.pt", "a.pkl"):
        with pytest.raises(ValueError, match=r"numpy\.save|allow_pickle"):
            kept("indices", name)


@pytest.mark.parametrize(("keep", "start"), [("low", 0), ("middle", 8), ("high", 16)])
def test_scores_follow_their_rows_in_a_sorted_table(keep, start):
    pd.DataFrame({"el2n": SCORES, "label": LABELS}).sort_values("el2n").to_csv("a.csv")
    expected = SCORES.reshape(2, 20).argsort()[:, start : start + 4] + [[0], [20]]
    assert kept("scores", "a.csv", 0.2, keep=keep).tolist() == sorted(expected.ravel())


def test_ccs_on_a_file_of_aum_is_ccs_on_the_dynamics():
    aum = ArraySignals(FEATURES, LABELS, LOGITS, 0).dynamics.aum
    np.savez("a.npz", aum=aum, loss=-aum)
    for exclude in (None, [0, 3, 25]):
        own = coreness.select(FEATURES, LABELS, 0.3, method="ccs", logits=LOGITS, exclude=exclude)
        for column, hard in (("aum", "low"), ("loss", "high")):
            found = kept("ccs", "a.npz", 0.3, column=column, hard=hard, exclude=exclude)
            assert_array_equal(found, own.indices)
    with pytest.raises(ValueError, match=r"selector\.hard go together"):
        kept("ccs", "a.npz", column="aum")


def test_d2_without_messages_keeps_the_hardest_that_it_has_not_dropped():
    np.save("a.npy", -SCORES)
    found = kept("d2", "a.npy", 0.2, hard="low", beta=0.25, forward=1e9, back=1e9)
    expected = SCORES.reshape(2, 20).argsort()[:, 11:15] + [[0], [20]]
    assert found.tolist() == sorted(expected.ravel())


def test_the_key_holds_the_content_and_not_the_path():
    def settings(name, values):
        np.save(name, values)
        return SELECTORS["ccs"](file=name, hard="high").settings()

    assert settings("a.npy", SCORES) == settings("b.npy", SCORES) != settings("a.npy", -SCORES)
    assert SELECTORS["ccs"]().settings().keys() == {"name", "budget", "beta", "bins"}
    with pytest.raises(ValueError, match="runs only in the coreness command"):
        Plan.selecting(None, "ccs", {"file": "a.npy", "hard": "high"})


def test_rows_keep_their_meaning_when_some_are_held_out(command, results, fashion):
    scores = np.random.default_rng(0).random(5000)
    np.savez("a.npz", score=scores, labels=fashion.train.labels)
    cut = "task=select", "dataset.validation=0.5", "dataset.imbalance=2", "dataset.flipped=0.3"
    assert command(*cut, "selector=scores", "selector.file=a.npz", "selector.budget=global")[0] == 0
    (record,) = Records(results).all
    rows = read_arrays(record.path(results).with_suffix(".npz"))["rows"]
    assert record.settings["proxy"] is None
    assert_allclose(scores[rows].min(), 0.9, atol=0.02)

    np.save("all.npy", np.arange(5000))
    code, _, err = command(*cut, "selector=indices", "selector.file=all.npy")
    assert (code, "is held out or thinned away" in err) == (1, True)


def test_a_rivals_subset_is_set_against_random_of_its_size(command, results):
    np.save("rival.npy", np.arange(50))
    assert command("selector=indices", "selector.file=rival.npy")[0] == 0
    assert command("selector=random", "fraction=0.01")[0] == 0
    (table,) = summaries(Records(results))
    rival, random = sorted(table.values, key=lambda row: row["selector"])
    assert rival["selector"].startswith("indices file=rival.npy@")
    assert rival["random_accuracy"] == random["accuracy"]
