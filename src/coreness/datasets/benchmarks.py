"""The small benchmark sets, which fit in memory."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from coreness.datasets.base import Dataset, Outline
from coreness.datasets.unpacked import find_unpacked, read_unpacked
from coreness.sources.splits import Data, Domain, Split
from coreness.storage.cache import Cache

_FASHION = Domain((28, 28, 1), 10, (0.2860,), (0.3530,))
_IDX_FILES = (
    "train-images-idx3-ubyte, train-labels-idx1-ubyte, t10k-images-idx3-ubyte and "
    "t10k-labels-idx1-ubyte (unzipped)"
)


def _split(images: Any, labels: Any) -> Split:
    images = np.asarray(images)
    images = np.ascontiguousarray(images.reshape(*images.shape[:3], -1))
    return Split(images, np.asarray(labels).astype(np.int64))


@dataclass(frozen=True)
class Benchmark(Dataset):
    domain: ClassVar[Domain]
    sizes: ClassVar[tuple[int, int]]

    def outline(self) -> Outline:
        return Outline(self.domain, *self.sizes)


@dataclass(frozen=True)
class FashionMini(Benchmark, name="fashion_mini"):
    """A sample of Fashion-MNIST (Xiao, Rasul and Vollgraf 2017) that ships with the package."""

    domain = _FASHION
    sizes = 5_000, 1_000
    redistributable = True

    def read(self, root: Path, cache: Cache) -> Data:
        with (
            (files("coreness.datasets") / "fashion_mini.npz").open("rb") as file,
            np.load(file) as npz,
        ):
            train, test = (
                _split(npz[f"{s}_images"], npz[f"{s}_labels"]) for s in ("train", "test")
            )
            return Data(train, test, npz["class_names"].tolist(), self.domain)


@dataclass(frozen=True)
class Torchvision(Benchmark):
    """Read, and on first use downloaded, by torchvision, unless there are only class folders."""

    loader: ClassVar[str]
    folder: ClassVar[str]
    contents: ClassVar[str]

    def read(self, root: Path, cache: Cache) -> Data:
        official = any((root / self.folder).glob("*"))  # a failed download leaves an empty folder
        if not official and (folder := find_unpacked(root, self.name)):
            return read_unpacked(folder, self.name, self.domain, self.sizes, cache)
        from torchvision import datasets

        loader = getattr(datasets, self.loader)
        try:
            with cache.lock(cache.path("downloads", {"name": self.name}, "")):
                train, test = (loader(root, train=flag, download=True) for flag in (True, False))
        except (OSError, RuntimeError, EOFError) as error:
            cause = " ".join(str(error).split())[:120]
            raise ValueError(
                f"{self.name} could not be read or downloaded ({cause}). Put {self.contents} in "
                f"{root / self.folder}, or point CORENESS_DATA at the folder that holds "
                f"{self.folder}. Class folders in {root / self.name}/train and test will do too"
            ) from None
        names = [name.split(" - ")[0] for name in train.classes]  # MNIST's read "7 - seven"
        splits = _split(train.data, train.targets), _split(test.data, test.targets)
        return Data(*splits, names, self.domain)


@dataclass(frozen=True)
class Mnist(Torchvision, name="mnist"):
    """Handwritten digits (LeCun, Cortes and Burges)."""

    domain = Domain((28, 28, 1), 10, (0.1307,), (0.3081,), mirror=False)
    sizes = 60_000, 10_000
    loader, folder, contents = "MNIST", "MNIST/raw", _IDX_FILES


@dataclass(frozen=True)
class FashionMnist(Torchvision, name="fashion_mnist"):
    """Clothes (Xiao, Rasul and Vollgraf 2017)."""

    domain = _FASHION
    sizes = 60_000, 10_000
    redistributable = True
    loader, folder, contents = "FashionMNIST", "FashionMNIST/raw", _IDX_FILES


@dataclass(frozen=True)
class Cifar10(Torchvision, name="cifar10"):
    """Small photos in 10 classes (Krizhevsky 2009)."""

    domain = Domain((32, 32, 3), 10, (0.4914, 0.4822, 0.4465), (0.2470, 0.2435, 0.2616))
    sizes = 50_000, 10_000
    loader, folder = "CIFAR10", "cifar-10-batches-py"
    contents = (
        "data_batch_1 to data_batch_5, test_batch and batches.meta from cifar-10-python.tar.gz"
    )


@dataclass(frozen=True)
class Cifar100(Torchvision, name="cifar100"):
    """Small photos in 100 classes (Krizhevsky 2009)."""

    domain = Domain((32, 32, 3), 100, (0.5071, 0.4865, 0.4409), (0.2673, 0.2564, 0.2762))
    sizes = 50_000, 10_000
    loader, folder = "CIFAR100", "cifar-100-python"
    contents = "train, test and meta from cifar-100-python.tar.gz"
