"""How many planted duplicates and wrong labels coreness-select finds in a folder of classes."""

import argparse
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from timing import Results

import coreness
from coreness.sources.folders import list_folder
from coreness.sources.listing import Entry, Reading

_WRONG_SHARE = 0.05
_CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "saved as JPEG at quality 75": lambda image: image,
    "resized to 75%": lambda image: ImageOps.scale(image, 0.75),
    "cropped by 5% a side": lambda image: ImageOps.crop(image, round(0.05 * min(image.size))),
    "20% brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "mirrored": ImageOps.mirror,
}


def plant(
    root: Path, entries: list[Entry], place: Path, copies: int, seed: int
) -> tuple[Path, dict[int, tuple[int, str]], set[int]]:
    """A table of the images; each copy's row with its original's and its kind; and wrong rows."""
    rng = np.random.default_rng(seed)
    rows = [[str(root / entry.name), entry.labels[0]] for entry in entries]
    classes, order = (
        sorted({entry.labels[0] for entry in entries}),
        rng.permutation(len(rows)).tolist(),
    )
    wrong = {order.pop() for _ in range(round(_WRONG_SHARE * len(rows)))}
    for row in sorted(wrong):
        rows[row][1] = rng.choice([name for name in classes if name != rows[row][1]])
    planted = {}
    for kind in ["the same file", *_CHANGES] * copies:
        original = order.pop()
        source = Path(rows[original][0])
        path = place / f"{len(rows)}{'.jpg' if 'JPEG' in kind else '.png'}"
        if kind in _CHANGES:
            _CHANGES[kind](Image.open(source).convert("RGB")).save(path)
        else:
            shutil.copyfile(source, path)
        planted[len(rows)] = original, kind
        rows.append([str(path), rows[original][1]])
    table = place / "planted.tsv"
    table.write_text("".join(f"{path}\t{label}\n" for path, label in rows))
    return table, planted, wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", help="for the record")
    parser.add_argument("--copies", type=int, default=30, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    entries = [e for e in list_folder(given.folder, Reading()).entries if e.split == "train"]
    with tempfile.TemporaryDirectory() as place:
        table, planted, wrong = plant(
            given.folder.absolute(), entries, Path(place), given.copies, given.seed
        )
        saved = coreness.select_images(table, "10%")

    results = Results(f"audit_{given.name}")
    results.add(images=len(entries), seed=given.seed, network=saved.settings["network"])
    groups = [{sample["row"] for sample in f["samples"]} for f in saved.findings["duplicate"]]
    found = Counter(
        kind for row, (first, kind) in planted.items() if any({row, first} <= g for g in groups)
    )
    for kind in ["the same file", *_CHANGES]:
        results.add(duplicate=kind, planted=given.copies, found=found[kind])
    results.add(other_groups=sum(not group & planted.keys() for group in groups))
    doubted = {finding["samples"][0]["row"] for finding in saved.findings["label"]}
    results.add(
        wrong_labels=len(wrong),
        found=len(doubted & wrong),
        others_doubted=len(doubted - wrong),
        kept=len(saved.indices),
        wrong_and_kept=len(wrong & set(saved.indices.tolist())),
    )


if __name__ == "__main__":
    main()
