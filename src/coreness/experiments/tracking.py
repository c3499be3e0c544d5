"""Mirrors runs and reports to Weights & Biases. The records on disk stay the truth."""

import json
import logging
import os
import secrets
from collections.abc import Callable, Iterator
from configparser import ConfigParser
from configparser import Error as ConfigError
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coreness.experiments.record import Record
from coreness.experiments.records import cell_key
from coreness.experiments.settings import Config, cell_name
from coreness.foundation.torch_lock import TORCH_LOCK
from coreness.storage.files import write_text
from coreness.storage.keys import digest

log = logging.getLogger(__name__)

_RECEIPT_FORMAT = 1
_FAILED = "W&B failed, so this job goes on without it: %s"
_NAMING_ONE_RUN = ("WANDB_RUN_ID", "WANDB_RESUME", "WANDB_RESUME_FROM", "WANDB_FORK_FROM")
_OFFLINE_SETTINGS: dict[str, Any] = {
    "mode": "offline",
    "silent": True,
    "x_disable_stats": True,  # the system monitor asks cloud metadata addresses
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


def _wandb_mode() -> str:
    """The mode that the user gave W&B itself, in the environment or with `wandb offline`.

    W&B is not asked for it, because setting it up starts a service that may use the network.
    """
    if os.environ.get("WANDB_DISABLED", "").lower() in ("1", "true", "yes", "on"):
        return "disabled"
    if mode := os.environ.get("WANDB_MODE"):
        return mode
    folders = [os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb"]
    for root in (".", os.environ.get("WANDB_DIR") or "."):
        folders += [f"{root}/wandb", f"{root}/.wandb"]
    files = ConfigParser(interpolation=None)
    # Unlike Path.expanduser, this does not raise where there is no home folder.
    files.read(os.path.expanduser(f"{folder}/settings") for folder in folders)  # noqa: PTH111
    return files.get("default", "mode", fallback="online")


def destination(config: Config) -> dict[str, str | None] | None:
    """Where runs go, if anywhere. Of `tracking` and W&B's own mode, the one that does less wins."""
    tracking = config.tracking
    if tracking.mode == "none" or (mode := _wandb_mode()) == "disabled":
        return None
    online = tracking.mode == "online" and mode in ("online", "run", "shared")
    return {
        "mode": "online" if online else "offline",
        "entity": tracking.entity or os.environ.get("WANDB_ENTITY"),
        "project": tracking.project,
    }


def _receipt(config: Config, record: Record) -> Path:
    """The file that says that this record has reached the job's destination."""
    key = digest([destination(config), record.name, record.created])
    return config.roots.results / "wandb" / "logged" / f"{key}.json"


def is_logged(config: Config, record: Record) -> bool:
    return _receipt(config, record).exists()


def replay(config: Config, record: Record, path: Path) -> bool:
    """Make the W&B run that a recorded job would have made. Returns whether that worked."""
    rounds = record.selection.details.get("rounds", ()) if "labelling" in record.settings else ()
    task = "label" if rounds else "train" if record.settings["model"] else "select"
    name = f"{cell_name(record.settings)} seed {record.settings['seed']}"
    with tracked(config, name, record.settings, task) as tracker:
        for epoch in record.history or ({"epoch": n, **own} for n, own in enumerate(rounds, 1)):
            tracker.epoch(epoch)
        tracker.record(record, path)
    return tracker.delivered


def log_unless_logged(config: Config, record: Record, path: Path) -> None:
    """For a job that finds its record."""
    try:
        if destination(config) and not is_logged(config, record):
            replay(config, record, path)
    except (OSError, ConfigError) as error:
        log.warning(_FAILED, error)


class Tracker:
    """Does nothing if tracking is off, or once W&B has failed, which must never cost a run."""

    def __init__(self, config: Config, name: str, settings: dict[str, Any], task: str) -> None:
        self._config, self._working = config, True
        self._run: Any = None
        self._sent: Record | None = None
        self.delivered = False
        """Whether a record was sent, and its run was closed without an error."""
        self._attempt(lambda: self._start(config, name, settings, task))

    def _attempt(self, action: Callable[[], object]) -> None:
        if self._working:
            try:
                with TORCH_LOCK:
                    action()
            except Exception as error:
                self._working = False
                log.warning(_FAILED, error)

    def _start(self, config: Config, name: str, settings: dict[str, Any], task: str) -> None:
        if (where := destination(config)) is None:
            self._working = False
            return
        offline = where["mode"] == "offline"
        folder = config.roots.results / "wandb"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")  # run folders hold host names and paths
        # Offline artifacts wait in the data folder until they are synced: keep it with the runs.
        os.environ.setdefault("WANDB_DATA_DIR", str(folder.resolve() / "data"))
        os.environ.setdefault("WANDB_CACHE_DIR", str(config.roots.cache.resolve() / "wandb"))
        if offline:
            os.environ["WANDB_ERROR_REPORTING"] = "false"
        for variable in _NAMING_ONE_RUN:  # all the jobs of a sweep would write to that run
            os.environ.pop(variable, None)
        import wandb

        self._wandb = wandb
        self._run = wandb.init(
            project=config.tracking.project,
            entity=config.tracking.entity,
            group=config.group,
            job_type=task,
            id=secrets.token_hex(6),
            name=name,
            config=settings,
            dir=config.roots.results,
            reinit="create_new",  # runs may be open side by side
            # Nothing is switched on here, since that would override what the user switched off.
            settings=wandb.Settings(console="off", **(_OFFLINE_SETTINGS if offline else {})),
        )

    def epoch(self, epoch: dict[str, Any]) -> None:
        self._attempt(lambda: self._run.log(epoch, step=epoch["epoch"]))

    def record(self, record: Record, path: Path) -> None:
        def send() -> None:
            accuracy, classes = record.accuracy, record.data.classes
            scores = accuracy.per_class if accuracy else [None] * len(classes)
            rows = list(zip(classes, record.selection.per_class, scores, strict=True))
            table = self._wandb.Table(columns=["class", "kept", "accuracy"], data=rows)
            self._run.log({"classes": table})
            self._run.summary.update(
                {
                    "cell": cell_key(record.settings),
                    "cell_name": cell_name(record.settings),
                    "status": record.status,
                    "protocol": record.protocol,
                    "revisions": record.revisions,
                    "kept": record.selection.kept,
                    "accuracy": accuracy and accuracy.last,
                    "best_accuracy": accuracy and accuracy.best,
                    "seconds": record.to_json()["seconds"],
                }
            )
            artifact = self._wandb.Artifact(f"{path.parent.name}-{path.stem}", type="subset")
            artifact.add_file(str(path), "record.json")
            artifact.add_file(str(path.with_suffix(".npz")), "subset.npz")
            self._run.log_artifact(artifact)
            self._sent = record

        self._attempt(send)

    def files(self, paths: list[Path]) -> None:
        """Send the CSV tables and the PNG figures among `paths`."""

        def send() -> None:
            import pandas as pd

            for path in paths:
                if path.suffix == ".csv":
                    table = self._wandb.Table(dataframe=pd.read_csv(path))
                    self._run.log({f"tables/{path.stem}": table})
                elif path.suffix == ".png":
                    self._run.log({f"figures/{path.stem}": self._wandb.Image(str(path))})

        self._attempt(send)

    def finish(self, failed: bool) -> None:
        def close() -> None:
            self._run.finish(exit_code=int(failed))
            if self._sent:
                receipt = {"format": _RECEIPT_FORMAT, "record": self._sent.name}
                write_text(_receipt(self._config, self._sent), json.dumps(receipt))
                self.delivered = True

        self._working = self._run is not None
        self._attempt(close)


@contextmanager
def tracked(
    config: Config, name: str, settings: dict[str, Any], task: str | None = None
) -> Iterator[Tracker]:
    """One W&B run for the length of the block."""
    tracker, failed = Tracker(config, name, settings, task or config.task), True
    try:
        yield tracker
        failed = False
    finally:
        tracker.finish(failed)
