"""Data held in Python as a file, so that it takes the same path as an upload."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import orjson
import polars as pl
import pyarrow as pa

from wscore.errors import Invalid
from wscore.tabular.table import Table


class Frame(Protocol):
    """A pandas, polars or Arrow frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Rows = Sequence[Mapping[str, Any]]
Data = str | os.PathLike[str] | Frame | Rows | Table


def as_file(data: Data, scratch: Path) -> Path:
    """A path stays as it is; anything else is written into `scratch`."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    path = scratch / "data"
    if isinstance(data, Sequence):
        options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
        path.write_bytes(b"".join(orjson.dumps(row, str, options) for row in data))
        return path
    if isinstance(data, Table):
        data = pl.concat(data.chunks([column.name for column in data.columns]))
    try:
        table = pa.table(data)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise Invalid(
            "Give a path, a list of rows, or a frame with one type in each column: "
            f"{error.args[-1]}."
        ) from error
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table.unify_dictionaries())
    return path
