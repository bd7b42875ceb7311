"""Uploading and downloading, in a child process."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import PurePath
from typing import Any

import polars as pl

from wscore.limits import MAX_NAME_LENGTH
from wscore.schema import Cell
from wscore.server.datasets import service
from wscore.server.datasets.schemas import DatasetCreate, Summary
from wscore.server.datasets.tables import keep_table, keep_upload, open_table
from wscore.server.db import events
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.tabular.options import MEDIA_TYPES, ExportFormat
from wscore.tabular.table import Table
from wscore.tabular.writing import check_fits, write_table

_PREVIEW_ROWS = 10


def upload(work: TaskContext) -> Reply:
    file, form = work.body.form(DatasetCreate)
    name = form.name or printable(file.filename) or None
    return store(work, keep_upload(work, file, form.read), name)


def printable(filename: str) -> str:
    return "".join(filter(str.isprintable, filename))[:MAX_NAME_LENGTH]


def store(work: TaskContext, table: Table, name: str | None) -> Reply:
    """Keep a table as a new dataset, and answer 201."""
    head = next(table.chunks([column.name for column in table.columns])).head(_PREVIEW_ROWS)
    preview = [{name: _shown(cell) for name, cell in row.items()} for row in head.to_dicts()]
    summary = Summary(table=keep_table(work, table), preview=preview)
    with work.commit() as connection:
        dataset_id = service.add(connection, name=name, key_id=work.caller.id, summary=summary)
    location = {"Location": f"/v1/datasets/{dataset_id}"}
    return Reply(service.get(work.db, dataset_id), 201, headers=location)


def _shown(cell: Any) -> Cell:
    if isinstance(cell, datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return cell[:MAX_NAME_LENGTH] if isinstance(cell, str) else cell


def download(work: TaskContext, dataset_id: str, format: ExportFormat) -> Reply:
    listed, summary = service.find(work.db, dataset_id)
    names = [column.name for column in summary.table.columns]
    check_fits(format, listed.row_count, len(names))
    chunks = open_table(work.db, summary.table).chunks(names)
    reply = file_reply(work, chunks, format, PurePath(listed.name or dataset_id).stem)
    with work.commit() as connection:
        events.write(connection, work.caller.id, "dataset.export", dataset_id, format=format)
    return reply


def file_reply(
    work: TaskContext, chunks: Iterable[pl.DataFrame], format: ExportFormat, stem: str
) -> Reply:
    """A table as a download named `stem`."""
    path = work.scratch / "download"
    write_table(chunks, format, path)
    return Reply(path, media_type=MEDIA_TYPES[format], filename=f"{stem}.{format}")
