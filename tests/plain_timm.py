"""The slow and obvious way to a timm model's features, for tests to compare with."""

import numpy as np
import timm
import torch
from PIL import Image


def pictures(count, size=(50, 40)):
    noise = np.random.default_rng(0).integers(256, size=(count, 5, 7, 3), dtype=np.uint8)
    return [Image.fromarray(image).resize(size) for image in noise]


def plain_inputs(model, images, side, **given):
    config = timm.data.resolve_model_data_config(model) | given
    pixels = np.stack([image.resize((side, side)) for image in images]) / 255
    return torch.tensor((pixels - config["mean"]) / config["std"]).permute(0, 3, 1, 2).float()


@torch.no_grad()
def plain_features(model, images, side, **given):
    maps = model.eval().forward_features(plain_inputs(model, images, side, **given))
    return model.forward_head(maps, pre_logits=True).numpy()
