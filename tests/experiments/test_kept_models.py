import pytest
import torch

from coreness.experiments.kept_models import load_model
from coreness.experiments.records import Records


def test_a_kept_model_scores_what_its_record_says(command, results, fashion):
    run = "selector=random", "fraction=0.05", "model.width=4", "recipe.precision=fp32"
    run += "recipe.batch_size=16", "recipe.epochs=3"
    assert command(*run)[0] == 0
    assert not list(results.rglob("*.safetensors"))
    assert "run and recorded again" in command(*run, "keep_model=true")[2]
    assert "already recorded)" in command(*run, "keep_model=true")[2]

    (record,) = Records(results).all
    network = load_model(record.path(results).with_suffix(".safetensors"))
    guesses = network(torch.tensor(fashion.test.images).permute(0, 3, 1, 2) / 255).argmax(1)
    assert record.accuracy.last > 20
    right = guesses.numpy() == fashion.test.labels
    assert 100 * right.mean() == pytest.approx(record.accuracy.last, abs=0.11)
