"""Batches in Arrow IPC.

This runs in the server, so it uses pyarrow, which checks what it reads. polars trusts the lengths
in a message, and one damaged byte makes it abort the process.
"""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from wscore.errors import Fault, Invalid, TooLarge, listing
from wscore.limits import MAX_MAGNITUDE, MAX_NAME_LENGTH, MIB
from wscore.model.cells import CellReader
from wscore.model.scorer import Scorer
from wscore.model.texts import Texts
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.tabular.compression import check_expansion
from wscore.tabular.single_precision import as_decimals

_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)
_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_OTHER_CELLS = (*_TEXT, pa.bool_(), pa.null())
# Handling one column of one record batch takes as long as checking this many bytes.
_BYTES_FOR_AN_ARRAY = 500
# A column of the type null takes no bytes at all, and each of its cells may be a fault.
_BYTES_FOR_A_NULL = 500
_FEW_ENTRIES = 100


def read(data: bytes, *, new: bool = False) -> pa.Table:
    """The stream or the file format.

    Arrays may be compressed or share their bytes, so a small message can be long to read. A `new`
    one, unlike a recorded one, is then refused.
    """
    most_work = 20 * _unpacked_size(data) + 8 * MIB if new else math.inf
    open_ipc = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        reader = open_ipc(data, options=_OPTIONS)
        schema = reader.schema
        kinds = _checked_types(schema)
        has_views = pa.string_view() in kinds
        null_columns = schema.types.count(pa.null()) if pa.null() in kinds else 0
        batches, work = [], 0
        for batch in _batches(reader):
            batch.validate()
            work += batch.get_total_buffer_size() + _BYTES_FOR_AN_ARRAY * (len(schema) + 1)
            work += _BYTES_FOR_A_NULL * null_columns * batch.num_rows
            if has_views:
                work += sum(map(_viewed_bytes, batch.columns))
            if work > most_work:
                raise TooLarge(
                    "The Arrow message holds far more than its size. Send it as one record batch, "
                    "with text as `string` and no column of the type `null`."
                )
            batches.append(batch)
        table = pa.Table.from_batches(batches, schema)
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError):
        raise Invalid("The body is not valid Arrow IPC.", code="invalid_arrow") from None
    return table


def _unpacked_size(data: bytes) -> int:
    """A compressed buffer starts with its unpacked length, and then an LZ4 or Zstandard mark."""
    words = np.frombuffer(data, "<u8", len(data) // 8)
    starts = words[1:].astype(np.uint32)
    lengths = words[:-1][(starts == 0x184D2204) | (starts == 0xFD2FB528)]
    # A double may end in the same bits as a mark, but the one before it is no length.
    size = len(data) + sum(length for length in lengths.tolist() if length < 1 << 48)
    check_expansion(len(data), size)
    return int(size)


def _batches(reader: Any) -> Iterator[pa.RecordBatch]:
    if isinstance(reader, pa.ipc.RecordBatchFileReader):
        yield from map(reader.get_batch, range(reader.num_record_batches))
    else:
        yield from reader


def _checked_types(schema: pa.Schema) -> set[pa.DataType]:
    """The types of the cells, which are refused before any array is read."""
    if len(set(names := schema.names)) < len(names):
        raise Invalid("Two columns have the same name. Rename one.", code="invalid_arrow")
    kinds = set()
    for kind, name in dict(zip(schema.types, names, strict=True)).items():
        kinds.add(kind := kind.value_type if pa.types.is_dictionary(kind) else kind)
        if not (_is_number(kind) or pa.types.is_decimal(kind) or kind in _OTHER_CELLS):
            raise Invalid.at(
                name[:200], f"{listing([name])} must hold numbers or text, not {kind}."
            )
    return kinds


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _viewed_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary
    if array.type != pa.string_view() or not len(array):
        return 0
    # A view is 16 bytes, and starts with its text's length.
    return int(np.frombuffer(array.buffers()[1], "<u4", 4 * len(array))[::4].sum())


def _widened(table: pa.Table) -> pa.Table:
    """With doubles in place of single-precision numbers."""
    singles = [at for at, kind in enumerate(table.schema.types) if kind == pa.float32()]
    if not singles:
        return table
    arrays = table.columns
    doubles = as_decimals(np.concatenate([arrays[at].to_numpy() for at in singles]))
    for at, values in zip(singles, np.split(doubles, len(singles)), strict=True):
        arrays[at] = pa.array(values)
    return pa.Table.from_arrays(arrays, table.schema.names)


def inputs(scorer: Scorer, table: pa.Table) -> tuple[Floats, list[Fault]]:
    # The usual case, doubles without gaps in the model's order, needs no look at each column.
    if table.num_rows and table.schema == _all_doubles(scorer.inputs.only_numbers):
        tensors = [batch.to_tensor(null_to_nan=True) for batch in table.to_batches() if len(batch)]
        parts = [tensor.to_numpy() for tensor in tensors]
        raw = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if raw.min() >= -MAX_MAGNITUDE and raw.max() <= MAX_MAGNITUDE:
            return raw, []
    scorer.inputs.check_names(names := table.schema.names)
    if not scorer.inputs.is_legacy:
        table = _widened(table)
    by_name, readers = dict(zip(names, table.columns, strict=True)), scorer.inputs.readers
    raw = np.full((len(readers), table.num_rows), np.nan)
    for values, reader in zip(raw, readers, strict=True):
        if (column := by_name.get(reader.feature.name)) is not None:
            values[:] = _quickly(column, reader)
    is_clean = (np.abs(raw).max(axis=1, initial=0) <= MAX_MAGNITUDE).tolist()
    faults: list[Fault] = []
    for values, reader, clean in zip(raw, readers, is_clean, strict=True):
        column = by_name.get(reader.feature.name)
        if column is not None and (reader.gap_codes or not clean):
            faults += reader.finish(values, partial(_is_empty, column), partial(_cells_at, column))
    return raw.T, sorted(faults, key=attrgetter("row"))


@lru_cache(maxsize=64)
def _all_doubles(names: tuple[str, ...] | None) -> pa.Schema | None:
    return names and pa.schema(dict.fromkeys(names, pa.float64()))


def _quickly(column: pa.ChunkedArray, reader: CellReader) -> Any:
    """The raw values, with NaN for any cell that needs a closer look."""
    if reader.feature.type == "number" and reader.feature.is_read and _is_number(column.type):
        return column.to_numpy()
    if reader.feature.type == "number" or not reader.feature.is_read:
        return np.nan
    if column.num_chunks != 1 or not (column.type in _TEXT or pa.types.is_dictionary(column.type)):
        return list(map(reader.read_or_nan, _cells(column)))
    array = column.chunk(0)
    cells, places = _distinct(array.dictionary_encode() if array.type in _TEXT else array)
    return np.array(list(map(reader.read_or_nan, cells)))[places]


def _is_empty(column: pa.ChunkedArray) -> Bools:
    if pa.types.is_floating(column.type):
        return np.isnan(column.to_numpy())  # type: ignore[no-any-return]
    return np.array([cell is None for cell in _cells(column)], dtype=np.bool_)


def _cells_at(column: pa.ChunkedArray, rows: Ints) -> list[Any]:
    return list(map(_cells(column).__getitem__, rows.tolist()))


def columns(table: pa.Table) -> dict[str, list[Any]]:
    """Plain values, as JSON would have brought them. NaN is a gap, as pandas means it."""
    return dict(zip(table.schema.names, map(_cells, table.columns), strict=True))


def _cells(column: pa.ChunkedArray) -> list[Any]:
    if not pa.types.is_dictionary(column.type):
        return _plain(column, column.type)
    parts = map(_distinct, column.chunks)
    return [cells[place] for cells, places in parts for place in places.tolist()]


def _distinct(array: pa.DictionaryArray) -> tuple[list[Any], Ints]:
    """The entries, and each row's among them. Of a long dictionary, only those in use."""
    entries, codes = array.dictionary, array.indices.to_numpy(zero_copy_only=False)
    if len(entries) <= min(len(array), _FEW_ENTRIES) and not array.indices.null_count:
        return _plain(entries, entries.type), codes
    used, places = np.unique(np.nan_to_num(codes, nan=-1), return_inverse=True)
    scalars = [entries[int(code)] if code >= 0 else pa.NA for code in used.tolist()]
    return _plain(scalars, entries.type), places


def _plain(scalars: Any, kind: pa.DataType) -> list[Any]:
    if kind in _TEXT:
        # Rows can share one long text, which would be copied for each. It is no level anyway.
        texts = (cell.as_py() for cell in scalars)
        return [text and text[: 5 * MAX_NAME_LENGTH] for text in texts]
    cells = [c.as_py() for c in scalars] if isinstance(scalars, list) else scalars.to_pylist()
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return [None if cell != cell or cell is None else float(cell) for cell in cells]
    return list(cells)


def write(named: dict[str, Floats | Texts]) -> bytes:
    """An IPC stream. NaN stands for null among numbers."""
    return as_stream(pa.record_batch(list(map(_array, named.values())), list(named)))


def _array(column: Floats | Texts) -> pa.Array:
    if isinstance(column, Texts):
        return pa.array([None, *column.values], pa.string()).take(pa.array(column.codes + 1))
    return pa.array(column, from_pandas=True)


def as_stream(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())
