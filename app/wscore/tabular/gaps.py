"""Codes that mean a gap in one column."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from wscore.tabular.labels import label_of, match_key, numbers_among
from wscore.tabular.summary import summarised
from wscore.tabular.table import ChangedChunks, Table


def with_gaps(table: Table, codes: Mapping[str, Sequence[str | int | float]]) -> Table:
    """The table with each named column's codes read as gaps. Names are the table's own."""
    labels = {name: list(map(label_of, listed)) for name, listed in codes.items() if listed}
    if not labels:
        return table
    columns = [
        column.model_copy(update={"gaps": sorted({*column.gaps, *labels.get(column.name, [])})})
        for column in table.columns
    ]
    return summarised(table, columns, ChangedChunks(table.chunks, partial(_without_codes, labels)))


def _without_codes(labels: dict[str, list[str]], chunk: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_blanked(cells, labels.get(cells.name, [])) for cells in chunk])


def _blanked(cells: pl.Series, codes: list[str]) -> pl.Series:
    if not codes or cells.dtype not in (pl.Float64, pl.String):
        return cells
    # Renamed, because polars takes a name such as ^a$ for a pattern.
    name, cells = cells.name, cells.alias("cell")
    found: Sequence[str | float] = numbers_among(codes)
    if cells.dtype == pl.String:
        keys = set(map(match_key, codes))
        found = [cell for cell in cells.unique().drop_nulls() if match_key(cell) in keys]
    return (cells.set(cells.is_in(found).fill_null(False), None) if found else cells).alias(name)
