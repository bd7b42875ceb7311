"""Numbers and users' names, as they are printed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from os.path import commonprefix
from unicodedata import east_asian_width

NOTHING = "–"
# In letters: the longest word that a table's heading keeps whole.
LONG_WORD = 22
# Controls, what XML forbids, and the marks that would reverse the text that follows a name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def shortened(name: str, most: int = 32) -> str:
    """At most `most` letters wide. The middle goes, since long names often differ at the end."""
    name = printable(name)
    widths = [2 if east_asian_width(letter) in "WF" else 1 for letter in name]
    if sum(widths) <= most:
        return name
    head = sum(width <= most * 2 // 3 for width in accumulate(widths))
    tail = sum(width < most // 3 for width in accumulate(reversed(widths)))
    return f"{name[:head]}…{name[len(name) - tail :]}"


def shortened_apart(names: Sequence[str], most: int = 32) -> list[str]:
    """Shortened so that different names stay different: those that would collide lose what they
    share, and keep the stretch where they part."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shortened(name, most)].append(name)
    labels = {group[0]: label for label, group in alike.items() if len(group) == 1}
    for group in (group for group in alike.values() if len(group) > 1):
        shared = commonprefix(group)  # noqa: RUF071 - these are names, not paths
        start = max(shared.rfind(" ") + 1, len(shared) - most // 6)
        head = shortened(shared, most)[: min(most // 3, start)]
        for number, name in enumerate(group, 1):
            label = head + "…" * bool(start) + shortened(name[start:], most - len(head) - 1)
            labels[name] = f"{label} ({number})" if label in labels.values() else label
    return [labels[name] for name in names]


def signed(text: str) -> str:
    """With a true minus sign, and none on a zero."""
    return text.replace("-", "−") if text.strip("-0.%") else text.lstrip("-")


def number(value: float | None, decimals: int = 3) -> str:
    """Fixed decimals, so that a column lines up. Counts stay whole."""
    if value is None:
        return NOTHING
    if abs(value) >= 1e12:
        return signed(f"{value:.3e}")
    return signed(f"{value:,.{0 if isinstance(value, int) else decimals}f}")


def measure(value: float | None, digits: int = 5) -> str:
    """Significant digits, for what is in the user's units and may be of any size."""
    if value is None or 10**digits <= abs(value) < 1e12:
        return number(value, 0)
    return signed(f"{value:,.{digits}g}")


def aligned(value: float, digits: int = 5) -> str:
    """A `measure` that keeps its trailing zeros, for a column of them."""
    if isinstance(value, int) or not 1e-4 <= abs(value) < 10 ** (digits - 1):
        return measure(value, digits)
    return signed(f"{value:#,.{digits}g}")


def percent(share: float | None) -> str:
    return NOTHING if share is None else signed(f"{share:.1%}")


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value)


def has_long_word(heading: object) -> bool:
    return _longest_word(str(heading)) > LONG_WORD


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def column_blocks(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[slice]:
    """Split a matrix's columns into equal blocks that each fit across a sheet of A4."""
    widest = max(len(cell) for row in rows for cell in row)
    widest = max(widest, *(min(_longest_word(heading), LONG_WORD) for heading in headings))
    blocks = -(-len(headings) // max(1, 88 // (widest + 3)))
    size = -(-len(headings) // blocks)
    return [slice(start, start + size) for start in range(0, len(headings), size)]
