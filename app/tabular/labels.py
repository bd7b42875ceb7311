"""How names, class labels and category levels are spelled and matched."""

import re
import unicodedata
from collections.abc import Iterable

_WHOLE_DECIMAL = re.compile(r"-?\d+\.0+")


def label_of(value: str | bool | int | float) -> str:
    """The text of a label: 1, 1.0 and "1.0" are all "1", and stray spaces go."""
    if isinstance(value, str):
        text = " ".join(value.split())
        return text.partition(".")[0] if _WHOLE_DECIMAL.fullmatch(text) else text
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return repr(value)


def match_key(value: str | bool | int | float) -> str:
    """Two names or labels are the same when their keys are: letter case does not count."""
    return unicodedata.normalize("NFKC", label_of(value)).casefold()


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Each name gains underscores until it differs from `taken` and from those before it."""
    unique, seen = [], {name.casefold() for name in taken}
    for name in names:
        while name.casefold() in seen:
            name += "_"
        seen.add(name.casefold())
        unique.append(name)
    return unique
