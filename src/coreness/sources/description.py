"""What was understood of a source, in a few sentences for the user to check."""

from collections import Counter
from unicodedata import normalize

import numpy as np

from coreness.sources.image_files import ImageFiles
from coreness.sources.listing import SPLITS, counted, some
from coreness.sources.samples import Samples

_FORMS = {
    "folder": "a folder",
    "table": "a table",
    "parquet": "Parquet",
    "archive": "an archive",
    "coco": "COCO annotations",
    "yolo": "YOLO annotations",
}
_CLASSES_SHOWN = 10


def describe(samples: Samples, needs_labels: bool = True) -> list[str]:
    return [
        *_counts(samples),
        *(_classes(samples) if needs_labels or samples.labelled.any() else ()),
        *_groups(samples),
        *samples.notes,
        *_unused(samples, needs_labels),
    ]


def _counts(samples: Samples) -> list[str]:
    if listing := samples.listing:
        what = (
            f"{counted(len(samples.labels), 'image')} from {_FORMS.get(listing.form, listing.form)}"
        )
        sizes = Counter(entry.split for entry in listing.entries)
    else:
        noun = "image" if isinstance(samples.images, ImageFiles) else "embedding"
        what = counted(len(samples.labels), noun)
        sizes = Counter("held out" if held else "train" for held in samples.held_out)
    if sizes.keys() == {"train"}:
        return [f"Read {what}, with none held out."]
    splits = [f"{sizes[split]:,} {split}" for split in (*SPLITS, "held out") if sizes[split]]
    return [f"Read {what}: {', '.join(splits)}."]


def _classes(samples: Samples) -> list[str]:
    sets = samples.label_sets or [() if own is None else (own,) for own in samples.labels]
    rows = np.flatnonzero(samples.readable & ~samples.held_out).tolist()
    sizes = Counter(label for row in rows for label in sets[row])
    if not sizes:
        return ["No training sample has a label."]
    names, least, most = sorted(sizes), min(sizes.values()), max(sizes.values())
    if len(names) <= _CLASSES_SHOWN:
        listed = ", ".join(f"{name} ({sizes[name]:,})" for name in names)
        sentences = [f"{counted(len(names), 'class')} for training: {listed}."]
    else:
        each = f"{most:,}" if least == most else f"{least:,} to {most:,}"
        sentences = [f"{len(names):,} classes for training, of {each} samples each: {some(names)}."]
    spellings: dict[str, list[str]] = {}
    for name in map(str, names):
        key = normalize("NFKC", name).casefold().removesuffix(".0").rstrip(". ")
        spellings.setdefault(key, []).append(repr(name))
    if alike := [" and ".join(own) for own in spellings.values() if own[1:]]:
        sentences.append(f"These are separate classes, though spelled alike: {some(alike, 3)}.")
    if several := sum(len(own) > 1 for own in samples.label_sets or ()):
        sentences.append(f"Samples with several labels: {several:,}.")
    return sentences


def _groups(samples: Samples) -> list[str]:
    if samples.groups is None:
        return []
    sizes = Counter(samples.groups)
    alone = sizes.pop(None, 0)
    least, most = min(sizes.values()), max(sizes.values())
    each = counted(most, "sample") if least == most else f"{least:,} to {most:,} samples"
    sentences = [
        f"{counted(len(sizes), 'group')} of {each}: {some(sizes, 3)}."
        + (f" Samples in no group: {alone:,}." if alone else "")
    ]
    sides = list(zip(samples.groups, samples.held_out.tolist(), strict=True))
    training = {group for group, held in sides if not held}
    if both := sorted({group for group, held in sides if held and group and group in training}):
        sentences.append(f"Groups that are both in training and held out: {some(both)}.")
    return sentences


def _unused(samples: Samples, needs_labels: bool) -> list[str]:
    sentences = []
    if needs_labels and (unlabelled := int((~samples.labelled).sum())):
        sentences.append(
            f"Samples with no label, which are not trained on or scored: {unlabelled:,}."
        )
    if samples.unreadable:
        sentences.append(
            f"Left out: {counted(len(samples.unreadable), 'image')} that cannot be read."
        )
    usable = samples.readable & samples.labelled
    known = {samples.labels[row] for row in np.flatnonzero(usable & ~samples.held_out).tolist()}
    held = [samples.labels[row] for row in np.flatnonzero(usable & samples.held_out).tolist()]
    if known and (unknown := [label for label in held if label not in known]):
        sentences.append(
            f"Not scored: {counted(len(unknown), 'held-out sample')} of classes with no training "
            f"sample: {some(sorted(set(unknown)))}."
        )
    return sentences
