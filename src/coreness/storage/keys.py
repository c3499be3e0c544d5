"""Short keys for settings, for arrays and for the contents of files."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(settings: object) -> str:
    """A short key that depends on the values in `settings`, not on the order of its fields."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


def unless_default(settings: Any, *names: str) -> dict[str, Any]:
    """Those of a dataclass's fields that are set. A field listed here changes no stored key."""
    values = {name: getattr(settings, name) for name in names}
    return {name: value for name, value in values.items() if value != getattr(type(settings), name)}


def array_digest(values: Any) -> str:
    """Of a NumPy array's bytes, in row order."""
    return hashlib.sha256(values.tobytes()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
