"""Running without a writable home folder, as in many containers."""

import atexit
import logging
import os
import shutil
import tempfile
from pathlib import Path

log = logging.getLogger(__name__)


def replace_unwritable_cache() -> None:
    """If the default cache can't be written, use a temporary one until the process ends.

    The choice is made through environment variables, so that a sweep's workers share it.
    """
    if os.environ.get("CORENESS_CACHE") or _is_writable("~/.cache/coreness"):
        return
    folder = Path(tempfile.mkdtemp(prefix="coreness-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["CORENESS_CACHE"] = str(folder)
    for variable, name in (("CORENESS_DATA", "coreness/data"), ("HF_HOME", "huggingface")):
        # What a container's image has already downloaded can still be read where it is.
        if not os.path.isdir(os.path.expanduser(f"~/.cache/{name}")):  # noqa: PTH111, PTH112
            os.environ.setdefault(variable, str(folder / name))
    log.warning(
        "~/.cache/coreness can't be written, so nothing is kept for the next run. "
        "Set CORENESS_CACHE to a writable folder to keep features and checkpoints."
    )


def _is_writable(name: str) -> bool:
    try:
        folder = Path(name).expanduser()  # a RuntimeError says that there is no home folder
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError, RuntimeError:
        return False
    return True
