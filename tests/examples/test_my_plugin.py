"""The example plug-in works in every place that its docstring names, apart from Hydra's."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from samples import EXAMPLE_PLUGIN, blobs, plugins_listed

import coreness
from coreness.datasets import DATASETS
from coreness.models import MODELS
from coreness.selectors import SELECTORS, Request
from coreness.selectors.contract import check_selector
from coreness.signals.from_proxy import ProxyInputs, signals_of
from coreness.signals.proxies import TrainedProxy
from coreness.storage.cache import Cache
from coreness.training.loop import train
from coreness.training.recipe import Recipe

FEATURES, LABELS, _ = blobs([20, 20])


@pytest.fixture(autouse=True)
def example():
    with plugins_listed(EXAMPLE_PLUGIN):
        yield
    assert not {"typical", "mlp", "stripes"} & {*SELECTORS, *MODELS, *DATASETS}


def most_typical(norm):
    distances = [np.linalg.norm(c - c.mean(axis=0), norm, axis=1) for c in np.split(FEATURES, 2)]
    return np.sort(np.r_[distances[0].argsort()[:5], 20 + distances[1].argsort()[:5]])


def test_the_selector_keeps_the_contract():
    check_selector("typical")
    check_selector(SELECTORS["typical"](norm=1))


def test_the_selector_works_from_python():
    kept = coreness.select(FEATURES, LABELS, 0.25, method="typical", norm=1).indices
    assert_array_equal(kept, most_typical(1))


def test_the_selector_works_in_coreness_select(select):
    np.save("features.npy", FEATURES)
    np.save("labels.npy", LABELS)
    code, _, err = select("features.npy", "--labels", "labels.npy", "--method", "typical", "-k", 10)
    assert code == 0, err
    clean = coreness.audit_images("features.npy", labels="labels.npy").indices
    flagged = np.setdiff1d(np.arange(len(LABELS)), clean)
    expected = coreness.select(
        FEATURES, LABELS, 10 / len(LABELS), method="typical", exclude=flagged
    )
    assert_array_equal(coreness.load_selection("out").indices, expected.indices)


def test_the_model_serves_as_a_proxy_and_its_signals_follow_excluded_rows(tmp_path):
    data = DATASETS["stripes"](count=100).load(tmp_path, Cache(tmp_path))
    proxy = TrainedProxy(model=MODELS["mlp"](width=7), recipe=Recipe(epochs=2, batch_size=32))
    equal = np.concatenate([np.flatnonzero(data.train.labels == label)[:32] for label in (0, 1)])
    source = ProxyInputs(data.train.take(equal), data.domain, Cache(tmp_path), torch.device("cpu"))
    signals = signals_of(proxy, source)
    assert signals.features.shape == (64, 7)
    for name, options in (("grand", {"repeats": 2}), ("deepfool", {})):
        selector = SELECTORS[name](**options)
        best, more = (selector.choose(Request(signals, share)).indices for share in (0.25, 0.5))
        following = selector.choose(Request(signals, 0.25, exclude=best)).indices
        assert_array_equal(following, np.setdiff1d(more, best))


def test_the_model_learns_the_dataset(tmp_path):
    data = DATASETS["stripes"]().load(tmp_path, Cache(tmp_path))
    assert data.class_names == ["horizontal", "vertical"]
    model, recipe = MODELS["mlp"](), Recipe(epochs=5, batch_size=32, lr=0.03, augment=False)
    trained = train(
        model, recipe, data.domain, data.train, seed=0, device=torch.device("cpu"), test=data.test
    )
    assert trained.history[-1]["accuracy"] > 90


def test_a_model_whose_last_layer_has_another_name_is_refused_as_a_proxy(tmp_path, monkeypatch):
    data = DATASETS["stripes"](count=20).load(tmp_path, Cache(tmp_path))
    monkeypatch.setattr(MODELS["mlp"], "build", lambda *_: torch.nn.Flatten())
    inputs = ProxyInputs(data.train, data.domain, Cache(tmp_path), torch.device("cpu"))
    signals = signals_of(TrainedProxy(model=MODELS["mlp"](), recipe=Recipe()), inputs)
    with pytest.raises(ValueError, match="must name its last layer fc"):
        _ = signals.features
