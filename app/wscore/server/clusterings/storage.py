"""A finished clustering in the database. Each part is a chunk of one blob, to be read alone."""

import io
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sqlalchemy import update

from wscore.clustering.finished import Finished, Part
from wscore.clustering.options import ClusteringOptions
from wscore.clustering.result import Result
from wscore.errors import Conflict
from wscore.model.features import Feature
from wscore.schema import Schema
from wscore.server.clusterings import service
from wscore.server.datasets.schemas import StoredTable
from wscore.server.datasets.tables import open_table
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.db.tables import clusterings
from wscore.server.jobs.task_context import TaskContext


class Document(Schema):
    """What is kept beside the result. The clustering holds on to the rows of `table`."""

    format: Literal[1] = 1
    features: list[Feature]
    label: str | None
    table: StoredTable
    parts: list[Part]


def save(work: TaskContext, clustering_id: str, done: Finished, table: StoredTable) -> None:
    document = Document(features=done.features, label=done.label, table=table, parts=done.parts)
    blob_id = work.write_blob(_packed(done.part(name)) for name in done.parts)
    stored = {"result": done.result.model_dump_json(), "document": document.model_dump_json()}
    with work.commit({"clustering_id": clustering_id}) as connection:
        for needed in (blob_id, table.blob_id):
            blobs.claim(connection, needed, clustering_id)
        this = update(clusterings).where(clusterings.c.id == clustering_id)
        connection.execute(this.values(blob_id=blob_id, **stored))


def _packed(arrays: dict[str, Any]) -> bytes:
    chunk = io.BytesIO()
    np.savez(chunk, **{name: array for name, array in arrays.items() if array is not None})
    return chunk.getvalue()


def load_to_show(work: TaskContext, clustering_id: str) -> Finished:
    """Rows' names are cells of the data, so a key that may not read datasets gets row numbers."""
    done = load(work.db, clustering_id)
    return done if work.caller.may("train") else replace(done, label=None)


def load(db: Database, clustering_id: str) -> Finished:
    row = service.find(db, clustering_id)
    if row.status != "succeeded":
        remedy = "Wait for it with `?wait=30`" if row.status in ("queued", "running") else None
        message = f"The clustering has no result: its status is {row.status}."
        raise Conflict(f"{message} {remedy or 'Submit it again'}.", code="no_result")
    document = Document.model_validate_json(row.document)

    def load_part(part: Part) -> dict[str, Any]:
        chunk = blobs.read_chunk(db, row.blob_id, document.parts.index(part))
        return dict(np.load(io.BytesIO(chunk), allow_pickle=False))

    return Finished(
        ClusteringOptions.model_validate_json(row.options),
        Result.model_validate_json(row.result),
        document.features,
        document.label,
        open_table(db, document.table),
        document.parts,
        load_part,
    )
