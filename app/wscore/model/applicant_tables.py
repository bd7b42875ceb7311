"""JSON rows or a stored table, as a model reads them."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from wscore.errors import Invalid, listing
from wscore.model.features import Feature
from wscore.model.frame_inputs import feature_columns
from wscore.model.percentages import check_units, in_model_units
from wscore.tabular.labels import match_key
from wscore.tabular.options import Percent
from wscore.tabular.rows import Rows, table_from_rows
from wscore.tabular.table import ChangedChunks, Column, Table


def applicant_table(features: Sequence[Feature], data: Rows | Table) -> Table:
    """A table for `raw_matrix`, which checks the cells as scoring does."""
    if not isinstance(data, Table):
        return table_from_rows(data, as_sent=[feature.name for feature in features])
    chunks = ChangedChunks(data.chunks, conformer(features, data))
    return dataclasses.replace(data, chunks=chunks, packed=None, blob_id=None)


def conformer(features: Sequence[Feature], table: Table) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Gives a chunk of the table the model's units and levels. It can be sent to a worker."""
    names = feature_columns([column.name for column in table.columns], features)
    pairs = {names[f.name]: (f, table.column(f.name, f.name)) for f in features if f.name in names}
    # Only where the model or the data, but not both, had a % sign.
    unsure = [
        name for name, (f, c) in pairs.items() if f.used and bool(f.percent) != bool(c.percent)
    ]
    for cells in next(table.chunks(unsure)) if unsure else ():
        feature, column = pairs[cells.name]
        check_units(cells.alias("cell"), column.percent, feature)
    ways = {
        name: (f, column.percent, _level_read_as_gap(f, column))
        for name, (f, column) in pairs.items()
    }
    return partial(_conformed, ways)


def _conformed(
    ways: dict[str, tuple[Feature, Percent | None, str | None]], chunk: pl.DataFrame
) -> pl.DataFrame:
    def column(cells: pl.Series) -> pl.Series:
        if cells.name not in ways:
            return cells
        feature, percent, level = ways[cells.name]
        if level:
            return cells.cast(pl.String).fill_null(level)
        return in_model_units(cells, percent, feature)

    return pl.DataFrame(list(map(column, chunk)))


def _level_read_as_gap(feature: Feature, column: Column) -> str | None:
    """A dataset takes NA for a gap, though the model may know it as a level."""
    levels = set(map(match_key, feature.levels or []))
    lost = [gap for gap in column.gaps if match_key(gap) in levels]
    if not (lost and column.missing and feature.used):
        return None
    if len(set(map(match_key, column.gaps))) > 1:
        raise Invalid.at(
            column.name,
            f"The data was read with {listing(lost)} as a gap in {listing([column.name])}, but the "
            "model knows that as a level. Upload it again with `read.missing` leaving it out.",
        )
    return lost[0]
