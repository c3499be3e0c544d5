"""ImageNet in its usual folders, streamed from disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coreness.datasets.base import Dataset
from coreness.foundation.checks import check_whole
from coreness.sources.common_names import is_image
from coreness.sources.layouts import Folder
from coreness.sources.listing import Entry, Listing, Reading
from coreness.sources.opening import open_listing
from coreness.sources.splits import Data
from coreness.sources.stores import Files
from coreness.sources.walking import files_under, is_hidden
from coreness.storage.cache import Cache


@dataclass(frozen=True)
class ImageNet(Dataset, name="imagenet"):
    """`<folder>/train/<class>/*.JPEG`, and the same under `val` (Deng et al. 2009)."""

    folder: str = "imagenet"
    """Inside the data root, or absolute."""
    classes: list[str] | None = None
    """The class folders to use; all of them if unset."""
    size: int = 224

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("dataset.size", self.size, 16)
        if self.classes is not None and not self.classes:
            raise ValueError("dataset.classes is empty; name at least one class, or leave it unset")

    def settings(self) -> dict[str, Any]:
        settings = super().settings() | {"classes": self.classes and sorted(set(self.classes))}
        del settings["folder"]  # the fingerprint identifies the images, wherever they lie
        return settings

    def read(self, root: Path, cache: Cache) -> Data:
        folder = (root / Path(self.folder).expanduser()).resolve()
        splits = ("train",) if self.validation else ("train", "val")
        if not all((folder / split).is_dir() for split in splits):
            raise ValueError(
                f"imagenet needs {folder}/train/<class>/*.JPEG and the same under val; "
                "it is never downloaded, so put it there or set dataset.folder"
            )
        entries = [entry for split in splits for entry in self._entries(folder, split)]
        listing = Listing("folder", Files(folder, [entry.name for entry in entries]), entries)
        return open_listing(listing, Reading(), self.size, cache).data

    def _entries(self, folder: Path, split: str) -> list[Entry]:
        """Only the chosen classes are listed, since the whole set has over a million files."""
        places = [own for own in (folder / split).iterdir() if not is_hidden(own.name)]
        present = {own.name for own in places if own.is_dir() or not own.exists()}
        if split == "train" and (absent := set(self.classes or ()) - present):
            raise ValueError(f"{folder / split} has no class {', '.join(sorted(absent))}")
        entries = []
        for name in sorted(present.intersection(self.classes or present)):
            if not (place := folder / split / name).exists():
                raise ValueError(f"{place} is a link to {place.readlink()}, which is not there")
            images = Folder.tree(list(filter(is_image, files_under(place)))).images
            if split == "train" and not images:
                raise ValueError(f"{place} holds no image")
            entries += [Entry(f"{split}/{name}/{image}", (name,), split) for image in images]
        if not entries:
            raise ValueError(f"{folder / split} has no images in the classes' sub-folders")
        return entries
