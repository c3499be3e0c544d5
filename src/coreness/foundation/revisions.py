"""Revisions: which code made a result.

A component declares a revision number, which is raised when its results change. Code that differs
from the released source, as an edit or a plug-in does, also gets a digest of that source, such as
"2+5c1e09ab". Nobody has to remember to raise a number for their own work to be run again.
"""

import ast
import hashlib
import json
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
RELEASED = PACKAGE / "released_sources.json"
"""The digest of each source file that shapes results. `make pin` writes it."""

_SHAPES_RESULTS = (
    "audit",
    "datasets",
    "embedding",
    "labelling",
    "models",
    "numerics",
    "selectors",
    "signals",
    "sources",
    "structure",
    "training",
)
_LIBRARIES = {Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")}

_first_seen: dict[Path, str] = {}


def code_revision(declared: int | str, module: str) -> str:
    """`declared`, with a digest if `module` or any code that it imports is not as released."""
    file = getattr(sys.modules.get(module), "__file__", None)
    path = _module_file(PACKAGE.parent, module) if module.startswith("coreness.") else None
    path = path or (Path(file) if file else None)
    if path is None or not path.is_file():  # typed into a notebook: trust no stored result
        return _never_seen(declared)
    if _package_is_released() and _is_released(path):
        return str(declared)
    digests = {file: _source_digest(file) for file in _with_imports(path, module.partition(".")[0])}
    # After an edit to a file that is loaded already, either version may be the one that runs.
    if any(_first_seen.setdefault(file, digest) != digest for file, digest in digests.items()):
        return _never_seen(declared)
    if digests.items() <= _released().items():
        return str(declared)
    return f"{declared}+{_digest(''.join(sorted(digests.values())).encode())[:8]}"


def release_revision(module: str) -> str:
    """For cache entries that are cheap to make again: it changes with any release or edit."""
    return code_revision(_digest(RELEASED.read_bytes()), module)


def is_edited(revision: str) -> bool:
    return "+" in revision


def source_digests() -> dict[str, str]:
    """What `RELEASED` would hold if today's files were released."""
    files = (path for folder in _SHAPES_RESULTS for path in (PACKAGE / folder).rglob("*.py"))
    return {path.relative_to(PACKAGE).as_posix(): _source_digest(path) for path in sorted(files)}


def _never_seen(declared: int | str) -> str:
    return f"{declared}+{uuid.uuid4().hex[:8]}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _source_digest(path: Path) -> str:
    return _digest(path.read_bytes().replace(b"\r\n", b"\n"))  # git on Windows changes line ends


@cache
def _released() -> dict[Path, str]:
    return {PACKAGE / name: digest for name, digest in json.loads(RELEASED.read_bytes()).items()}


def _is_released(path: Path) -> bool:
    return path.is_file() and _released().get(path) == _source_digest(path)


@cache
def _package_is_released() -> bool:
    return all(map(_is_released, _released()))


def _with_imports(path: Path, own_package: str) -> set[Path]:
    """The file, and all that it imports in turn, apart from other people's installed libraries."""
    found, pending = {path}, [path]
    while pending:
        new = set(_imported_files(pending.pop(), own_package)) - found
        found |= new
        pending += new
    return found


def _imported_files(path: Path, own_package: str) -> Iterator[Path]:
    for level, name in _imports(path.read_bytes()):
        top, _, rest = name.partition(".")
        root: Path | None
        if level:
            root = path.parents[level - 1]
        elif top == "coreness":
            # A plug-in's `import coreness` reaches the package's public functions.
            whole = not rest and not path.is_relative_to(PACKAGE)
            root = PACKAGE.parent if whole or rest.partition(".")[0] in _SHAPES_RESULTS else None
        else:
            root = _root_of(top, own_package)
        if root and (file := _module_file(root, name)):
            yield file


@cache
def _imports(source: bytes) -> list[tuple[int, str]]:
    """The level and the name of whatever an import statement might load, in functions too."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # Python reports it, if the file is ever imported
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = f"{node.module}." if node.module else ""
            found += [(node.level, start + name) for name in ("", *(a.name for a in node.names))]
    return found


def _root_of(top: str, own_package: str) -> Path | None:
    """The folder that holds a top-level module of the user's own. Nothing is imported."""
    if top in sys.stdlib_module_names:
        return None
    try:
        spec = find_spec(top)
    except ValueError:  # a module that was made in memory, as `__main__` is
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None
    if place is None:
        return None
    root = Path(place).parent
    installed = root.name in ("site-packages", "dist-packages") or root in _LIBRARIES
    return None if installed and top != own_package else root


def _module_file(root: Path, name: str) -> Path | None:
    place = root.joinpath(*name.split("."))
    candidates = place / "__init__.py", place.with_name(f"{place.name}.py")
    return next((path for path in candidates if path.is_file()), None)
