"""From a chunk of a table to the raw matrix."""

from collections.abc import Sequence
from itertools import count
from math import isfinite
from typing import Any

import numpy as np
import polars as pl

from wscore.errors import CellFault, Fault, Invalid, listing
from wscore.model.cells import CellReader
from wscore.model.features import Feature
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import bins_of
from wscore.tabular.labels import match_key
from wscore.tabular.source import fits_in_a_cell


def feature_columns(names: Sequence[str], features: Sequence[Feature]) -> dict[str, str]:
    """For each used feature's name, the column that holds it, in any letter case.

    A dropped number is included where the data has it, since credit limits still apply to it.
    """
    by_key = {match_key(name): name for name in names}
    used = [feature.name for feature in features if feature.used]
    if absent := [name for name in used if match_key(name) not in by_key]:
        raise Invalid(
            f"The data has no column for {listing(absent)}. Its columns are {listing(names)}.",
            code="missing_column",
            errors=[
                CellFault(f"Add the column {listing([name])}.", name, None, "absent")
                for name in absent
            ],
        )
    wanted = (f.name for f in features if f.is_read)
    return {name: by_key[match_key(name)] for name in wanted if match_key(name) in by_key}


def raw_matrix(
    frame: pl.DataFrame, features: Sequence[Feature], first_row: int = 1, *, strict: bool = False
) -> tuple[Floats, list[Fault]]:
    """The (rows, features) raw matrix, in Fortran order, and its bad cells by row.

    A bad cell is NaN. Rows count from `first_row`, and `strict` is as for `CellReader`.
    """
    columns = feature_columns(frame.columns, features)
    raw = np.empty((frame.height, len(features)), order="F")
    faults: list[Fault] = []
    for values, feature in zip(raw.T, features, strict=True):
        if feature.name in columns:
            # Renamed, because polars takes a name such as ^a$ for a pattern.
            cells = frame.get_column(columns[feature.name]).alias("cell")
            faults += _read(cells, CellReader(feature, strict=strict), values, first_row)
        else:
            values[:] = np.nan
    faults.sort(key=lambda fault: fault.row or 0)
    return raw, faults


def plain_cells(cells: pl.Series, feature: Feature) -> list[Any]:
    """A column as JSON would bring it, to be read by `Inputs` as `raw_matrix` would read it."""
    if feature.type == "category" or cells.dtype != pl.String:
        return cells.to_list()
    numbers = _numbers(cells).tolist()
    return [n if isfinite(n) else cell for n, cell in zip(numbers, cells, strict=True)]


def _read(cells: pl.Series, reader: CellReader, values: Floats, first_row: int) -> list[Fault]:
    if cells.dtype == pl.Object:
        faults: list[Fault] = []
        values[:] = reader.read_all(cells.to_list(), count(first_row), faults)
        return faults
    values[:] = _numbers(cells) if reader.feature.type == "number" else _codes(cells, reader)
    faults = reader.finish(
        values, lambda: cells.is_null().to_numpy(), lambda at: cells.gather(at).to_list(), first_row
    )
    return faults if reader.is_checked else []


def _numbers(cells: pl.Series) -> Floats:
    """A frame's text came from a file, where a number has no other way to be written."""
    if cells.dtype == pl.Float64:
        return cells.to_numpy()
    if cells.dtype.is_numeric() or cells.dtype == pl.String:
        return cells.cast(pl.Float64, strict=False).to_numpy()
    return np.full(len(cells), np.nan)


def _codes(cells: pl.Series, reader: CellReader) -> Floats:
    """Each cell's position in the feature's levels. Only distinct values pass through Python."""
    if not fits_in_a_cell(cells.dtype):
        return np.full(len(cells), np.nan)
    # Here polars would take several times as long, and wait for threads that are reading chunks.
    if cells.dtype == pl.Float64 and not np.isnan(numbers := cells.to_numpy()).any():
        seen = np.unique(numbers)
        return np.array([*map(reader.read_or_nan, seen.tolist())]).take(bins_of(numbers, seen[1:]))
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
        places = cells.cast(pl.Enum(list(reader.codes)), strict=False).to_physical()
        if places.null_count() == cells.null_count():
            return (
                pl.Series(list(reader.codes.values()), dtype=pl.Float64).gather(places).to_numpy()
            )
    distinct = cells.unique().drop_nulls()
    codes = pl.Series(list(map(reader.read_or_nan, distinct)), dtype=pl.Float64)
    return cells.replace_strict(distinct, codes, default=None, return_dtype=pl.Float64).to_numpy()
