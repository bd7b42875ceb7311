"""Deciding from a sample what each column holds and how it is written."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from wscore.errors import listing
from wscore.tabular.dates import Dates, date_formats, looks_like_dates
from wscore.tabular.numbers import IDENTIFIER, Numbers, Survey, survey
from wscore.tabular.options import ColumnType, Decimal, ReadOptions

_GAPS = (
    "NA",
    "N/A",
    "#N/A",
    "#N/D",
    "n.a.",
    "<NA>",
    "NaN",
    "NaT",
    "NULL",
    "#NULL!",
    "\\N",
    "?",
    ".",
)
_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]"
_UNTIDY = rf"^\s|\s$|{_INVISIBLE}"


@dataclass(frozen=True)
class Text:
    kind: ClassVar[ColumnType] = "text"
    # Why a column that holds numbers is text all the same.
    reason: str | None = None


Spelling = Numbers | Dates | Text


def gap_texts(options: ReadOptions) -> set[str]:
    listed = options.missing
    gaps = (
        _GAPS
        if listed is None
        else [*listed, *map(str.capitalize, listed), *map(str.title, listed)]
    )
    return {"", *(case for gap in gaps for case in (gap, gap.lower(), gap.upper()))}


def cleaned(cells: pl.Series, gaps: set[str]) -> pl.Series:
    """Text without stray spaces, and null for a gap."""
    text = cells.cast(pl.String)
    if cells.dtype == pl.String:
        # Text is usually clean already. For a long column of labels its distinct values show that.
        repeats = len(text) > 5_000 and text.head(200).n_unique() < 50
        probe = text.unique() if repeats else text
        if (
            len(probe) <= 5_000
            and gaps.isdisjoint(probe.to_list())
            and not probe.str.contains(_UNTIDY).any()
        ):
            return text
    text = text.str.replace_all(_INVISIBLE, "").str.strip_chars()
    if cells.dtype.is_float():
        text = text.str.strip_suffix(".0")
    return text.set(text.is_in(list(gaps)).fill_null(False), None)


def infer(
    samples: dict[str, pl.Series],
    kinds: dict[str, ColumnType],
    options: ReadOptions,
    separator: str | None,
) -> dict[str, Spelling]:
    """A spelling for each sample of cleaned text without gaps. `kinds` are the types imposed."""
    # Spreadsheets turn to semicolons where the comma is the decimal mark.
    usual: Decimal = "," if separator == ";" else "."
    spellings: dict[str, Spelling] = {}
    surveys: dict[str, Survey] = {}
    for name, text in samples.items():
        kind = kinds.get(name)
        if kind == "date" or (kind is None and looks_like_dates(text)):
            spellings[name] = date_formats(text, options.day_first)
        elif kind == "text":
            spellings[name] = Text()
        else:
            found = survey(text, point_may_group=usual == ",")
            if not kind and (as_text := _as_text(text, found.strays)):
                spellings[name] = as_text
            else:
                surveys[name] = found
    in_file: Counter[Decimal] = sum((found.votes for found in surveys.values()), Counter())
    for name, found in surveys.items():
        # A column that gives no sign of its own follows the rest of the file.
        votes = found.votes or in_file
        decimal = options.decimal or max(votes, key=votes.__getitem__, default=usual)
        spellings[name] = Numbers(decimal, bool(options.decimal or votes), found.unit)
    return spellings


def _as_text(text: pl.Series, strays: pl.Series) -> Text | None:
    """None for a column of numbers, even one with typos: those are reported, cell by cell."""
    numbers = len(text) - len(strays)
    codes = text.filter(text.str.contains(IDENTIFIER))
    if len(codes) and numbers >= len(strays) and not text.str.contains("[.,]").any():
        # A lone 0123 among amounts is a typo.
        common = len(codes) > max(1, len(text) // 100)
        if common or text.str.len_bytes().n_unique() == 1 or text.n_unique() == len(text):
            return Text(f"values such as {listing([codes[0]])} are codes")
    if strays.is_empty():
        return None
    counts = Counter(strays)
    distinct_numbers = text.n_unique() - len(counts)
    if len(counts) <= 3 and distinct_numbers > 20:
        return None
    if numbers < len(strays):
        return Text()
    if are_bands(counts, distinct_numbers) or (len(counts) > 3 and 10 * len(strays) > len(text)):
        return Text(f"it mixes numbers with values such as {listing([strays[0]])}")
    return None


def are_bands(strays: Counter[str], distinct_numbers: int) -> bool:
    """Whether texts among numbers are levels of a category, as 3+ is beside 0, 1 and 2."""
    repeated = any(rows >= 3 and any(map(str.isdigit, stray)) for stray, rows in strays.items())
    return repeated and distinct_numbers <= 20
