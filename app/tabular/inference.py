"""Deciding from a sample what each column holds and how it is written."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from app.errors import listing
from app.tabular.dates import Dates, date_formats, looks_like_dates
from app.tabular.numbers import (
    AMBIGUOUS,
    IDENTIFIER,
    Numbers,
    commonest_unit,
    decimal_evidence,
    split_unit,
)
from app.tabular.options import ColumnType, Decimal, ReadOptions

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


@dataclass(frozen=True)
class Text:
    kind: ClassVar[ColumnType] = "text"
    # Why a column that holds numbers is text all the same.
    reason: str | None = None


Spelling = Numbers | Dates | Text


def gap_texts(options: ReadOptions) -> set[str]:
    gaps = _GAPS if options.missing is None else options.missing
    return {"", *(case for gap in gaps for case in (gap, gap.lower(), gap.upper()))}


def cleaned(cells: pl.Series, gaps: set[str]) -> pl.Series:
    """Text without stray spaces, and null for a gap."""
    text = cells.cast(pl.String).str.replace_all(_INVISIBLE, "").str.strip_chars()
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
    plain = {name for name, text in samples.items() if _all_plain(text)}
    evidence = {
        name: decimal_evidence(text, point_may_group=usual == ",")
        if name not in plain or usual == ","
        else _plain_evidence(text)
        for name, text in samples.items()
        if kinds.get(name, "number") == "number"
    }
    in_file: Counter[Decimal] = sum(evidence.values(), Counter())
    spellings: dict[str, Spelling] = {}
    for name, text in samples.items():
        kind = kinds.get(name)
        if kind == "text":
            spellings[name] = Text()
        elif kind == "date" or (kind is None and looks_like_dates(text)):
            spellings[name] = date_formats(text, options.day_first)
        else:
            own = evidence.get(name, Counter())
            # A typo or two cannot turn a column of 1,234 into decimals.
            if 20 * own.total() < text.str.contains(AMBIGUOUS).sum():
                own = Counter()
            votes = own or in_file
            decimal = options.decimal or max(votes, key=votes.__getitem__, default=usual)
            unit = None if name in plain else commonest_unit(text)
            divisor = 100 if unit == "%" and options.percent == "fraction" else 1
            numbers = Numbers(decimal, bool(options.decimal or votes), unit, divisor)
            spellings[name] = numbers if kind else _as_text(text, name in plain) or numbers
    return spellings


def _all_plain(text: pl.Series) -> bool:
    return text.cast(pl.Float64, strict=False).null_count() == 0


def _plain_evidence(text: pl.Series) -> Counter[Decimal]:
    sure = text.str.contains(".", literal=True) & ~text.str.contains(AMBIGUOUS)
    return +Counter[Decimal]({".": int(sure.sum())})


def _as_text(text: pl.Series, plain: bool) -> Text | None:
    """None for a column of numbers, even one with typos: those are reported, cell by cell."""
    strays = text.clear()
    if not plain:
        bare = split_unit(text)[0]
        point, comma = (Numbers(mark, certain=True).parse(bare) for mark in (".", ","))
        strays = text.filter(point.is_null() & comma.is_null())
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
    # 0, 1, 2 and 3+ are levels of a category.
    banded = all(rows >= 3 and any(map(str.isdigit, stray)) for stray, rows in counts.items())
    if (banded and distinct_numbers <= 20) or (len(counts) > 3 and 10 * len(strays) > len(text)):
        return Text(f"it mixes numbers with values such as {listing([strays[0]])}")
    return None
