"""Images in a folder for each class, as torchvision's ImageFolder reads them."""

from pathlib import PurePath

from coreness.curation.exports.contents import Export, Order, SourceImage
from coreness.curation.exports.names import ExportNames

OTHER_CLASSES = "other-classes"
_PLACEHOLDER = ".no-images"


def class_folders(order: Order) -> Export:
    """ImageFolder numbers the folders that it finds, so each split has every training class."""
    splits = {order.split(row) for row in order.rows}
    # An image with several labels lies in each class, unless the export is to be read as a source.
    labels = {
        row: [str(label) for label in ([order.label(row)] if order.mirror else order.labels(row))]
        for row in order.rows
        if order.label(row) is not None
    }
    trained = {label for row in labels if order.split(row) == "train" for label in labels[row]}
    others = {label for own in labels.values() for label in own} - trained
    names = ExportNames(sorted(trained), sorted(others), order.reserved, order.place)
    in_splits = order.mirror and splits != {"train"}
    export, filled = Export(warnings=names.warnings(), in_splits=in_splits), set()
    held_out = export.files if order.mirror else export.held_out
    for row in order.rows:
        split, source = order.split(row), PurePath(order.listing.entries[row].name)
        top = split if split != "train" or in_splits else ""
        for label in labels.get(row, [None]):
            apart = not order.mirror and split != "train" and label not in trained
            below = _below(order.samples.labels[row], source) if order.mirror else ()
            name = names.of(f"{OTHER_CLASSES}/{top}" if apart else top, label, below, source)
            (export.files if split == "train" else held_out)[name] = SourceImage(row)
            export.names.setdefault(row, name)
            filled.add((split, label))
    for split in sorted(splits - {"train"}):
        for label in sorted(trained):
            if (split, label) not in filled:
                held_out[f"{split}/{names.folders[label]}/{_PLACEHOLDER}"] = b""
    return export


def _below(label: str | None, source: PurePath) -> tuple[str, ...]:
    """The folders between an image's class and its file, which may name a patient or a video."""
    folders = source.parts[:-1]
    return folders[folders.index(label) + 1 :] if label in folders else ()
