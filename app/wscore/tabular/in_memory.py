"""Data held in Python as a file, so that it takes the same path as an upload."""

import json
import os
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol, TypeGuard

import numpy as np
import polars as pl
import pyarrow as pa

from wscore.errors import Invalid
from wscore.tabular.rows import Rows
from wscore.tabular.table import Table

_PLAIN = frozenset({float, int, str, bool, type(None), list, dict})


class Frame(Protocol):
    """A pandas, polars or Arrow frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data = str | os.PathLike[str] | Frame | Rows | Table


def is_rows(data: Data) -> TypeGuard[Rows]:
    return isinstance(data, Sequence) and not isinstance(data, str)


def plain_rows(rows: Rows) -> Rows:
    """With the values that JSON has, in place of those of NumPy, pandas and database drivers."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise Invalid.at("rows", "Give the rows as a list of dictionaries.")
    return [
        {
            str(name): value if type(value) in _PLAIN and value == value else _plain(value)
            for name, value in row.items()
        }
        for row in rows
    ]


def plain_options(options: Any) -> Any:
    """With NumPy's numbers, and its and pandas's arrays, as Python's own, at any depth."""
    if isinstance(options, dict):
        return {name: plain_options(value) for name, value in options.items()}
    if isinstance(options, list | tuple):
        return list(map(plain_options, options))
    return options.tolist() if hasattr(options, "tolist") else options


def _plain(value: Any) -> Any:
    if isinstance(value, np.float32 | Decimal):
        value = float(str(value))
    elif isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return None if value != value else value
    if type(value) in _PLAIN:
        return value
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    """A column of Python objects becomes numbers, booleans or else text."""
    columns = []
    for cells in frame:
        if cells.dtype == pl.Object:
            values = cells.to_list()
            kinds = set(map(type, values)) - {type(None)}
            if kinds != {bool} and not kinds <= {int, float}:
                values = [None if value is None else str(value) for value in values]
            cells = pl.Series(cells.name, values, strict=False)
        columns.append(cells)
    return pl.DataFrame(columns)


def as_file(data: Data, scratch: Path) -> Path:
    """A path stays as it is; anything else is written into `scratch`."""
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser()
    path = scratch / "data"
    if is_rows(data):
        path.write_text("\n".join(json.dumps(row, default=str) for row in plain_rows(data)))
        return path
    if isinstance(data, Table):
        data = pl.concat(data.chunks([column.name for column in data.columns]))
    kinds = "Give a path, a list of dictionaries, or a pandas, polars or Arrow frame"
    if not hasattr(data, "__arrow_c_stream__") or getattr(data, "ndim", 2) != 2:
        raise Invalid(f"{kinds}, not a {type(data).__name__}.")
    try:
        table = pa.table(_with_one_type_each(data))
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise Invalid(f"{kinds} with one type in each column: {error.args[-1]}.") from error
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table.unify_dictionaries())
    return path


def _with_one_type_each(frame: Any) -> Any:
    """A pandas column may mix 1, 2 and "3+", or hold intervals as categories. Those become text."""
    if not hasattr(frame, "iloc"):
        return frame
    frame = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            continue
        cells = frame.iloc[:, at]
        if hasattr(cells, "sparse"):
            frame.isetitem(at, cells.sparse.to_dense())
        elif not _suits_arrow(cells):
            frame.isetitem(at, cells.astype("string"))
    levels = list(map(frame.index.get_level_values, range(frame.index.nlevels)))
    if not all(map(_suits_arrow, levels)):
        frame = frame.set_index([level.astype("string") for level in levels])
    return frame


def _suits_arrow(cells: Any) -> bool:
    try:
        kind = pa.array(cells, from_pandas=True).type
    except (pa.ArrowException, OverflowError):
        return False
    return not (pa.types.is_dictionary(kind) and isinstance(kind.value_type, pa.ExtensionType))
