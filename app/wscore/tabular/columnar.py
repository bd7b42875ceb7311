"""Parquet and Arrow IPC, batch by batch.

Through pyarrow, which checks what it reads: polars aborts the process on a damaged length.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from wscore.tabular.options import Layout
from wscore.tabular.source import Source, chunk_rows, column_names, damaged, positions, sliced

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
    except (pa.ArrowException, OSError, UnicodeError):
        raise damaged() from None


def _source(schema: pa.Schema, batches: Callable[[], Batches], layout: Layout) -> Source:
    # pandas saves its row numbers under this name.
    kept = [at for at, name in enumerate(schema.names) if name != "__index_level_0__"]

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        with _checked():
            for group, share in _grouped(batches(), chunk_rows(len(kept)) // 2):
                table = pa.Table.from_batches(group).select(kept)
                table.validate(full=True)
                frame = pl.DataFrame(table.rename_columns(positions(len(kept))))
                yield from ((chunk, share) for chunk, _ in sliced(frame))

    return Source(column_names([schema.names[at] for at in kept]), chunks, layout)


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
