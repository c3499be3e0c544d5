"""A baseline must do the same job as the code that is timed against it."""

import pytest
from bench_selectors import METHODS, agreement, plain_picks
from timing import one_class, with_history


@pytest.mark.parametrize("method", METHODS)
def test_each_selector_has_a_plain_route_that_picks_the_same(method):
    features, logits = one_class(200, 16)
    history = with_history(logits)
    assert len(set(plain_picks(method, features, history))) == 20
    share = agreement(method, features, history)
    assert share is None or share >= 0.9  # rounding may settle a near tie the other way
