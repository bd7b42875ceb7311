"""How a task gets a `Table`, from rows, a dataset or an upload, and keeps one for a job."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from wscore.errors import Forbidden, Invalid
from wscore.server.datasets import service
from wscore.server.datasets.schemas import StoredTable
from wscore.server.db import blobs, reach, worker_database
from wscore.server.db.database import Database
from wscore.server.jobs.body import Upload
from wscore.server.jobs.task_context import TaskContext
from wscore.tabular.identifiers import with_identifiers
from wscore.tabular.options import ReadOptions
from wscore.tabular.parquet_chunks import ParquetChunks, pack
from wscore.tabular.reading import read_table
from wscore.tabular.rows import Rows, table_from_rows
from wscore.tabular.table import Table


def get_table(work: TaskContext, rows: Rows | None, dataset_id: str | None) -> Table:
    data = get_data(work, rows, dataset_id)
    return data if isinstance(data, Table) else table_from_rows(data)


def get_data(work: TaskContext, rows: Rows | None, dataset_id: str | None) -> Rows | Table:
    """The data of a request, which gives one of the two."""
    if rows is not None and dataset_id is None:
        return rows
    if rows is None and dataset_id is not None:
        # Scoring or assigning a dataset would show its rows to a key that may not read them.
        if not work.caller.may("train"):
            raise Forbidden("Using a stored dataset needs a key that also has the scope train.")
        reach.require(work.db, work.caller, "datasets", dataset_id)
        return open_table(work.db, service.find(work.db, dataset_id)[1].table)
    raise Invalid.at("rows", "Send the data either as `rows` or as a `dataset_id`.")


def read_upload(work: TaskContext, upload: Upload, options: ReadOptions) -> Table:
    table = read_table(upload.path, upload.filename, options, work.scratch)
    upload.path.unlink()
    return table


def keep_upload(work: TaskContext, upload: Upload, options: ReadOptions) -> Table:
    """Like `read_upload`, but the rows go straight into a blob, while the rest is being read."""

    def keep(packed: Iterator[bytes]) -> Callable[[int], bytes]:
        return partial(blobs.read_chunk, work.db, work.write_blob(packed))

    try:
        table = read_table(upload.path, upload.filename, options, work.scratch, keep)
    except Invalid:
        # The rows of a refused file do not wait for the next sweep.
        if work.written_blobs:
            with work.db.write() as connection:
                blobs.abandon(connection, work.written_blobs)
            blobs.sweep(work.db)
        raise
    return replace(table, blob_id=work.written_blobs[-1])


def keep_table(work: TaskContext, table: Table) -> StoredTable:
    """Put the rows in a blob, unless they are in one. Claim `blob_id`, or have a job keep it."""
    blob_id = table.blob_id
    if blob_id is None:
        names = [column.name for column in table.columns]
        blob_id = work.write_blob(table.packed or map(pack, table.chunks(names)))
    return StoredTable(
        blob_id=blob_id,
        columns=table.columns,
        row_count=table.row_count,
        sha256=table.sha256,
        notes=table.notes,
        layout=table.layout,
        sheets=table.sheets,
    )


def open_table(db: Database, stored: StoredTable, *, read_once: bool = False) -> Table:
    """Unless it is `read_once`, a small table keeps its rows unpacked for the next pass."""
    packed = ParquetChunks(
        [column.name for column in stored.columns],
        blobs.chunk_count(db, stored.blob_id),
        partial(blobs.read_chunk, db, stored.blob_id),
        None if read_once else stored.row_count,
        partial(worker_database.read_chunk, stored.blob_id),
    )
    table = Table(**dict(stored), chunks=packed)
    # Version 0.1.0 did not store which columns are identifiers.
    return table if "identifier" in stored.columns[0].model_fields_set else with_identifiers(table)
