"""The fixtures `chromium`, and `browser`, which runs a test in Chromium and in Firefox."""

from contextlib import ExitStack
from functools import cache

import pytest
from browsers import PROGRAMS, is_installed, started


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    """Starts each browser once, when a test first asks for it."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(started(name, tmp_path_factory.mktemp(name))))


def _lent(name, running):
    if not is_installed(name):
        pytest.skip(f"needs {' and '.join(PROGRAMS[name])}")
    browser = running(name)
    browser.errors.clear()
    browser.resize(1200, 800)
    yield browser
    browser.value("location.protocol === 'file:' && window.localStorage?.clear()")
    assert not browser.errors


@pytest.fixture
def chromium(running):
    yield from _lent("chromium", running)


@pytest.fixture(params=PROGRAMS)
def browser(request, running):
    yield from _lent(request.param, running)
