"""Groups of copies of one image, and which of each group to keep."""

import numpy as np

from coreness.audit.feature_copies import FeatureCopies
from coreness.audit.pixel_copies import PixelCopies
from coreness.foundation.arrays import Array, Arrays
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache


def find_copies(
    features: Array,
    graph: Arrays,
    images: ImageFiles | None,
    marks: Array | None,
    cache: Cache,
    labels: Array | None = None,
) -> Arrays:
    """Three arrays with one value for each sample. `graph` is from `cosine_neighbours`.

    "groups" is an id from 0 up, which copies share. "preference" is a rank without ties, and the
    highest in a group is its keeper: the image with the most pixels, then the largest file, then
    the first. "similarity" to the keeper runs from 0 to 1, and is 1 only for the same file or row.

    `labels` are class numbers, with -1 for none. They tell a tight class of embeddings from copies.
    """
    size = len(features)
    order = np.arange(size)[::-1]
    search: FeatureCopies | PixelCopies
    if images is None or marks is None:
        search = FeatureCopies(features, graph, labels)
    else:
        search = PixelCopies(features, graph, images, marks, cache)
        pixels = marks["width"].astype(np.int64) * marks["height"]
        order = np.lexsort((order, marks["bytes"], pixels))
    centres = search.centres()
    groups = np.unique(centres, return_inverse=True)[1]
    preference = np.argsort(order)
    best = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(best, groups, preference)

    own, keepers = search.originals, search.originals[order[best]][groups]
    similarity = np.ones(size, np.float32)
    if (differs := own != keepers).any():
        found = search.similarity(own[differs], keepers[differs], centres[differs])
        similarity[differs] = np.clip(found, 0, 0.999)
    return {"groups": groups, "similarity": similarity, "preference": preference}
