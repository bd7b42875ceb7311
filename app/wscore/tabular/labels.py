"""How names, class labels and category levels are spelled and matched."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import chain, count

_WHOLE_DECIMAL = re.compile(r"-?\d+\.0+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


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


def numbers_among(labels: Iterable[str]) -> list[float]:
    return [float(label) for label in labels if _NUMBER.fullmatch(label.strip())]


def unique_names(
    names: Iterable[str],
    taken: Iterable[str] = (),
    respell: Callable[[str, int], str] = lambda name, attempt: name + "_" * attempt,
) -> list[str]:
    """Each name, respelt until it differs from `taken` and from those before it."""
    unique, seen = [], set(map(match_key, taken))
    for name in names:
        spellings = chain([name], (respell(name, attempt) for attempt in count(1)))
        unique.append(next(each for each in spellings if match_key(each) not in seen))
        seen.add(match_key(unique[-1]))
    return unique
