"""CVAT: the labels that a task is made with, and its export as "CVAT for images 1.1"."""

import json
import zipfile
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from coreness.curation.rounds.answers import SKIP, Answer

LABELS = "cvat_labels.json"

_MEMBER = "annotations.xml"
_LIMIT = 1 << 28
_ADVICE = 'export the task from CVAT in the format "CVAT for images 1.1"'


def labels_json(classes: Iterable[str]) -> str:
    """For the Raw tab of a new task's labels."""
    labels = [{"name": name, "type": "tag", "attributes": []} for name in (*classes, SKIP)]
    return json.dumps(labels, indent=1) + "\n"


def read_export(path: Path) -> list[Answer]:
    """One answer for each tag, from the zip file or from the annotations.xml in it.

    CVAT lists an image with no tag whether or not anyone has seen it, so that is no skip.
    """
    try:
        root = ElementTree.fromstring(_xml(path))
    except (ElementTree.ParseError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a whole CVAT export ({error})") from None
    images = root.findall("image")
    if root.tag != "annotations" or not images:
        raise ValueError(f"{path} lists no images; {_ADVICE}")
    answers = []
    for image in images:
        name, tags = image.get("name", ""), image.findall("tag")
        if len(image) and not tags:
            raise ValueError(f"{path}: {name} has shapes and no tag; give each image a tag in CVAT")
        # A tag that a model made, and that nobody has touched, is a prediction.
        labels = [tag.get("label", "") for tag in tags if tag.get("source") != "auto"]
        answers += [Answer.about(name, label) for label in labels or [""]]
    return answers


def _xml(path: Path) -> bytes:
    if path.suffix.lower() != ".zip":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        if _MEMBER not in archive.namelist():
            raise ValueError(f"{path} holds no {_MEMBER}; {_ADVICE}")
        if archive.getinfo(_MEMBER).file_size > _LIMIT:
            raise ValueError(f"the {_MEMBER} in {path} is larger than {_LIMIT >> 20} MiB")
        return archive.read(_MEMBER)
