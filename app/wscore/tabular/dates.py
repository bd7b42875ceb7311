"""Dates as people write them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import polars as pl

from wscore.errors import listing
from wscore.tabular.options import ColumnType

_LOOKS_LIKE_A_DATE = (
    r"(?i)^(\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d\d|(19|20)\d\d-(0\d|1[0-2])$"
    r"|(\d\d?[- ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]?\d\d?)"
)
_UNAMBIGUOUS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y", "%Y-%m"),
    "%Y%m%d",
    *("%d-%B-%Y", "%d-%B-%y", "%d %B %Y", "%d%B%Y", "%B %d, %Y", "%B-%Y", "%B %Y", "%B-%y"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")
_TIMES = (
    *("", " %H:%M", " %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %I:%M %p", " %I:%M:%S %p"),
    *("T%H:%M", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z"),
)
# Starts the note on a column that reads as well with day and month swapped.
READ_DAY_FIRST = "01/02/2024 is read as 1 February."


@dataclass(frozen=True)
class Dates:
    """The formats that one column uses."""

    kind: ClassVar[ColumnType] = "date"
    formats: tuple[str, ...] = ()
    # Whether the column reads as well with day and month swapped.
    ambiguous: bool = False

    def parse(self, text: pl.Series) -> pl.Series:
        """Datetime, in UTC where a zone is given, with null for whatever is not such a date."""
        dates = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True)
        for pattern in self.formats:
            found = text.str.to_datetime(pattern, strict=False, time_unit="us")
            found = found.dt.replace_time_zone(None)
            # %Y would take the 24 of 1/2/24 for the year 24.
            dates = dates.fill_null(found.zip_with(found.dt.year() >= 1000, dates))
        return dates


def looks_like_dates(text: pl.Series) -> bool:
    """Whether most cells are dates. The pattern spares other columns the trial of each format."""
    if 2 * text.str.contains(_LOOKS_LIKE_A_DATE).sum() <= len(text):
        return False
    some = text.head(100)
    return 2 * date_formats(some, None).parse(some).count() > len(some)


def has_ambiguous_dates(notes: Sequence[str], name: str) -> bool:
    """Whether a table's notes say that the order of day and month in a column was a guess."""
    return any(READ_DAY_FIRST in note and listing([name]) in note for note in notes)


def date_formats(text: pl.Series, day_first: bool | None) -> Dates:
    """The formats that read the most of `text`, which has no gaps."""
    distinct = text.unique()
    by_day, missed_by_day = _cover(distinct, _DAY_FIRST)
    by_month, missed_by_month = _cover(distinct, _MONTH_FIRST)
    if day_first is not None:
        return Dates(by_day if day_first else by_month)
    if missed_by_month < missed_by_day:
        return Dates(by_month)
    return Dates(by_day, ambiguous=missed_by_month == missed_by_day and by_day != by_month)


def _cover(text: pl.Series, ordered: tuple[str, ...]) -> tuple[tuple[str, ...], int]:
    """The formats needed, and how many cells none of them reads."""
    formats = []
    for time, day in product(_TIMES, _UNAMBIGUOUS + ordered):
        if text.is_empty() or (time and not text.str.contains(":", literal=True).any()):
            break
        unread = text.filter(Dates((day + time,)).parse(text).is_null())
        if len(unread) < len(text):
            formats.append(day + time)
            text = unread
    return tuple(formats), len(text)
