"""Pin today's code as the released one: the golden picks, and the digest of each source file.

A selector whose picks have changed is pinned again only after its revision has been raised.
"""

import json
import sys
from pathlib import Path

from coreness.foundation.revisions import RELEASED, source_digests
from coreness.selectors import SELECTORS

TESTS = Path(__file__).parents[1] / "tests"


def main() -> None:
    sys.path += [str(TESTS), str(TESTS / "golden")]
    import golden_picks  # type: ignore[import-not-found]

    earlier, pinned = golden_picks.read_pinned(), {}
    for name, selector in SELECTORS.items():
        if selector.needs_file:
            continue
        picks, entry = golden_picks.picks_of(name), earlier.get(name)
        if entry is None or entry["revision"] < selector.revision:
            entry = {"revision": selector.revision, "picks": picks}
        elif changed := golden_picks.changed_cases(picks, entry["picks"]):
            sys.exit(f"{name} picks differently on {changed}: raise its revision first")
        pinned[name] = entry
    golden_picks.write_pinned(pinned)
    RELEASED.write_text(json.dumps(source_digests(), indent=1) + "\n")


if __name__ == "__main__":
    main()
