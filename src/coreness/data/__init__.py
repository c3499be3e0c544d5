"""Labelled image sets. Importing this loads no torch."""

from coreness.data.base import DATASETS, Data, Dataset, Split
from coreness.data.benchmarks import Cifar10, Cifar100, FashionMini, FashionMnist, Mnist
from coreness.data.folder import Folder
from coreness.data.imagenet import ImageNet

__all__ = [
    "DATASETS",
    "Cifar10",
    "Cifar100",
    "Data",
    "Dataset",
    "FashionMini",
    "FashionMnist",
    "Folder",
    "ImageNet",
    "Mnist",
    "Split",
]
