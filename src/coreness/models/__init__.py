"""Models: the networks that are trained. Importing this loads no torch."""

from coreness.models.base import MODELS, Model
from coreness.models.built_in import Convnet, Fcn, Linear, ResNet18, Timm, Vgg1
from coreness.sources.splits import Domain

__all__ = ["MODELS", "Convnet", "Domain", "Fcn", "Linear", "Model", "ResNet18", "Timm", "Vgg1"]
