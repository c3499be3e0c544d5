"""Two rounds of coreness-label through a real Label Studio, which runs on localhost meanwhile.

Usage: try_label_studio.py PROGRAM [EXPORT.json]
PROGRAM is the label-studio command of its own environment. The export of the first round is kept
as EXPORT.json, which is how tests/curation/rounds/label_studio_export.json was made.
"""

import http.client
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from coreness.commands.label_images import label_images
from coreness.curation.rounds.label_studio import CONFIG, TASKS
from coreness.datasets import FashionMini
from coreness.storage.cache import Cache

HOST, USER = "127.0.0.1", "nobody@example.com"
NOTHING_SENT = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
}
PATIENCE = 900
IMAGES, COUNT = 60, 8

Request = Callable[..., Any]


def request(port: int, token: str, method: str, path: str, body: Any = None) -> Any:
    connection = http.client.HTTPConnection(HOST, port, timeout=PATIENCE)
    headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
    connection.request(method, path, None if body is None else json.dumps(body), headers)
    with connection.getresponse() as reply:
        content = reply.read()
    if reply.status >= 300:
        raise SystemExit(f"{method} {path} gave {reply.status}: {content.decode()[:2000]}")
    return json.loads(content)


@contextmanager
def label_studio(program: str, folder: Path) -> Iterator[tuple[int, str]]:
    """The port of a server that keeps everything in `folder`, and its token and password."""
    with socket.create_server((HOST, 0)) as spare:
        port = spare.getsockname()[1]
    token, log = secrets.token_hex(20), folder / "log.txt"
    # It gets none of the user's environment, which may hold settings or keys for cloud storage.
    environment = {"PATH": os.defpath, "HOME": str(folder), "PYTHONUNBUFFERED": "1"}
    environment |= {f"LABEL_STUDIO_{name}": value for name, value in NOTHING_SENT.items()}
    command = [str(Path(program).absolute()), "start", "--no-browser", "--data-dir", str(folder)]
    command += ["--internal-host", HOST, "--port", str(port), "--enable-legacy-api-token"]
    command += ["--username", USER, "--password", token, "--user-token", token]
    with log.open("w") as file:
        server = subprocess.Popen(command, stdout=file, stderr=file, env=environment, cwd=folder)
    try:
        deadline = time.monotonic() + PATIENCE
        while f"{HOST}:{port}" not in log.read_text():
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"Label Studio did not start:\n{log.read_text()}")
            time.sleep(1)
        yield port, token
    finally:
        server.terminate()
        server.wait()


def write_source(folder: Path) -> tuple[dict[str, str], dict[str, Any]]:
    """Each image's class by its name, and the options for a small model that needs no download."""
    import timm
    import torch
    from safetensors.torch import save_file

    data = FashionMini().load(folder, Cache(folder / "cache"))
    (folder / "photos").mkdir()
    truth = {}
    for row in np.random.default_rng(0).permutation(len(data.train))[:IMAGES].tolist():
        name = f"image {row} é.png"
        Image.fromarray(np.squeeze(data.train.images[np.array([row])])).save(
            folder / "photos" / name
        )
        truth[name] = data.class_names[data.train.labels[row]]
    torch.manual_seed(0)
    save_file(timm.create_model("test_resnet").state_dict(), folder / "test_resnet.safetensors")
    return truth, {"model": folder / "test_resnet.safetensors", "size": 32}


def answer_round(call: Request, project: int, out: Path, truth: dict[str, str]) -> dict[str, str]:
    """Import the tasks, skip the first, only predict the second, and label the others."""
    tasks = json.loads((out / TASKS).read_text())
    path = f"/api/projects/{project}/import?return_task_ids=true"
    numbers, expected = call("POST", path, tasks)["task_ids"], {}
    for place, (number, task) in enumerate(zip(numbers, tasks, strict=True)):
        name, offered = task["data"]["path"], task["data"]["classes"]
        if {"value": truth[name]} in offered:
            result = {"from_name": "label", "type": "choices", "value": {"choices": [truth[name]]}}
        else:
            result = {
                "from_name": "new_class",
                "type": "textarea",
                "value": {"text": [truth[name]]},
            }
        body = {"result": [result | {"to_name": "image"}] if place else []}
        if place == 1:
            call("POST", "/api/predictions", body | {"task": number})
        else:
            call("POST", f"/api/tasks/{number}/annotations", body | {"was_cancelled": not place})
            expected[name] = truth[name] if place else ""
    return expected


def main(program: str, kept: str | None = None) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["CORENESS_CACHE"] = str(folder / "cache")
        truth, options = write_source(folder)
        classes = sorted(set(truth.values()))[:5]
        label = partial(label_images, folder / "photos", COUNT, classes=classes, **options)
        label(out=folder / "round1")
        (folder / "server").mkdir()
        with label_studio(program, folder / "server") as address:
            call = partial(request, *address)
            expected: dict[str, str] = {}
            config = (folder / "round1" / CONFIG).read_text()
            project = call("POST", "/api/projects", {"title": "photos", "label_config": config})[
                "id"
            ]
            for number in (1, 2):
                out, export = folder / f"round{number}", folder / f"export{number}.json"
                expected |= answer_round(call, project, out, truth)
                path = f"/api/projects/{project}/export?exportType=JSON&download_all_tasks=true"
                export.write_text(json.dumps(call("GET", path), indent=1) + "\n")
                if kept and number == 1:
                    Path(kept).write_text(export.read_text())
                found = label(labels=export, out=folder / f"round{number + 1}")
                read = {answer.path: answer.label for answer in found.given.answers}
                if read != expected or found.number != number + 1 or read.keys() & {*found.paths}:
                    raise SystemExit(f"Round {number} came back as {read}, and not as {expected}.")
                print(f"After round {number}, all {len(read)} answers came back from Label Studio.")


if __name__ == "__main__":
    main(*sys.argv[1:])
