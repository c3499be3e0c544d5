import numpy as np
import pytest

from coreness.datasets import Folder
from coreness.sources.splits import hold_out
from coreness.storage.cache import Cache


@pytest.mark.parametrize("seed", range(20))
def test_no_group_is_cut_and_no_class_is_emptied(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 120, 600) * 3
    labels = groups // 3 % 4 if seed % 2 else rng.integers(0, 4, 600)
    labels[groups == groups[0]] = 4  # a class that is one group
    train, test = hold_out(labels, 0.2, seed, groups)
    assert sorted([*train, *test]) == list(range(600))
    assert not set(groups[train]) & set(groups[test])
    assert set(labels[train]) == set(range(5))
    assert np.bincount(labels[test]) / np.bincount(labels)[:4] == pytest.approx(0.2, abs=0.08)


def test_the_split_of_ungrouped_data_is_pinned():
    labels = np.arange(20) % 2
    for groups in (None, np.arange(20)):
        assert hold_out(labels, 0.2, 0, groups)[1].tolist() == [5, 7, 12, 14]


def test_few_large_groups_still_give_a_split_or_a_cause():
    labels = np.array([0, 1] * 4)
    assert hold_out(labels, 0.1, 0, np.array([0] * 6 + [1] * 2))[1].tolist() == [6, 7]
    with pytest.raises(ValueError, match="--group-column none"):
        hold_out(labels, 0.2, 0, labels)


@pytest.mark.parametrize("validation", [0, 0.3])
def test_a_folder_dataset_holds_out_whole_groups(photos, roots, validation):
    names = sorted(path.name for path in (photos / "train/n01").iterdir())
    dataset = Folder(validation, path=str(photos / "train"), size=16, group_pattern=r"/(\d+)\.")
    data = dataset.load(roots["data"], Cache(roots["cache"]))
    train, test = ({names[row % 12] for row in split.rows} for split in (data.train, data.test))
    assert (len(test), train & test) == (4 if validation else 2, set())
    assert dataset.settings() == {"name": "folder", "validation": validation, "size": 16}
