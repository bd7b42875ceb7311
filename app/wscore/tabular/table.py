"""A typed table: a summary of each column, and rows that can be read again in chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from wscore.errors import Invalid, listing
from wscore.schema import Schema
from wscore.tabular.labels import match_key
from wscore.tabular.options import ColumnType, Layout, Percent

if TYPE_CHECKING:
    import polars as pl

# Yields the named columns in row order: Float64, String or Datetime, with null for a gap.
Chunks = Callable[[Sequence[str]], Iterator["pl.DataFrame"]]


class Column(Schema):
    name: str
    type: ColumnType
    missing: int
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    levels: dict[str, int] | None = None
    """Rows for each distinct label, in its commonest spelling; null where there are too many."""
    gaps: list[str] = Field(default_factory=list)
    """The texts and codes that were read as a gap, with "" for an empty cell."""
    percent: Percent | None = None
    """Whether 12.5% was read as 12.5 (`points`) or 0.125 (`fraction`); null if there was no %."""
    identifier: str | None = None
    """Why the column names rows and does not describe them. It is no feature unless asked for."""
    is_weight: bool = False
    """Whether the file saves it as the weight of each row, which training then uses."""


@dataclass(frozen=True)
class ChangedChunks:
    """Each chunk of `source` after `change`, which may leave it empty, and may go to a worker."""

    source: Chunks
    change: Callable[["pl.DataFrame"], "pl.DataFrame"]
    # The columns that `change` reads, whichever are wanted.
    needs: Sequence[str] = ()

    def needed_for(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*names, *self.needs]))

    def __call__(self, names: Sequence[str]) -> Iterator["pl.DataFrame"]:
        return (self.change(chunk)[list(names)] for chunk in self.source(self.needed_for(names)))


@dataclass(frozen=True, repr=False)
class Table:
    columns: list[Column]
    row_count: int
    chunks: Chunks
    sha256: str
    notes: list[str] = field(default_factory=list)
    # How the file was read; None for JSON rows.
    layout: Layout | None = None
    # Packed rows are stored by copying their bytes. Rows that are in a blob need no copy.
    packed: Iterable[bytes] | None = None
    blob_id: str | None = None
    # A workbook's sheets; `layout` names the one that was read.
    sheets: list[str] | None = None
    # The address of a Dask cluster for the passes over its rows.
    scheduler: str | None = None

    def __repr__(self) -> str:
        names = listing(column.name for column in self.columns)
        return f"<wscore.Table: {self.row_count:,} rows of {names}>"

    @cached_property
    def _by_key(self) -> dict[str, Column]:
        return {match_key(column.name): column for column in self.columns}

    def column(self, name: str, option: str) -> Column:
        """The column that the request's `option` names, in any letter case."""
        if found := self._by_key.get(match_key(name)):
            return found
        raise Invalid.at(
            option,
            f"`{option}` names {listing([name])}, which is not a column. "
            f"Choose from {listing(column.name for column in self.columns)}.",
            code="unknown_column",
        )
