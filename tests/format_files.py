"""Tiny sets in many formats, and the steps of a run that read and export them."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

from PIL import Image

from coreness.curation.output import Output
from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import Cache

HUGGING_FACE = Path(__file__).parent / "sources/formats/hugging_face"


def png(shade):
    Image.new("L", (4, 4), shade).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def write(place, files):
    """A folder or an archive. A whole number stands for an image of that shade."""
    place = Path(place).absolute()
    place.parent.mkdir(parents=True, exist_ok=True)
    contents = {}
    for name, held in files.items():
        held = json.dumps(held) if isinstance(held, dict) else held
        held = png(held) if isinstance(held, int) else held
        contents[name] = held.encode() if isinstance(held, str) else held
    if place.suffix == ".zip":
        with zipfile.ZipFile(place, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
    elif ".tar" in place.name:
        with tarfile.open(place, f"w:{place.name.partition('.tar')[2][1:]}") as archive:
            for name, content in contents.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    else:
        for name, content in contents.items():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (place / name).write_bytes(content)
    return place


def read(source, **options):
    return open_source(source, Reading(**options), 4, Cache(Path("cache").absolute()))


def shades(samples):
    return [
        samples.images.picture(row, 4).getpixel((0, 0))[0] for row in range(len(samples.labels))
    ]


def seen(samples):
    """By each image's shade: its split, and then its labels."""
    pairs = zip(shades(samples), samples.listing.entries, strict=True)
    found = {shade: (entry.split, *sorted(entry.labels)) for shade, entry in pairs}
    assert len(found) == len(samples.labels)
    return found


def export(samples, drop=(), labels=None, out="out", how="copy", mirror=False, force=False):
    """`drop` and `labels` name images by their shades. It returns the sentences for the user."""
    rows = {shade: row for row, shade in enumerate(shades(samples))}
    output = Output(Path(out).absolute(), how, force, ["selection.csv"], mirror)
    output.check()
    output.check_against(samples, [samples.root])
    kept = [row for shade, row in rows.items() if shade not in drop]
    new = {rows[shade]: label for shade, label in (labels or {}).items()}
    return " ".join(output.write({"selection.csv": "path,label\n"}, samples, kept, new))
