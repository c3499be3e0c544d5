"""keep="auto", judged on samples that it never saw."""

from pathlib import Path

import numpy as np
import pytest
from bench_keep_auto import Case
from samples import blobs
from select_files import write_embeddings

import coreness
from coreness.curation import budget_search
from coreness.curation.evidence import Trial
from coreness.selectors.baselines import Random
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source


def simulate(case, seeds):
    """Each run's loss on unseen samples, and the share that it kept."""
    for seed in seeds:
        features, labels, accuracy = case.draw(seed)
        data = open_source(write_embeddings(features, labels), Reading(), 64, None).data
        trial = Trial.whole(data, features, np.arange(case.size), seed)
        count = budget_search.smallest_budget(trial, Random(), case.tolerance).count or case.size
        kept = trial.select(Random(), count, seed).indices
        yield accuracy(trial.pool) - accuracy(kept), count / case.size


def test_the_tolerance_holds_in_nine_runs_of_ten_thanks_to_the_margin(monkeypatch):
    case = Case("blobs", *blobs([2500] * 4, spread=1.5)[:2], size=600, tolerance=3)
    losses, shares = np.transpose([*simulate(case, range(20))])
    assert (losses <= 3).sum() >= 18
    assert np.median(shares) < 0.75
    monkeypatch.setattr(budget_search, "_ERRORS", 0)
    assert sum(loss <= 3 for loss, _ in simulate(case, range(20))) < 18


def test_easy_data_is_cut_far_and_the_search_is_saved(select):
    out = select(write_embeddings(*blobs([400] * 3, spread=0.2)[:2]), "--keep", "auto")[1]
    saved = coreness.load_selection("out")
    search = saved.budget_search
    assert len(saved.indices) == search.count < 30
    assert not search.too_small
    place = [count for count, _ in search.curve].index(search.count)
    assert search.full - search.curve[place][1] + search.margins[place] <= 1
    assert "smallest budget" in out


def test_a_small_set_is_kept_whole_even_if_no_loss_is_seen(select):
    out = select(write_embeddings(*blobs([30] * 3, spread=0.2)[:2]), "--keep", "auto")[1]
    assert "Kept 90 of 90" in out
    assert "too small to tell" in out
    assert "too small to tell" in Path("out/report.html").read_text()


def test_a_set_of_copies_is_searched_and_verified_by_its_originals():
    case = Case("blobs", *blobs([200] * 3, width=32)[:2], size=800, copies=4)
    source = write_embeddings(*case.draw(0)[:2])
    saved = coreness.select_images(source, "auto", tolerance=5, verify=True)
    assert (saved.evidence.scored, saved.evidence.left_out_as_copies) == (40, 120)
    assert len(saved.indices) <= 200


def test_too_few_samples_to_split_are_refused():
    with pytest.raises(ValueError, match="too small to score"):
        coreness.select_images(write_embeddings(*blobs([3, 3])[:2]), "auto")
