import pytest
import timm
import torch
from safetensors.torch import save_file

from coreness.embedding import int8
from coreness.embedding.dinov2 import DINOV2


@pytest.fixture(scope="session")
def small_dinov2(tmp_path_factory):
    """A narrow DINOv2 of two blocks, and its file. No gain or bias keeps its neutral value."""
    torch.manual_seed(0)
    form = {"embed_dim": 128, "num_heads": 2, "depth": 2, "dynamic_img_size": True}
    model = timm.create_model(DINOV2, init_values=1.0, **form).requires_grad_(False)
    for values in model.parameters():
        values += torch.randn_like(values) * (0.3 if values.ndim in (1, 3) else 0.04)
    path = tmp_path_factory.mktemp("dinov2") / "model.safetensors"
    save_file(model.state_dict(), path)
    return model, path


@pytest.fixture
def published(small_dinov2, monkeypatch):
    """That model stands in for the default model's download."""
    monkeypatch.setattr(int8, "published_weights", lambda name: small_dinov2[1])
    return small_dinov2[0]
