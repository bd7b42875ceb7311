"""A table from JSON rows, where each value already has a type."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from app.errors import Invalid, listing
from app.limits import MAX_MAGNITUDE
from app.tabular.labels import label_of, match_key
from app.tabular.options import ColumnType
from app.tabular.summary import Tally
from app.tabular.table import Table


def table_from_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    """An absent field is a gap. Fields match in any letter case."""
    fields = _fields(rows)
    if not fields:
        raise Invalid.at("rows", "`rows` holds no values. Send at least one row.", code="no_rows")
    frame = pl.DataFrame([_series(name, values) for name, values in fields.items()])
    columns = []
    for cells in frame:
        kind: ColumnType = "number" if cells.dtype == pl.Float64 else "text"
        tally = Tally(cells.name, kind)
        tally.add(cells)
        columns.append(tally.column())
    digest = hashlib.sha256(frame.write_csv().encode()).hexdigest()
    return Table(columns, frame.height, lambda names: iter([frame[list(names)]]), digest)


def _fields(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {}
    first_spelling: dict[str, str] = {}
    for field in dict.fromkeys(field for row in rows for field in row):
        name = first_spelling.setdefault(match_key(field), " ".join(field.split()))
        fields[name] = [row.get(field) for row in rows]
    return fields


def _series(name: str, values: list[Any]) -> pl.Series:
    kinds = Counter(map(type, values))
    numbers = kinds[int] + kinds[float]
    is_number = numbers >= kinds[str] + kinds[bool]
    for row, value in enumerate(values, 1):
        fits = abs(value) <= MAX_MAGNITUDE if type(value) in (int, float) else not is_number
        if value is not None and not fits:
            message = f"Row {row}: {listing([name])} is {listing([value])}. Give a finite number."
            raise Invalid.at(name, message, row=row)
    if is_number:
        return pl.Series(name, values, pl.Float64, strict=False)
    labels = [None if value is None else label_of(value) or None for value in values]
    return pl.Series(name, labels, pl.String)
