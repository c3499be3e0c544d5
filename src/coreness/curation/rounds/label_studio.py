"""Label Studio: the tasks and the labelling config that it imports, and its JSON export."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from coreness.curation.rounds.answers import FORMAT, SKIP, Answer
from coreness.storage.files import check_format

TASKS, CONFIG = "label_studio_tasks.json", "label_studio_config.xml"
MARKER = "coreness_format"
"""The field that holds the format version in each task that coreness made."""

_CHOICE, _TYPED = "label", "new_class"
_SERVED = re.compile(r"^/data/(upload/\d+/([0-9a-f]{8}-)?|local-files/\?d=)")


def config_xml() -> str:
    """The same for every round, so that one project serves them all. Tasks bring their classes."""
    view = Element("View", style="display: flex; flex-wrap: wrap; gap: 24px")
    left, right = (SubElement(view, "View", style=f"flex: {part} 280px") for part in (2, 1))
    SubElement(left, "Image", name="image", value="$image", zoom="true", maxHeight="70vh")
    SubElement(
        right,
        "TextArea",
        name=_TYPED,
        toName="image",
        placeholder="A new class",
        rows="1",
        maxSubmissions="1",
    )
    SubElement(right, "Choices", name=_CHOICE, toName="image", value="$classes", choice="single")
    indent(view)
    return tostring(view, "unicode") + "\n"


def task(copy_name: str, path: str, image: str, classes: Sequence[str]) -> dict[str, Any]:
    """`image` is a data URI, so Label Studio needs no access to files.

    It holds no prediction, which Label Studio would fill in for a person to wave through.
    """
    choices = [{"value": name} for name in (*classes, SKIP)]
    fields = {"image": image, "path": path, "name": copy_name, "classes": choices}
    return {"data": fields | {MARKER: FORMAT}}


def read_export(path: Path) -> list[Answer]:
    """From the format JSON. Only annotations count, and neither predictions nor drafts do."""
    try:
        tasks = json.loads(path.read_bytes())
        return [answer for own in tasks for answer in _answers(path, own)]
    except json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError, AttributeError:
        raise ValueError(
            f"{path} is not a whole Label Studio export; export the project in the format JSON"
        ) from None


def _answers(path: Path, task: dict[str, Any]) -> Iterator[Answer]:
    data = task["data"]
    ours = MARKER in data
    if ours:
        check_format(path, data[MARKER], FORMAT)
    name = data["name"] if ours else _file_name(data)
    labels = [label for own in task.get("annotations", ()) for label in _labels(own)]
    for label in labels or [""]:
        answer = Answer.about(name, label)
        yield answer._replace(path=data["path"]) if ours else answer


def _file_name(data: dict[str, Any]) -> str:
    """Of a task that the user made, by uploading an image or by serving it from a folder."""
    address = data["image"] if "image" in data else list(data.values())[0]  # noqa: RUF015
    return unquote(_SERVED.sub("", address))


def _labels(annotation: dict[str, Any]) -> list[str]:
    if annotation.get("was_cancelled"):
        return [SKIP]
    labels = []
    for result in annotation["result"]:
        value = result["value"]
        labels += value.get("choices", ())
        labels += [branch[-1] for branch in value.get("taxonomy", ())]
        labels += value["text"] if result["from_name"] == _TYPED else ()
    return labels
