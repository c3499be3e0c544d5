import pytest
from golden_picks import CASES, changed_cases, picks_of, read_pinned

from coreness.selectors import SELECTORS


@pytest.mark.parametrize("name", sorted(n for n in SELECTORS if not SELECTORS[n].needs_file))
def test_picks_change_only_with_the_revision(name):
    pinned = read_pinned()[name]
    assert pinned["revision"] == SELECTORS[name].revision, "run `make pin`"
    assert pinned["picks"].keys() == CASES.keys()
    changed = changed_cases(picks_of(name), pinned["picks"])
    assert not changed, f"{name} picks differently: raise its revision, then run `make pin`"
