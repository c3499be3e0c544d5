"""Sources in a field's own format: Parquet, imagefolder, archives, WebDataset, COCO and YOLO."""

from dataclasses import replace
from pathlib import Path

from coreness.sources.common_names import is_image, says_extra
from coreness.sources.folders import list_paths
from coreness.sources.formats.archives import Archives, archive_suffix
from coreness.sources.formats.coco import coco_files, list_coco
from coreness.sources.formats.metadata_files import list_metadata, metadata_among
from coreness.sources.formats.parquet_sets import list_parquet, list_parquet_table
from coreness.sources.formats.records import unlisted_images
from coreness.sources.formats.trees import FolderTree, Tree
from coreness.sources.formats.webdataset_shards import list_shards
from coreness.sources.formats.yolo import has_label_files, list_yolo
from coreness.sources.label_tables import images_place, list_table
from coreness.sources.listing import Listing, Reading, counted, some
from coreness.sources.table_text import TABLE_SUFFIXES
from coreness.sources.walking import files_under
from coreness.storage.cache import Cache
from coreness.storage.output_mark import INCOMPLETE, MARK

_DESCRIPTIONS = (".parquet", ".json", ".jsonl", ".yaml", ".yml")
_ILLUSTRATIONS = 5
"""The most images that may lie at the top of a folder of shards, as those of a README do."""


def list_format(path: Path, reading: Reading, cache: Cache) -> Listing | None:
    """None for a plain folder, and for a table of images that lie in one."""
    if path.is_dir():
        return None if (path / INCOMPLETE).exists() else _list_folder(path, reading, cache)
    if archive_suffix(path.name):
        return _list_archives(Archives(path, [], cache), reading, cache)
    suffix, tree = path.suffix.lower(), FolderTree(path.parent)
    if suffix in TABLE_SUFFIXES:
        images = _tree_at(images_place(path, reading), cache)
        if not isinstance(images, Archives):
            return None
        reading.refuse(("layout",), "a table")
        listing = list_table(path, reading, images.finder())
        return replace(listing, store=images.store(listing.store.names))
    if suffix not in _DESCRIPTIONS:
        return None
    reading.refuse(("layout",), f"a {suffix} file")
    if suffix == ".json" and path.parent.name.lower() == "annotations":
        tree = FolderTree(path.parents[1])
    images = _tree_at(reading.images, cache) if reading.images else tree
    files = [path.relative_to(tree.root).as_posix()]
    if suffix == ".parquet":
        return list_parquet(tree.root, files, path, reading) or list_parquet_table(
            path, images, reading
        )
    if suffix == ".json":
        found, lack = list_coco(tree, files, images, reading), "COCO's images and categories"
    elif suffix == ".jsonl":
        found = list_metadata(tree, files, images, reading, given=True)
        lack = "a file_name on each line that leads to an image; see --path-column and --images"
    else:
        found = list_yolo(tree, files, reading)
        lack = "YOLO's names and train, with label files for the images"
    if found is None:
        raise ValueError(f"{path} needs {lack}")
    return found


def _list_folder(root: Path, reading: Reading, cache: Cache) -> Listing | None:
    tree = FolderTree(root)
    survey = tree.survey()
    packed = any(name.endswith(".parquet") or archive_suffix(name) for name in survey)
    if packed and (files := _files_if_no_images(root)):
        shards = [name for name in files if name.endswith(".parquet")]
        if listing := list_parquet(root, shards, root, reading):
            return listing
        if any(map(archive_suffix, files)):
            return _list_archives(Archives(root, files, cache), reading, cache)
    return _list_annotated(tree, reading, cache, survey)


def _files_if_no_images(root: Path) -> list[str]:
    """A folder of images is read as that, even if the archive that they came in lies there too."""
    files, loose = [], 0
    for name in files_under(root, {}):
        top, nested, _ = name.partition("/")
        if is_image(name):
            loose += not nested
            if loose > _ILLUSTRATIONS or (nested and not says_extra(top)):
                return []
        elif name[-1] != "/" and (nested or archive_suffix(name) or not (root / MARK).exists()):
            files.append(name)  # an output's own tables say nothing about its export
    return sorted(files)


def _tree_at(place: Path, cache: Cache) -> Tree:
    if not place.is_dir():
        if not archive_suffix(place.name):
            raise ValueError(f"{place} is not a folder of images, or a zip or tar archive of them")
        return Archives(place, [], cache)
    tree = FolderTree(place)
    if any(map(archive_suffix, tree.survey())) and (files := _files_if_no_images(place)):
        return Archives(place, files, cache)
    return tree


def _list_annotated(
    tree: Tree, reading: Reading, cache: Cache, survey: list[str]
) -> Listing | None:
    """A survey may miss files, so it only decides whether to look at them all."""
    yolo = has_label_files(tree, survey)
    if reading.layout or not (yolo or coco_files(tree, survey) or metadata_among(survey)):
        return None
    paths = tree.paths()
    coco, metadata = coco_files(tree, paths), metadata_among(paths)
    images = _tree_at(reading.images, cache) if reading.images else tree
    try:
        listing = (
            (list_coco(tree, coco, images, reading) if coco else None)
            or (list_yolo(tree, paths, reading) if yolo else None)
            or (list_metadata(tree, metadata, images, reading) if metadata else None)
        )
    except ValueError as error:
        raise ValueError(f"{error}. To read the folders and not that, pass --layout") from None
    if listing and images is tree and (others := unlisted_images(paths, listing.entries)):
        count = counted(len(others), "image")
        listing.notes.append(f"Left out: {count} with no entry in those files: {some(others, 3)}.")
    return listing


def _list_archives(tree: Archives, reading: Reading, cache: Cache) -> Listing:
    paths = tree.paths()
    listing = _list_annotated(tree, reading, cache, paths)
    if listing is None:
        reading.refuse(("images",), "an archive of images")
    if listing is None and not reading.layout:
        listing = list_shards(tree, reading)
    if listing is None:
        listing = list_paths(tree.root, paths, reading, tree.read)
        store = tree.store(listing.store.names)
        listing = replace(listing, form="archive", store=store, unindexed=0)
    if listing.store.root != tree.root:
        return listing
    listing = replace(listing, notes=[*listing.notes, *tree.notes], packed=tree.archives[0])
    return listing if set(tree.kinds) <= {"zip", ""} else _in_reading_order(listing, tree)


def _in_reading_order(listing: Listing, tree: Archives) -> Listing:
    """A pass over the rows then unpacks a compressed tar file once."""
    entries, origin = listing.entries, listing.origin
    rows = sorted(range(len(entries)), key=lambda row: tree.position(entries[row].name))
    return replace(
        listing,
        store=tree.store([entries[row].name for row in rows]),
        entries=[entries[row] for row in rows],
        columns={heading: [own[row] for row in rows] for heading, own in listing.columns.items()},
        origin=origin and origin._replace(members=[origin.members[row] for row in rows]),
    )
