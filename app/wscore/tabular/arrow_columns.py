"""Arrow's rarer types, and pandas's own, as the plain ones that polars takes."""

import json
import uuid
from typing import Any

import numpy as np
import pyarrow as pa

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_NUMPY_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms"}
_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


def plain_column(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = field.type
    if pa.types.is_dictionary(kind) and not _is_text(kind.value_type):
        column = pa.chunked_array([c.dictionary_decode() for c in column.chunks], kind.value_type)
        kind = kind.value_type
    # An extension is a type where its library is loaded, and a note on the field elsewhere.
    notes = field.metadata or {}
    name = notes.get(b"ARROW:extension:name", b"").decode()
    details = notes.get(b"ARROW:extension:metadata", b"{}")
    if isinstance(kind, pa.BaseExtensionType):
        name = kind.extension_name
        details = kind.__arrow_ext_serialize__() if name.startswith("pandas.") else details
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        kind = kind.storage_type
    if name == "pandas.period":
        return _period_starts(column, json.loads(details)["freq"])
    if name == "pandas.interval":
        marks = _BRACKETS[json.loads(details)["closed"]]
        return _texts(column, lambda ends: f"{marks[0]}{ends['left']}, {ends['right']}{marks[1]}")
    if name == "arrow.uuid":
        return _texts(column, lambda cell: str(uuid.UUID(bytes=cell)))
    if pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        return column.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_decimal256(kind):
        return column.cast(pa.string())
    if pa.types.is_decimal(kind) and not pa.types.is_decimal128(kind):
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_float16(kind):
        return _texts(column, lambda cell: str(np.float16(cell)))
    return column if _suits_polars(kind) else _texts(column, str)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _suits_polars(kind: pa.DataType) -> bool:
    types = pa.types
    odd = [types.is_union, types.is_interval, types.is_run_end_encoded, types.is_decimal256]
    odd += [types.is_list_view, types.is_large_list_view]
    if isinstance(kind, pa.BaseExtensionType) or any(is_odd(kind) for is_odd in odd):
        return False
    return all(_suits_polars(kind.field(at).type) for at in range(kind.num_fields))


def _texts(column: pa.ChunkedArray, spell: Any) -> pa.Array:
    cells = column.to_pylist()
    return pa.array([None if cell is None else spell(cell) for cell in cells], pa.string())


def _period_starts(column: pa.ChunkedArray, frequency: str) -> pa.Array:
    """pandas counts periods from 1970. A year, quarter or week may end at another point."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    counts = column.fill_null(0).to_numpy()
    if unit in _MONTHS_IN:
        months = counts * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11
        starts = months.astype("datetime64[M]")
    elif unit == "W":
        starts = (7 * counts + _DAYS.index(end or "SUN") - 10).astype("datetime64[D]")
    elif unit == "B":
        starts = np.busday_offset(np.datetime64("1970-01-01"), counts)
    else:
        starts = counts.astype(f"datetime64[{_NUMPY_UNITS.get(unit, unit)}]")
    return pa.array(starts.astype("datetime64[us]"), mask=column.is_null().to_numpy())
