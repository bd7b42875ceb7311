"""Numbers and users' names, as they are printed."""

import re
from collections.abc import Sequence
from itertools import accumulate
from unicodedata import east_asian_width

NOTHING = "–"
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


def column_blocks(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[slice]:
    """Split a matrix's columns into equal blocks that each fit across a sheet of A4."""
    widest = max(len(cell) for row in rows for cell in row)
    widest = max(widest, *(min(len(heading), 11) for heading in headings))
    blocks = -(-len(headings) // max(1, 88 // (widest + 3)))
    size = -(-len(headings) // blocks)
    return [slice(start, start + size) for start in range(0, len(headings), size)]
