"""Storing, listing and deleting datasets. `tables` stores and reads their rows."""

from sqlalchemy import Connection, delete, insert, select

from wscore.errors import NotFound
from wscore.server.datasets.schemas import ColumnRead, DatasetListed, DatasetRead, Summary
from wscore.server.db import blobs, events
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import datasets
from wscore.server.ids import is_id, new_id, time_of

_MOST_LEVELS_SHOWN = 50


def add(connection: Connection, *, name: str | None, key_id: str, summary: Summary) -> str:
    table, dataset_id = summary.table, new_id()
    blobs.claim(connection, table.blob_id, dataset_id)
    connection.execute(
        insert(datasets).values(
            id=dataset_id,
            name=name,
            key_id=key_id,
            blob_id=table.blob_id,
            row_count=table.row_count,
            summary=summary.model_dump_json(),
        )
    )
    events.write(connection, key_id, "dataset.create", dataset_id, rows=table.row_count)
    return dataset_id


def find(db: Database, dataset_id: str) -> tuple[DatasetListed, Summary]:
    found = is_id(dataset_id) and db.first(select(datasets).where(datasets.c.id == dataset_id))
    if not found:
        raise _unknown()
    return _listed(found), Summary.model_validate_json(found.summary)


def get(db: Database, dataset_id: str) -> DatasetRead:
    listed, summary = find(db, dataset_id)
    columns = []
    for column in summary.table.columns:
        distinct = None if column.levels is None else len(column.levels)
        shown = column.levels if (distinct or 0) <= _MOST_LEVELS_SHOWN else None
        columns.append(ColumnRead(**dict(column) | {"levels": shown, "distinct": distinct}))
    return DatasetRead(
        **dict(listed),
        sha256=summary.table.sha256,
        columns=columns,
        layout=summary.table.layout,
        sheets=summary.table.sheets,
        notes=summary.table.notes,
        preview=summary.preview,
    )


def list_datasets(db: Database, window: Window) -> Page[DatasetListed]:
    return page(db, select(datasets.c.id, datasets.c.name, datasets.c.row_count), window, _listed)


def remove(db: Database, key_id: str, dataset_id: str) -> None:
    with db.write() as connection:
        if not connection.execute(delete(datasets).where(datasets.c.id == dataset_id)).rowcount:
            raise _unknown()
        blobs.release(connection, dataset_id)
        events.write(connection, key_id, "dataset.delete", dataset_id)


def _listed(row: DbRow) -> DatasetListed:
    return DatasetListed(
        id=row.id, name=row.name, created_at=time_of(row.id), row_count=row.row_count
    )


def _unknown() -> NotFound:
    return NotFound("No dataset has that id. It may have been deleted; see GET /v1/datasets.")
