"""Fetching a published model: quietly if the user asked for that, and failing in one line."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from coreness.foundation.progress import is_quiet


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Around code that may download the model of that name."""
    from huggingface_hub import utils  # its first import sets the level of its log

    with ExitStack() as undo:
        if is_quiet():
            undo.enter_context(warnings.catch_warnings(action="ignore"))
            for library in map(logging.getLogger, ("huggingface_hub", "timm")):
                undo.callback(library.setLevel, library.level)
                library.setLevel(logging.CRITICAL)
            if not utils.are_progress_bars_disabled():
                utils.disable_progress_bars()
                undo.callback(utils.enable_progress_bars)
        try:
            yield
        except Exception as error:  # each HTTP library has errors of its own
            cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            raise ValueError(
                f"could not download the model {name}: {cause}. Run the command again, or name "
                "a file or folder of its weights with --model"
            ) from None


def published_weights(name: str) -> Path:
    """The file of one of timm's own models. The network is not used if the file is here."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    place = f"timm/{name}", "model.safetensors"
    if isinstance(found := try_to_load_from_cache(*place), str):
        return Path(found)
    with fetching(name):
        return Path(hf_hub_download(*place))
