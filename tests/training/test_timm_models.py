"""`model=timm`."""

from dataclasses import replace

import pytest
import timm
import torch

from coreness.datasets import Cifar10, Mnist
from coreness.experiments.records import Records
from coreness.models import Timm
from coreness.reporting.against_random import summaries


@pytest.mark.parametrize("name", ["test_vit", "test_efficientnet"])
@pytest.mark.parametrize("size", [None, 48])
def test_any_kind_of_model_takes_small_images(name, size):
    network = Timm(name, size=size).build(replace(Cifar10.domain, classes=7))
    assert all(part.training for part in network.modules())
    assert network(torch.rand(2, 3, 32, 32)).shape == (2, 7)


def test_pretrained_weights_get_the_input_that_they_were_trained_on(monkeypatch):
    body = timm.create_model("test_resnet", num_classes=0).eval()
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **_: pretrained and body)
    network = Timm("test_resnet", pretrained=True).build(Mnist.domain).eval()
    grey = torch.rand(2, 1, 28, 28)
    mean, std = (torch.tensor(body.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    torch.testing.assert_close(network(grey), network.fc(body((grey - mean) / std)))


def test_a_run_names_its_architecture_and_a_misfit_costs_no_proxy(command, results, roots):
    for name, message in (
        ("resnet19", "could not build resnet19"),
        ("densenet121", "set model.size"),
    ):
        code, _, err = command("model=timm", f"model.architecture={name}")
        assert (code, message in err) == (1, True)
    assert not (roots["cache"] / "proxies").exists()
    options = "model.architecture=test_resnet", "selector=random", "fraction=0.01"
    assert command("model=timm", *options, "recipe.lr=0.01")[0] == 0
    (table,) = summaries(Records(results))
    assert "timm's test_resnet trained for 1 epoch" in table.note
