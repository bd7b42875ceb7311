"""From a chunk of a table to the raw matrix."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.model.features import Feature, complaint
from wscore.stats.arrays import Floats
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
            errors=[Fault(f"Add the column {listing([name])}.", name) for name in absent],
        )
    wanted = (f.name for f in features if f.used or (f.type == "number" and f.low is not None))
    return {name: by_key[match_key(name)] for name in wanted if match_key(name) in by_key}


def raw_matrix(
    frame: pl.DataFrame, features: Sequence[Feature], first_row: int = 1
) -> tuple[Floats, list[Fault]]:
    """The (rows, features) raw matrix, in Fortran order, and its bad cells by row.

    A bad cell is NaN, and no fault in an unused feature. Rows count from `first_row`.
    """
    columns = feature_columns(frame.columns, features)
    raw = np.empty((frame.height, len(features)), order="F")
    faults: list[Fault] = []
    for values, feature in zip(raw.T, features, strict=True):
        if feature.name not in columns:
            values[:] = np.nan
            continue
        # Renamed, because polars takes a name such as ^a$ for a pattern.
        cells = frame.get_column(columns[feature.name]).alias("cell")
        values[:] = _numbers(cells) if feature.type == "number" else _codes(cells, feature)
        # NaN fails both comparisons, so a clean column costs two quick passes.
        if not values.min(initial=0) >= -MAX_MAGNITUDE or values.max(initial=0) > MAX_MAGNITUDE:
            bad = ~(np.abs(values) <= MAX_MAGNITUDE)
            values[bad] = np.nan
            if not feature.used:
                continue
            if feature.nullable:
                bad &= cells.is_not_null().to_numpy()
            rows = np.flatnonzero(bad)
            bad_cells = cells.gather(rows).to_list()
            faults += [
                Fault(complaint(feature, cell), feature.name, first_row + row)
                for row, cell in zip(rows.tolist(), bad_cells, strict=True)
            ]
    faults.sort(key=lambda fault: fault.row or 0)
    return raw, faults


def _numbers(cells: pl.Series) -> Floats:
    if cells.dtype == pl.Float64:
        return cells.to_numpy()
    if cells.dtype.is_numeric() or cells.dtype == pl.String:
        return cells.cast(pl.Float64, strict=False).to_numpy()
    return np.full(len(cells), np.nan)


def _codes(cells: pl.Series, feature: Feature) -> Floats:
    """Each cell's position in the feature's levels. Only distinct values pass through Python."""
    if not fits_in_a_cell(cells.dtype):
        return np.full(len(cells), np.nan)
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
    position = {match_key(level): float(code) for code, level in enumerate(feature.levels or [])}
    distinct = cells.unique().drop_nulls()
    codes = pl.Series([position.get(match_key(value)) for value in distinct], dtype=pl.Float64)
    return cells.replace_strict(distinct, codes, default=None, return_dtype=pl.Float64).to_numpy()
