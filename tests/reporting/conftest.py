"""The fixtures `chromium`, and `browser`, which runs a test in Chromium and in Firefox."""

from contextlib import ExitStack
from functools import cache

import pytest
from browsers import PROGRAMS, is_installed, started
from made_review import made_review

from coreness.sources.listing import Reading
from coreness.sources.opening import open_source
from coreness.storage.cache import default_cache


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


@pytest.fixture
def made(photos, rng):
    """Gives a `Review` of the photos, with as many made-up findings of each kind as are named."""

    def review(**counts):
        samples = open_source(photos, Reading(), 8, default_cache())
        features = rng.normal(size=(len(samples.rows), 4)).astype("float32")
        return made_review(samples, features, default_cache(), **counts)

    return review
