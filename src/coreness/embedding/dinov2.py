"""What is known of DINOv2-small without asking timm, which takes seconds to import."""

import math

from coreness.embedding.checkpoints import StoredTensor, Weights, flattened, read_contents
from coreness.embedding.model_cards import Card, family

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
PATCH, OWN_SIDE = 14, 518
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_WIDTH, _DEPTH = 384, 12
_LAYERS = ("norm1", "attn.qkv", "attn.proj", "norm2", "mlp.fc1", "mlp.fc2")
_HARMLESS_ARGUMENTS = {"img_size", "dynamic_img_size", "num_classes", "drop_path_rate"}


def is_dinov2(name: str) -> bool:
    return family(name) == family(DINOV2)


def trained_side(weights: Weights | None) -> int:
    for name, value in flattened(read_contents(weights.path) if weights else {}):
        if name.endswith("pos_embed") and isinstance(value, StoredTensor) and len(value.shape) == 3:
            return PATCH * math.isqrt(value.shape[1])
    return OWN_SIDE


def runs_in_int8(name: str, weights: Weights | None, card: Card, layer: str) -> bool:
    """Whether the model is exactly the one that `int8_graph` builds."""
    if layer != "last" or not weights:
        return layer == "last" and name in (DINOV2, family(DINOV2))
    if not is_dinov2(name) or weights.path.suffix != ".safetensors":
        return False
    blocks = [f"blocks.{number}" for number in range(_DEPTH)]
    layers = ["patch_embed.proj", "norm", *(f"{b}.{layer}" for b in blocks for layer in _LAYERS)]
    needed = {f"{layer}.{part}" for layer in layers for part in ("weight", "bias")}
    needed |= {"cls_token", "pos_embed", *(f"{b}.ls{n}.gamma" for b in blocks for n in (1, 2))}
    held = read_contents(weights.path)
    height, width = card.inputs.get("input_size", [0] * 3)[1:]
    return (
        held.keys() - {"head.weight", "head.bias"} == needed
        and held["patch_embed.proj.weight"].shape == (_WIDTH, 3, PATCH, PATCH)
        and held["pos_embed"].shape[1] == 1 + (trained_side(weights) // PATCH) ** 2
        and all(tensor.kind in ("F32", "F16") for tensor in held.values())
        and card.arguments.keys() <= _HARMLESS_ARGUMENTS
        and height == width
    )
