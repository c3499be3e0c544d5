"""What the names that people give to folders, files and splits usually mean."""

import re
from functools import lru_cache

from coreness.sources.pixels import SUFFIXES

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_SPLIT_WORD = re.compile(
    r"(?:public|private)?(?:(?P<train>train|training|trainval|trn)"
    r"|(?P<val>val|valid|validation|validate|dev|eval|evaluation|holdout|heldout)"
    r"|(?P<test>test|testing|tst))(?:set|data|dataset|images|imgs)?"
)
_IMAGE_WORDS = {"image", "images", "img", "imgs", "photos", "pictures", "pics", "frames"}
_IMAGE_WORDS |= {"jpg", "jpeg", "jpegimages", "png", "files"}
_GENERAL_WORDS = _IMAGE_WORDS | {
    "data",
    "dataset",
    "datasets",
    "set",
    "split",
    "labeled",
    "labelled",
}
_FILLERS = _GENERAL_WORDS | {"public", "private", "final", "v"}
_UNLABELLED_WORDS = {"unlabeled", "unlabelled", "unsorted", "pred", "predict", "prediction"}
_EXTRA_WORDS = {"doc", "docs", "assets", "figures", "meta", "preview", "previews", "thumbnails"}
_EXTRA_WORDS |= {"sample", "samples", "example", "examples", "extra", "extras", "misc"}
_MASK_WORDS = {"mask", "masks", "annotations", "segmentations", "labels", "gt", "groundtruth"}


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


@lru_cache(1 << 14)
def words(name: str) -> tuple[str, ...]:
    """In lower case and without numbers, so that "PublicTest_2" gives "public" and "test"."""
    found = " ".join(_WORD.findall(name)).lower()
    return tuple(re.sub(r"\b(hold|held|train|ground) (out|val|truth)\b", r"\1\2", found).split())


@lru_cache(1 << 14)
def split_and_rest(name: str) -> tuple[str | None, tuple[str, ...]]:
    """The split that a name mentions, and its other words: "seg_train" gives train and "seg"."""
    matches = [(word, _SPLIT_WORD.fullmatch(word)) for word in words(name)]
    splits = {match.lastgroup for _, match in matches if match}
    rest = tuple(word for word, match in matches if not match and word not in _FILLERS)
    return (splits.pop() if len(splits) == 1 else None), rest


def split_of(name: str) -> str | None:
    """The split that a whole name means, as "Training" and "test1" do but "test tube" doesn't."""
    split, rest = split_and_rest(name)
    return None if rest else split


def is_general(name: str) -> bool:
    """Whether it could be the name of any folder of images, as "images" or "data_2"."""
    return bool(words(name)) and set(words(name)) <= _GENERAL_WORDS


def suggests_a_set(name: str) -> bool:
    """Whether it ends as the names of whole sets do, such as "PetImages"."""
    return not _GENERAL_WORDS.isdisjoint(words(name)[-1:])


def says_unlabelled(name: str) -> bool:
    return not _UNLABELLED_WORDS.isdisjoint(words(name))


def says_extra(name: str) -> bool:
    """Whether downloads use it for what lies beside the images, as "docs". A class might too."""
    return says_unlabelled(name) or not _EXTRA_WORDS.isdisjoint(words(name))


def says_masks(name: str) -> bool:
    return not _MASK_WORDS.isdisjoint(words(name))
