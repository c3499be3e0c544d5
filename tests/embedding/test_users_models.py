"""A user's own model gives the features that timm gives with the settings it was trained with."""

import argparse
import json
import logging
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose
from plain_timm import pictures, plain_features, plain_inputs
from safetensors.torch import save_file

from coreness.curation import intake
from coreness.curation.embeddings import embed
from coreness.embedding import downloads
from coreness.foundation.progress import progress, start_logging
from coreness.signals.proxies import TimmProxy

IMAGES = pictures(2)
COLOURS = {"mean": [0.1, 0.2, 0.9], "std": [0.7, 0.1, 0.3]}
SMALL_SWIN = {"img_size": 64, "embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1]}


class Settings(dict):
    """As Lightning's AttributeDict."""


class RunsCode:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def features(model, **given):
    return embed([(image, 0) for image in IMAGES], model=model, precision="fp32", **given).features


def saved_folder(name, side, **arguments):
    """As timm writes a model for the Hub, with a tag that timm doesn't know."""
    model = timm.create_model(name, num_classes=3, **arguments).eval().requires_grad_(False)
    Path("model").mkdir(exist_ok=True)
    save_file(model.state_dict(), "model/model.safetensors")
    inputs = COLOURS | {"input_size": [3, side, side], "tag": "mine"}
    config = {"architecture": name, "pretrained_cfg": inputs, "model_args": arguments}
    Path("model/config.json").write_text(json.dumps(config))
    return model


@pytest.mark.parametrize("given", ["model/model.safetensors", "model", "local-dir:model"])
def test_input_9_a_config_gives_the_mean_deviation_and_size_and_nothing_is_stale(given):
    for _ in range(2):  # other weights in the same place
        model = saved_folder("test_resnet", 48)
        assert_allclose(features(given), plain_features(model, IMAGES, 48, **COLOURS), atol=1e-4)
    config = Path("model/config.json")
    config.write_text(config.read_text().replace("0.9", "0.4"))
    expected = plain_features(model, IMAGES, 48, **COLOURS | {"mean": [0.1, 0.2, 0.4]})
    assert_allclose(features(given), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "arguments", "layer", "space"),
    [
        ("swin_tiny_patch4_window7_224", SMALL_SWIN, "layers.0", (1, 2)),
        ("swin_tiny_patch4_window7_224", SMALL_SWIN, "patch_embed.proj", (2, 3)),
        ("swin_tiny_patch4_window7_224", SMALL_SWIN, "layers.0.blocks.0.attn", (0, 1)),
        ("test_convnext", {}, "stages.0.blocks.0.mlp", (1, 2)),
        ("test_convnext", {}, "stages.0", (2, 3)),
    ],
)
def test_input_9_a_layer_is_averaged_over_space(name, arguments, layer, space):
    model, expected = saved_folder(name, 64, **arguments), []
    module = model.get_submodule(layer)
    module.register_forward_hook(lambda *call: expected.append(call[2].mean(space).flatten()))
    images = pictures(2, (64, 64))
    for inputs in plain_inputs(model, images, 64, **COLOURS):
        model(inputs[None])
    embedder = TimmProxy(name="local-dir:model", layer=layer).embedder()
    (found,) = embedder.features(np.stack(images), "cpu")
    assert_allclose(found, np.stack(expected), atol=1e-4)


def test_input_14_checkpoints_of_timm_and_lightning_load_and_run_no_code():
    model = timm.create_model("test_vit", img_size=48, num_classes=3)
    state, optimiser = model.state_dict(), torch.optim.Adam(model.parameters())
    args = argparse.Namespace(model="test_vit", img_size=48, gp=None, out=Path("o"), **COLOURS)
    averaged = {name: 0 * values for name, values in state.items()}
    torch.save(
        {"args": args, "state_dict_ema": averaged, "state_dict": state, "metric": np.float64(3)},
        "model_best.pth.tar",
    )
    expected = plain_features(model, IMAGES, 48, **COLOURS)
    assert_allclose(features("model_best.pth.tar"), expected, atol=1e-4)

    lightning = {
        "state_dict": {f"net._orig_mod.{k}": v for k, v in state.items()} | {"w": torch.ones(3)},
        "optimizer_states": [optimiser.state_dict()],
        "hyper_parameters": Settings(model_name="test_vit", loss=RunsCode()),
        "callbacks": {Settings: {"best": torch.tensor(0.5)}},
    }
    torch.save(lightning, "epoch=3.ckpt")
    assert_allclose(features("epoch=3.ckpt"), plain_features(model, IMAGES, 48), atol=1e-4)
    torch.save(lightning, "old.ckpt", _use_new_zipfile_serialization=False)
    with pytest.raises(ValueError, match=r"not a file of plain weights.*before 1\.6"):
        features("old.ckpt", architecture="test_vit")
    torch.save(model, "test_vit.pt")
    assert_allclose(features("test_vit.pt"), plain_features(model, IMAGES, 48), atol=1e-4)
    assert not Path("ran").exists()


def test_input_14_weights_of_another_size_keep_it_unless_one_is_given():
    model = timm.create_model("test_vit", img_size=96)
    torch.save(model.state_dict(), "test_vit.pt")
    assert_allclose(features("test_vit.pt"), plain_features(model, IMAGES, 96), atol=1e-4)
    model.set_input_size(img_size=(32, 32))
    assert_allclose(features("test_vit.pt", size=32), plain_features(model, IMAGES, 32), atol=1e-4)


def test_a_model_of_one_channel_gets_grey():
    model = timm.create_model("test_resnet", in_chans=1)
    args = argparse.Namespace(model="test_resnet", in_chans=1, img_size=32, mean=[0.5], std=[0.2])
    torch.save({"args": args, "state_dict": model.state_dict()}, "grey.pth")
    inputs = plain_inputs(model, IMAGES, 32, mean=0.5, std=0.2)
    grey = torch.einsum("nchw,c->nhw", inputs, torch.tensor([0.299, 0.587, 0.114]))
    model.reset_classifier(0)
    assert_allclose(features("grey.pth"), model.eval()(grey[:, None]).detach(), atol=1e-4)


def test_input_14_a_model_that_cannot_be_used_is_refused_before_any_image_is_read(monkeypatch):
    monkeypatch.setattr(intake, "open_source", None)
    saved_folder("mixer_s32_224", 64, img_size=64)
    with pytest.raises(ValueError, match=r"can't take images of 96 pixels.* 64×64"):
        features("model", size=96)
    Path("mine.safetensors").symlink_to("model/model.safetensors")
    with pytest.raises(ValueError, match="--architecture"):
        features("mine.safetensors")


class DroppingHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for header in (("X-Repo-Commit", "0" * 40), ("ETag", '"1"'), ("Content-Length", "9999")):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()

    def log_message(self, *arguments):
        pass


def test_input_14_a_dropped_download_is_one_line_and_quiet_is_silent(photos, tmp_path):
    program = f"""
import time
time.sleep = lambda seconds: None  # between the library's tries
from coreness.commands.arguments import running
from coreness.curation.embeddings import embed
with running(quiet=True):
    embed({str(photos)!r}, device="cpu")
"""
    with HTTPServer(("127.0.0.1", 0), DroppingHub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        variables = {k: v for k, v in os.environ.items() if "PROXY" not in k.upper()}
        variables = {k: v for k, v in variables.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        options = {"env": variables, "capture_output": True, "text": True}
        ended = subprocess.run([sys.executable, "-c", program], **options)
        hub.shutdown()
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 1
    assert line.startswith("error: could not download the model vit_small_patch14_dinov2")


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING])
def test_input_14_quiet_leaves_out_every_bar(level, capsys, monkeypatch):
    from huggingface_hub.utils import tqdm

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    start_logging(level)
    progress("features", 1, "image").close()
    with downloads.fetching("a model"):
        tqdm(desc="download", total=1).close()
    printed = capsys.readouterr().err
    assert ("features" in printed, "download" in printed) == (level == logging.INFO,) * 2
