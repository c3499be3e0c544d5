"""Which edits to the package change which component's code, tried on a copy of the package."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from coreness.foundation import revisions

MODULES = {
    "kcenter": "coreness.selectors.geometry",
    "el2n": "coreness.selectors.errors",
    "convnet": "coreness.models.built_in",
}


def forget():
    """As in a new process."""
    revisions._first_seen.clear()
    revisions._released.cache_clear()
    revisions._package_is_released.cache_clear()


@pytest.fixture
def package(tmp_path, monkeypatch, request):
    copy = tmp_path / "coreness"
    shutil.copytree(revisions.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__", "*.npz"))
    monkeypatch.setattr(revisions, "PACKAGE", copy)
    monkeypatch.setattr(revisions, "RELEASED", copy / "released_sources.json")
    revisions.RELEASED.write_text(json.dumps(revisions.source_digests()))
    request.addfinalizer(forget)
    return copy


def edited():
    forget()
    return {name for name, module in MODULES.items() if revisions.code_revision(1, module) != "1"}


def test_an_edit_marks_the_components_that_import_the_file_and_no_others(package):
    assert edited() == set()
    for file, expected in {
        "selectors/geometry.py": {"kcenter"},
        "numerics/farthest.py": {"kcenter"},
        "selectors/budget.py": {"kcenter", "el2n"},
        "models/networks/architectures.py": {"convnet"},
        "selectors/contract.py": set(),
        "reporting/tables.py": set(),
    }.items():
        source = (package / file).read_bytes()
        (package / file).write_bytes(source + b"x = 1\n")
        assert edited() == expected, file
        (package / file).write_bytes(source.replace(b"\n", b"\r\n"))
    assert edited() == set()


def test_a_plugin_that_calls_a_public_function_changes_with_it(package, monkeypatch):
    (plugin := package.parent / "p.py").write_text("import coreness\n")
    monkeypatch.setitem(sys.modules, "p", SimpleNamespace(__file__=str(plugin)))
    before = revisions.code_revision(1, "p")
    with (package / "structure/peeling.py").open("a") as file:
        file.write("x = 1\n")
    forget()
    assert revisions.code_revision(1, "p") != before
