"""What every embedder is. Importing this loads no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from PIL import Image

from coreness.foundation.arrays import Array
from coreness.sources.image_files import ImageFiles

Images = Array | ImageFiles
"""Of shape (n, height, width, channels), in memory or read on demand."""


class Embedder(ABC):
    """Turns images into features. It chooses the precision and the batches itself."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The cache key: whatever shapes an image's features, including the code's revision."""

    @abstractmethod
    def features(self, images: Images, device: str) -> Iterator[Array]:
        """One row for each image, in order, a block at a time.

        Files may be read at any size. An embedder that uses `images.size` puts it in its identity.
        """


def squeezed(picture: Image.Image, side: int) -> Image.Image:
    """The whole picture as a square. A crop would lose a subject that lies at one side."""
    return picture.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3)


def whole_pictures(images: ImageFiles, side: int) -> ImageFiles:
    """Images that give their `squeezed` pictures when indexed."""
    return replace(images, size=side, picture=lambda *which: squeezed(images.picture(*which), side))
