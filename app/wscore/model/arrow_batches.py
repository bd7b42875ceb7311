"""Batches in Arrow IPC.

This runs in the server, so it uses pyarrow, which checks what it reads. polars trusts the lengths
in a message, and one damaged byte makes it abort the process.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wscore.errors import Fault, Invalid, listing
from wscore.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH
from wscore.model.scorer import Scorer
from wscore.stats.arrays import Floats

_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


def read(data: bytes) -> pa.Table:
    """The stream or the file format."""
    open_ipc = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        table = open_ipc(data, options=_OPTIONS).read_all()
        table.validate(full=True)
        names = table.schema.names
    except (pa.ArrowException, OSError, UnicodeError):
        raise Invalid("The body is not valid Arrow IPC.", code="invalid_arrow") from None
    if len(set(names)) < len(names):
        raise Invalid("Two columns have the same name. Rename one.", code="invalid_arrow")
    return table


def inputs(scorer: Scorer, table: pa.Table) -> tuple[Floats, list[Fault]]:
    # The usual case, floats without gaps in the model's order, needs no look at each cell.
    if table.num_rows and table.schema == _all_floats(scorer.inputs.only_numbers):
        tensors = [batch.to_tensor(null_to_nan=True) for batch in table.to_batches() if len(batch)]
        raw = np.concatenate([tensor.to_numpy() for tensor in tensors])
        if raw.min() >= -MAX_MAGNITUDE and raw.max() <= MAX_MAGNITUDE:
            return raw, []
    scorer.inputs.check_names(table.schema.names)
    return scorer.inputs.columns(columns(table))


@lru_cache(maxsize=64)
def _all_floats(names: tuple[str, ...] | None) -> pa.Schema | None:
    return names and pa.schema(dict.fromkeys(names, pa.float64()))


def columns(table: pa.Table) -> dict[str, list[Any]]:
    """Plain values, as JSON would have brought them. NaN is a gap, as pandas means it."""
    return {
        name: [cell for chunk in column.chunks for cell in _cells(name, chunk)]
        for name, column in zip(table.schema.names, table.columns, strict=True)
    }


def _cells(name: str, array: pa.Array) -> list[Any]:
    kind = array.type
    if pa.types.is_dictionary(kind):
        levels = _cells(name, array.dictionary)
        return [None if code is None else levels[code] for code in array.indices.to_pylist()]
    if kind in _TEXT:
        # Rows can share one long text, which would be copied for each. It is no level anyway.
        texts = (cell.as_py() for cell in array)
        return [text and text[: 5 * MAX_NAME_LENGTH] for text in texts]
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return [None if cell != cell or cell is None else float(cell) for cell in array.to_pylist()]
    if pa.types.is_integer(kind) or kind in (pa.bool_(), pa.null()):
        return list(array.to_pylist())
    raise Invalid.at(name[:200], f"{listing([name])} must hold numbers or text, not {kind}.")


def write(named: dict[str, NDArray[Any]]) -> bytes:
    """An IPC stream of float columns with NaN for null, and object columns of text."""
    arrays = [
        pa.array(column, pa.string() if column.dtype == object else None, from_pandas=True)
        for column in named.values()
    ]
    batch, sink = pa.record_batch(arrays, list(named)), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())
