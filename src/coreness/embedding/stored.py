"""An embedder's features, stored image by image, so that no image is embedded twice."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from coreness.embedding.base import Embedder, Images
from coreness.foundation.arrays import Array
from coreness.sources.image_files import ImageFiles, digest_of
from coreness.sources.pixels import PIXELS_CODE
from coreness.storage.cache import Cache
from coreness.storage.shards import cached_rows, missing_rows, store_rows

log = logging.getLogger(__name__)

_KIND = "embeddings"


def embed(embedder: Embedder, images: Images, cache: Cache, device: str) -> Array:
    """One row of features for each image. The embedder runs only on images that are new to it."""
    if isinstance(images, ImageFiles):
        digests, key, order = images.digests, _files_key(embedder), images.rows
    else:
        hashes = (digest_of(image.tobytes()) for image in images)
        digests, order = np.fromiter(hashes, np.uint64, len(images)), None
        key = embedder.identity() | {"shape": images.shape[1:], "type": images.dtype.str}

    def compute(positions: Array) -> Iterator[Array]:
        log.info("Embedding %s of %s images", f"{len(positions):,}", f"{len(digests):,}")
        if isinstance(images, ImageFiles):
            return embedder.features(images.take(positions), device)
        everything = len(positions) == len(digests)  # then the array is not copied
        return embedder.features(images if everything else images[positions], device)

    return cached_rows(cache, _KIND, key, digests, compute, order)


def unembedded(embedder: Embedder, images: ImageFiles, cache: Cache) -> ImageFiles:
    """One copy of each image that the cache has no features of, in the source's order."""
    key = _files_key(embedder)
    return images.take(missing_rows(cache, _KIND, key, images.digests, images.rows))


def embed_part(
    embedder: Embedder, images: ImageFiles, cache: Cache, device: str, part: str
) -> None:
    """Only store the features. Processes may do so at once if each names another `part`."""
    if len((new := unembedded(embedder, images, cache)).rows):
        blocks = embedder.features(new, device)
        store_rows(cache, _KIND, _files_key(embedder), new.digests, blocks, part)


def _files_key(embedder: Embedder) -> dict[str, Any]:
    return embedder.identity() | {"pixels": PIXELS_CODE}
