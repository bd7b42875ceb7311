"""Keeping the latest rows out of the fit, to validate on."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import repeat

import polars as pl

from wscore.errors import Invalid, listing
from wscore.tabular.dask_map import map_table
from wscore.tabular.dates import date_formats, has_ambiguous_dates
from wscore.tabular.table import Table
from wscore.training.options import Holdout


@dataclass(frozen=True)
class Split:
    """A row with a gap in `column` is on neither side."""

    column: str
    start: datetime | float

    def before(self, cells: pl.Series) -> pl.Series:
        return (cells < self.start).fill_null(False)

    def after(self, cells: pl.Series) -> pl.Series:
        return (cells >= self.start).fill_null(False)


def split_of(table: Table, holdout: Holdout) -> Split:
    column = table.column(holdout.column, "holdout.column")
    name = listing([column.name])
    if column.type == "text":
        message = f"`holdout` needs dates or numbers, and {name} was read as text."
        raise Invalid.at("holdout.column", f"{message} Write each date as in 2024-01-31.")
    if has_ambiguous_dates(table.notes, column.name):
        raise Invalid.at(
            "holdout.column",
            f"The dates in {name} can be read with the day or the month first, which would hold "
            "out different rows. Set `read.day_first`, or write each date as in 2024-01-31.",
            code="ambiguous_date",
        )
    if isinstance(holdout.start, str) != (column.type == "date"):
        message = f"{name} holds {column.type}s, so `holdout.from` must be a {column.type}."
        raise Invalid.at("holdout.from", message)
    start = holdout.start
    return Split(column.name, _date(start) if isinstance(start, str) else start)


def require_both_sides(table: Table, split: Split, target: str) -> None:
    if split.column == target:
        raise Invalid.at("holdout.column", "`holdout.column` is the target. Name a date instead.")
    counts = map_table(repeat(partial(_sides, split, target)), table, [split.column, target])
    before, after = map(sum, zip(*counts, strict=True))
    if not (before and after):
        raise Invalid.at(
            "holdout.from",
            f"`holdout.from` leaves {before} labelled rows to train on and {after} to validate on. "
            f"Choose a value within the range of {listing([split.column])}.",
        )


def _sides(split: Split, target: str, frame: pl.DataFrame) -> tuple[int, int]:
    """The labelled rows before the split, and after it."""
    cells = frame[split.column].filter(frame[target].is_not_null())
    return int(split.before(cells).sum()), int(split.after(cells).sum())


def _date(text: str) -> datetime:
    cells = pl.Series([text.strip()])
    dates = date_formats(cells, None)
    found = dates.parse(cells).item()
    if not isinstance(found, datetime) or dates.ambiguous:
        fault = "can be read with the day or the month first" if found else "is no date"
        raise Invalid.at(
            "holdout.from",
            f"`holdout.from` is {listing([text])}, which {fault}. Write it as in 2024-01-31.",
            code="ambiguous_date" if found else None,
        )
    return found
