"""Parquet and Arrow IPC, batch by batch.

Through pyarrow, which checks what it reads: polars aborts the process on a damaged length.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from wscore.tabular.arrow_columns import plain_column
from wscore.tabular.labels import unique_names
from wscore.tabular.options import Layout
from wscore.tabular.source import (
    Declared,
    Source,
    chunk_rows,
    column_names,
    damaged,
    positions,
    sliced,
)

# Each with the share of the file read so far.
Batches = Iterator[tuple[pa.RecordBatch, float]]


def open_parquet(path: Path) -> Source:
    def batches() -> Batches:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 18, pre_buffer=False) as file:
            done = 0
            for batch in file.iter_batches(chunk_rows(len(file.schema_arrow))):
                done += len(batch)
                yield batch, done / max(file.metadata.num_rows, 1)

    with _checked():
        return _source(pyarrow.parquet.read_schema(path), batches, Layout(format="parquet"))


def open_arrow(path: Path, *, is_stream: bool) -> Source:
    open_ipc = pa.ipc.open_stream if is_stream else pa.ipc.open_file

    def batches() -> Batches:
        with pa.OSFile(str(path)) as file:
            reader = open_ipc(file)
            if is_stream:
                yield from ((batch, file.tell() / file.size()) for batch in reader)
            else:
                count = reader.num_record_batches
                yield from ((reader.get_batch(at), (at + 1) / count) for at in range(count))

    with _checked(), pa.OSFile(str(path)) as file:
        return _source(open_ipc(file).schema, batches, Layout(format="arrow"))


@contextmanager
def _checked() -> Iterator[None]:
    try:
        yield
    # The last three come from what pandas notes beside the columns.
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
        raise damaged() from None


def _source(schema: pa.Schema, batches: Callable[[], Batches], layout: Layout) -> Source:
    """The index of a pandas frame comes first."""
    from_pandas = schema.pandas_metadata or {}
    saved = from_pandas.get("index_columns", ["__index_level_0__"])
    index = [at for at, name in enumerate(schema.names) if name in saved]
    order = index + [at for at in range(len(schema)) if at not in index]
    # pandas saves an index that counts up as its start and step alone.
    ranges = [each for each in saved if isinstance(each, dict) and _is_more_than_rows(each)]
    names = [str(each["name"] or "") for each in ranges]
    names += [re.sub(r"^__index_level_\d+__$", "", schema.names[at]) for at in order]

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        done = 0
        with _checked():
            for group, share in _grouped(batches(), chunk_rows(len(names)) // 2):
                table = pa.Table.from_batches(group)
                table.validate(full=True)
                rows = np.arange(done, done := done + len(table))
                columns = [pa.array(each["start"] + each["step"] * rows) for each in ranges]
                columns += [plain_column(table.field(at), table.column(at)) for at in order]
                frame = pl.DataFrame(pa.table(columns, positions(len(names))))
                yield from ((chunk, share) for chunk, _ in sliced(frame))

    levels = positions(len(ranges) + len(index))
    wanted = (name or "index" for name in names[: len(levels)])
    names[: len(levels)] = unique_names(wanted, names[len(levels) :])
    described = from_pandas.get("columns", [])
    categories = {each["name"] for each in described if each["pandas_type"] == "categorical"}
    declared = {
        at: Declared(is_index=at in levels, is_category=name in categories)
        for at, name in zip(positions(len(names)), names, strict=True)
    }
    return Source(column_names(names), chunks, layout, declared=declared)


def _is_more_than_rows(index: dict[str, Any]) -> bool:
    return bool(index["name"]) or (index["start"], index["step"]) != (0, 1)


def _grouped(batches: Batches, least_rows: int) -> Iterator[tuple[list[pa.RecordBatch], float]]:
    """A writer may make a batch of each row."""
    group, rows = [], 0
    for batch, share in batches:
        group.append(batch)
        rows += len(batch)
        if rows >= least_rows:
            yield group, share
            group, rows = [], 0
    if group:
        yield group, 1.0
