"""How many copies and poor images the audit finds: planted ones, and those that ciFAIR lists."""

import argparse
import csv
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from planted_copies import CHANGES, FAULTS, HARDER_CHANGES, video_frame
from timing import Results, load

from coreness.audit.copies import find_copies
from coreness.audit.quality import poor_images
from coreness.curation.intake import Intake
from coreness.datasets import DATASETS
from coreness.foundation.arrays import Array
from coreness.signals.neighbour_graph import cosine_neighbours
from coreness.sources.image_files import ImageFiles
from coreness.storage.cache import Cache


@dataclass(frozen=True)
class Verdict:
    """What one method makes of the set."""

    same: Callable[[Array, Array], Array]
    """Whether it reports the pairs."""
    has_copy: Array
    """Which of the source's own images it pairs with another of them."""


def source_files(source: str, first: int | None, folder: Path) -> list[Path]:
    """The training images, then the held-out ones. A benchmark set is first saved as files."""
    if source not in DATASETS:
        samples = Intake.of(source).samples()
        return [Path(str(samples.root), samples.name(row)) for row in samples.rows[:first]]
    data = load(DATASETS[source]())
    arrays = [*np.asarray(data.train.images), *np.asarray(data.test.images)][:first]
    files = [folder / f"{row}.png" for row in range(len(arrays))]
    for pixels, file in zip(arrays, files, strict=True):
        Image.fromarray(pixels.squeeze()).save(file, compress_level=1)
    return files


def planted(
    files: list[Path], each: int, clips: list[int], seed: int
) -> Iterator[tuple[str, int, Image.Image]]:
    """Each new image, after its kind and its original's row. No original is used twice."""
    rng = np.random.default_rng(seed)
    rows = iter(rng.permutation(len(files)).tolist())
    kinds = [*(CHANGES | HARDER_CHANGES).items()] * each + [*FAULTS.items()] * (each // 10)
    for (kind, change), row in zip(kinds, rows, strict=False):
        yield kind, row, change(Image.open(files[row]).convert("RGB"))
    for length, row in zip(clips, rows, strict=False):
        original = Image.open(files[row]).convert("RGB")
        for _ in range(length):
            yield f"one of {length:,} video frames", row, video_frame(original, rng)


def opened(files: list[Path], table: Path) -> Intake:
    table.write_text("".join(f"{file}\tall\n" for file in files))
    return Intake.of(table)


def of_groups(groups: Array, own: int) -> Verdict:
    return Verdict(lambda a, b: groups[a] == groups[b], np.bincount(groups[:own])[groups[:own]] > 1)


def cosine_threshold(features: Array, own: int, count: int) -> Verdict:
    """The simplest baseline, with the threshold at which it reports `count` images."""
    nearest = cosine_neighbours(features[:own], 1)["distances"][:, 0]
    limit = np.sort(nearest)[count]
    rows = features - features[:own].mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return Verdict(lambda a, b: np.linalg.norm(rows[a] - rows[b], axis=1) < limit, nearest < limit)


def imagededup_phash(files: list[Path], own: int) -> Verdict:
    """Its hashes at its default distance of 10 bits. Its own search takes hours on CIFAR."""
    from imagededup.methods import PHash

    hasher = PHash(verbose=False)
    hashes = np.array([int(hasher.encode_image(file), 16) for file in files], np.uint64)
    near = [np.count_nonzero(np.bitwise_count(hashes[:own] ^ one) <= 10) for one in hashes[:own]]
    return Verdict(lambda a, b: np.bitwise_count(hashes[a] ^ hashes[b]) <= 10, np.array(near) > 1)


def cleanvision(files: list[Path], own: int) -> Verdict:
    from cleanvision import Imagelab

    lab = Imagelab(filepaths=[*map(str, files)], verbose=False)
    lab.find_issues({"exact_duplicates": {}, "near_duplicates": {}}, n_jobs=1, verbose=False)
    row_of, groups = {str(file): row for row, file in enumerate(files)}, np.arange(len(files))
    for kind in ("exact_duplicates", "near_duplicates"):
        for members in lab.info[kind]["sets"]:
            ids = groups[[row_of[member] for member in members]]
            groups[np.isin(groups, ids)] = ids[0]
    return of_groups(groups, own)


def cifair_pairs(path: Path) -> dict[str, Array]:
    """The settings were chosen while looking at the pairs whose test index is even."""
    with path.open() as file:
        rows = list(csv.DictReader(file))
    pairs = np.array([(50_000 + int(row["test_index"]), int(row["train_index"])) for row in rows])
    near, odd = np.array([row["kind"] == "near_duplicate" for row in rows]), pairs[:, 0] % 2 == 1
    return {
        "ciFAIR, the half used in tuning": pairs[near & ~odd],
        "ciFAIR, the other half": pairs[near & odd],
        "ciFAIR's merely similar pairs": pairs[~near],
    }


def sampled_pairs(groups: Array, listed: Array, count: int, seed: int) -> list[list[int]]:
    """Random images that have a copy, each beside a random copy, unless the pair is `listed`."""
    rng, pairs = np.random.default_rng(seed), list[list[int]]()
    seen = {frozenset(pair) for pair in listed.tolist()}
    for row in rng.permutation(np.flatnonzero(np.bincount(groups)[groups] > 1)).tolist():
        other = int(rng.choice(np.setdiff1d(np.flatnonzero(groups == groups[row]), row)))
        if frozenset((row, other)) not in seen and len(pairs) < count:
            seen.add(frozenset((row, other)))
            pairs.append([row, other])
    return pairs


def contact_sheet(files: list[Path], pairs: list[list[int]], side: int = 80) -> Image.Image:
    width, height, columns = 2 * side + 10, side + 14, 10
    sheet = Image.new("RGB", (columns * width, -(-max(len(pairs), 1) // columns) * height), "white")
    for number, pair in enumerate(pairs):
        left, top = number % columns * width, number // columns * height
        ImageDraw.Draw(sheet).text((left, top), str(number), "black")
        for place, row in enumerate(pair):
            sheet.paste(
                Image.open(files[row]).resize((side, side)), (left + place * side, top + 12)
            )
    return sheet


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a folder or table of images, or a name such as cifar10")
    parser.add_argument("name", help="for the record")
    parser.add_argument("--features", type=Path, help="the default model's for the source, as .npy")
    parser.add_argument("--first", type=int, help="use only so many of the source's images")
    parser.add_argument("--each", type=int, default=200, help="how many copies of each kind")
    parser.add_argument("--clips", type=int, nargs="*", default=[6, 50, 500], help="their lengths")
    parser.add_argument("--cifair", type=Path, help="a CSV file of test_index, train_index, kind")
    parser.add_argument("--peers", action="store_true", help="needs imagededup and cleanvision")
    parser.add_argument("--sheet", type=Path, help="an image to draw 120 reported pairs in")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def measure(given: argparse.Namespace, folder: Path) -> None:
    files = source_files(given.source, given.first, folder)
    own, pairs = len(files), dict[str, Any]()
    for kind, original, picture in planted(files[:own], given.each, given.clips, given.seed):
        pairs.setdefault(kind, []).append((original, len(files)))
        files.append(folder / f"{len(files)}.png")
        picture.save(files[-1], compress_level=1)
    pairs = {kind: np.array(rows) for kind, rows in pairs.items()}
    faults = {kind: pairs.pop(kind)[:, 1].tolist() for kind in FAULTS if kind in pairs}
    listed = cifair_pairs(given.cifair) if given.cifair else {}

    whole = opened(files, folder / "all.tsv")
    new = opened(files[own:], folder / "new.tsv") if given.features else whole
    features, network = new.features(new.samples())
    if given.features:
        features = np.concatenate([np.load(given.features)[:own], features], dtype=np.float32)
    samples, graph = whole.samples(), cosine_neighbours(features)
    images, marks, cache = samples.images, samples.marks, Cache(folder / "empty cache")
    assert isinstance(images, ImageFiles) and marks is not None and len(marks) == len(features)

    start = time.process_time()
    causes = poor_images(images, marks, cache)
    groups = find_copies(features, graph, images, marks, cache)["groups"]
    each = 1000 * (time.process_time() - start) / len(files)
    results = Results(f"audit_{given.name}")
    results.add(images=own, added=len(files) - own, seed=given.seed, network=network, cpu_ms=each)
    for kind, rows in faults.items():
        results.add(poor=kind, of=len(rows), found=sum(causes.get(row) == kind for row in rows))
    results.add(poor_in_source=dict(Counter(why for row, why in causes.items() if row < own)))

    ours = of_groups(groups, own)
    verdicts = {
        "coreness": ours,
        "features alone": of_groups(find_copies(features, graph, None, None, cache)["groups"], own),
        "cosine threshold": cosine_threshold(features, own, int(ours.has_copy.sum())),
    }
    if given.peers:
        verdicts[f"imagededup {version('imagededup')}"] = imagededup_phash(files, own)
        verdicts[f"cleanvision {version('cleanvision')}"] = cleanvision(files, own)
    for kind, rows in (pairs | listed).items():
        found = {name: int(verdict.same(*rows.T).sum()) for name, verdict in verdicts.items()}
        results.add(copies=kind, of=len(rows), found=found)
    results.add(reported_in_source={name: int(v.has_copy.sum()) for name, v in verdicts.items()})
    if given.sheet:
        known = np.concatenate([np.empty((0, 2), int), *listed.values()])
        drawn = sampled_pairs(groups[:own], known, 120, given.seed)
        contact_sheet(files, drawn).save(given.sheet)
        results.add(pairs_on_sheet=" ".join(f"{a}-{b}" for a, b in drawn))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        measure(arguments(), Path(place))
