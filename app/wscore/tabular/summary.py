"""The summary of a column, gathered chunk by chunk."""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import polars as pl

from wscore.limits import MAX_LEVELS, MAX_NAME_LENGTH
from wscore.tabular.labels import label_of, match_key
from wscore.tabular.options import ColumnType
from wscore.tabular.table import Column, Table

# Spellings are counted before they are merged, so there may be more of them than levels.
_MAX_SPELLINGS = 4 * MAX_LEVELS
_HOW_READ = {"gaps", "percent", "identifier", "is_weight"}


class ColumnSummarizer:
    """Counts what `Column` reports, in memory that does not grow with the rows."""

    def __init__(self, name: str, kind: ColumnType) -> None:
        self._name, self._kind = name, kind
        self.rows = self._missing = 0
        self._low, self._high = math.inf, -math.inf
        self._sums: list[float] = []
        self._spellings: Counter[str | float] | None = None if kind == "date" else Counter()

    def add(self, cells: pl.Series) -> None:
        self._missing += cells.null_count()
        values = cells.alias("value").drop_nulls()
        self.rows += len(cells)
        if self._kind == "number" and len(values):
            self._low = min(self._low, cast(float, values.min()))
            self._high = max(self._high, cast(float, values.max()))
            self._sums.append(float(values.sum()))
        if self._spellings is not None:
            self._count(self._spellings, values)

    def _count(self, spellings: Counter[str | float], values: pl.Series) -> None:
        most = MAX_LEVELS if self._kind == "number" else _MAX_SPELLINGS
        # A measurement shows itself in its first rows, which spares counting the rest.
        if values.head(2 * most).n_unique() <= most:
            spellings.update(dict(values.value_counts().iter_rows()))
            if len(spellings) <= most:
                return
        self._spellings = None

    def column(self) -> Column:
        measured = bool(self._sums)
        return Column(
            name=self._name,
            type=self._kind,
            missing=self._missing,
            low=self._low if measured else None,
            high=self._high if measured else None,
            mean=math.fsum(self._sums) / (self.rows - self._missing) if measured else None,
            levels=self._levels(),
        )

    def _levels(self) -> dict[str, int] | None:
        if self._spellings is None:
            return None
        merged: dict[str, Counter[str]] = {}
        # Sorted, so that neither the order of levels nor a tie of spellings depends on row order.
        for value, rows in sorted(self._spellings.items()):
            merged.setdefault(match_key(value), Counter())[label_of(value)] += rows
        if len(merged) > MAX_LEVELS or any(len(key) > MAX_NAME_LENGTH for key in merged):
            return None
        levels = {max(group, key=group.__getitem__): group.total() for group in merged.values()}
        return levels if self._kind == "number" else dict(sorted(levels.items()))


def summarised(
    table: Table, columns: list[Column], chunks: Callable[[Sequence[str]], Iterator[pl.DataFrame]]
) -> Table:
    """The table with other rows, which are counted afresh. How `columns` were read is kept."""
    summarizers = {column.name: ColumnSummarizer(column.name, column.type) for column in columns}
    rows = 0
    for chunk in chunks(list(summarizers)):
        rows += chunk.height
        for cells in chunk:
            summarizers[cells.name].add(cells)
    counted = [
        summarizers[column.name].column().model_copy(update=column.model_dump(include=_HOW_READ))
        for column in columns
    ]
    return dataclasses.replace(
        table, columns=counted, row_count=rows, chunks=chunks, packed=None, blob_id=None
    )
