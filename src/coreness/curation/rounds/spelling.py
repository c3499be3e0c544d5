"""Class names that are one class spelt in several ways, or that look like it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache


@cache
def folded(name: str) -> str:
    """Without what people and spreadsheets vary: case, spacing and leading zeros.

    A single letter keeps its case, because "a" and "A" are two classes of a set of characters.
    """
    name = unicodedata.normalize("NFKC", name).strip()
    if name.isdecimal():
        return str(int(name))
    return name if len(name) == 1 else re.sub(r"(?<=\w)[\s_-]+(?=[^\W\d])|\s", "", name.casefold())


def respellings(labels: Iterable[str], fixed: Collection[str]) -> dict[str, str]:
    """The usual spelling of each label that has another. The `fixed` ones stay as they are."""
    counts, variants = Counter(labels), defaultdict(list)
    for name in sorted({*counts, *fixed}, key=lambda n: (n not in fixed, -counts[n], n.swapcase())):
        variants[folded(name)].append(name)
    return {name: own[0] for own in variants.values() for name in own[1:] if name not in fixed}


def one_slip_apart(first: str, second: str) -> bool:
    """Whether a letter added, dropped, changed or swapped with the next makes one of the other."""
    short, long = sorted((folded(first), folded(second)), key=len)
    if len(long) < 3 or len(long) - len(short) > 1 or short == long:
        return False
    if re.findall(r"\d+", short) != re.findall(r"\d+", long):
        return False
    at = next((i for i, letter in enumerate(short) if letter != long[i]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[:at] + short[at : at + 2][::-1] + short[at + 2 :]
    return short[at + 1 :] == long[at + 1 :] or swapped == long
