"""The summary of a column, gathered chunk by chunk."""

import dataclasses
import math
from collections import Counter
from functools import partial
from itertools import repeat
from typing import cast

import polars as pl

from wscore.limits import MAX_LEVELS, MAX_NAME_LENGTH
from wscore.tabular.dask_map import reduce_table
from wscore.tabular.labels import label_of, match_key
from wscore.tabular.options import ColumnType
from wscore.tabular.table import ChangedChunks, Column, Table

# Spellings are counted before they are merged, so there may be more of them than levels.
_MAX_SPELLINGS = 4 * MAX_LEVELS
_HOW_READ = {"gaps", "percent", "identifier", "is_weight"}


class ColumnSummarizer:
    """Counts what `Column` reports, in memory that does not grow with the rows."""

    def __init__(self, name: str, kind: ColumnType) -> None:
        self._name, self._kind = name, kind
        self._most_spellings = MAX_LEVELS if kind == "number" else _MAX_SPELLINGS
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
            # A measurement shows itself in its first rows, which spares counting the rest.
            few = values.head(2 * self._most_spellings).n_unique() <= self._most_spellings
            self._count(dict(values.value_counts().iter_rows()) if few else None)

    def merge(self, other: "ColumnSummarizer") -> None:
        self.rows += other.rows
        self._missing += other._missing
        self._low, self._high = min(self._low, other._low), max(self._high, other._high)
        self._sums += other._sums
        self._count(other._spellings)

    def _count(self, more: dict[str | float, int] | None) -> None:
        """None stands for too many."""
        if self._spellings is not None and more is not None:
            self._spellings.update(more)
            if len(self._spellings) <= self._most_spellings:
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
        # Sorted, so that neither the order of levels nor a tie of spellings depends on row order.
        values = sorted(self._spellings)
        if self._kind == "number":
            return {label_of(value): self._spellings[value] for value in values}
        merged: dict[str, Counter[str]] = {}
        for value in values:
            spellings = merged.setdefault(match_key(value), Counter())
            spellings[label_of(value)] += self._spellings[value]
        if len(merged) > MAX_LEVELS or any(len(key) > MAX_NAME_LENGTH for key in merged):
            return None
        levels = {max(group, key=group.__getitem__): group.total() for group in merged.values()}
        return dict(sorted(levels.items()))


def summarised(table: Table, columns: list[Column], chunks: ChangedChunks) -> Table:
    """The table with other rows, which are counted afresh. How `columns` were read is kept."""
    changed = dataclasses.replace(table, chunks=chunks, packed=None, blob_id=None)
    kinds = {column.name: column.type for column in columns}
    summarizers = reduce_table(_merged, repeat(partial(_summarizers, kinds)), changed, list(kinds))
    counted = [
        summarizer.column().model_copy(update=column.model_dump(include=_HOW_READ))
        for summarizer, column in zip(summarizers, columns, strict=True)
    ]
    return dataclasses.replace(changed, columns=counted, row_count=summarizers[0].rows)


def _summarizers(kinds: dict[str, ColumnType], chunk: pl.DataFrame) -> list[ColumnSummarizer]:
    summarizers = [ColumnSummarizer(name, kind) for name, kind in kinds.items()]
    for summarizer, cells in zip(summarizers, chunk, strict=True):
        summarizer.add(cells)
    return summarizers


def _merged(
    first: list[ColumnSummarizer], second: list[ColumnSummarizer]
) -> list[ColumnSummarizer]:
    for summarizer, other in zip(first, second, strict=True):
        summarizer.merge(other)
    return first
