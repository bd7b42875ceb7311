"""Clusterings as records, and loaders for what a finished one has stored."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sqlalchemy import Connection, insert, select, update

from app.clusterings.schemas import ClusteringListed, ClusteringOptions, ClusteringRead, Result
from app.datasets.schemas import StoredTable
from app.db import blobs
from app.db.database import Database
from app.db.paging import Page, Record, Window, page
from app.db.tables import clusterings, jobs
from app.errors import Conflict, Invalid, NotFound
from app.ids import time_of
from app.jobs.schemas import JobRead, JobStatus, Status
from app.schema import Schema
from app.stats.arrays import Floats, Ints
from app.stats.clustering import cuts
from app.stats.clustering.views import Scatter
from app.tabular.features import Feature

KIND = "clustering"
# Each is a set of named arrays, in a chunk of its own so that it can be read alone.
Part = Literal["labels", "memberships", "tree", "space", "centers", "anchors", "mixture", "scatter"]


class Document(Schema):
    """What is kept beside the result. The clustering holds on to the rows of `table`."""

    format: Literal[1] = 1
    features: list[Feature]
    label: str | None
    table: StoredTable
    parts: list[Part]


@dataclass(frozen=True)
class Finished:
    id: str
    options: ClusteringOptions
    result: Result
    document: Document
    blob_id: str


def add(connection: Connection, job_id: str, options: ClusteringOptions) -> None:
    values = {"name": options.name, "method": options.method, "options": options.model_dump_json()}
    connection.execute(insert(clusterings).values(id=job_id, **values))


def packed(parts: Mapping[Part, Mapping[str, Any]]) -> Iterator[bytes]:
    for arrays in parts.values():
        chunk = io.BytesIO()
        np.savez(chunk, **{name: array for name, array in arrays.items() if array is not None})
        yield chunk.getvalue()


def finish(connection: Connection, done: Finished) -> None:
    for blob_id in (done.blob_id, done.document.table.blob_id):
        blobs.claim(connection, blob_id, done.id)
    stored = {"result": done.result.model_dump_json(), "document": done.document.model_dump_json()}
    this = update(clusterings).where(clusterings.c.id == done.id)
    connection.execute(this.values(blob_id=done.blob_id, **stored))


def read(db: Database, job: JobRead) -> ClusteringRead:
    row = _find(db, job.id)
    return ClusteringRead(
        **{name: getattr(job, name) for name in JobStatus.model_fields},
        options=ClusteringOptions.model_validate_json(row.options),
        result=Result.model_validate_json(row.result) if job.status == "succeeded" else None,
    )


def list_clusterings(db: Database, window: Window, status: Status | None) -> Page[ClusteringListed]:
    shown = (*clusterings.c["id", "name", "method"], jobs.c.status, jobs.c.progress)
    query = select(*shown).join_from(clusterings, jobs)
    return page(
        db,
        query.where(jobs.c.status == status) if status else query,
        window,
        lambda row: ClusteringListed(**row._asdict(), created_at=time_of(row.id)),
    )


def _find(db: Database, clustering_id: str) -> Record:
    query = select(clusterings, jobs.c.status).join_from(clusterings, jobs)
    row = db.first(query.where(clusterings.c.id == clustering_id))
    if row is None:
        raise NotFound("No clustering has that id. It may have been deleted.")
    return row


def load(db: Database, clustering_id: str) -> Finished:
    row = _find(db, clustering_id)
    if row.status != "succeeded":
        remedy = "Wait for it with `?wait=30`" if row.status in ("queued", "running") else None
        message = f"The clustering has no result: its status is {row.status}."
        raise Conflict(f"{message} {remedy or 'Submit it again'}.", code="no_result")
    return Finished(
        row.id,
        ClusteringOptions.model_validate_json(row.options),
        Result.model_validate_json(row.result),
        Document.model_validate_json(row.document),
        row.blob_id,
    )


def load_part(db: Database, done: Finished, part: Part) -> dict[str, Any]:
    """Empty if the method has no such part."""
    if part not in done.document.parts:
        return {}
    chunk = blobs.read_chunk(db, done.blob_id, done.document.parts.index(part))
    return dict(np.load(io.BytesIO(chunk), allow_pickle=False))


def load_labels(
    db: Database, done: Finished, k: int | None = None, height: float | None = None
) -> Ints:
    """Each row's cluster, from 1 with 0 for noise. `k` or `height` cuts the tree again."""
    if height is None and k in (None, done.result.k):
        labels: Ints = load_part(db, done, "labels")["labels"].astype(np.int64)
        return labels
    if k is not None and height is not None:
        raise Invalid.at("height", "Give `k` or `height`, not both.")
    tree, order = _stored_tree(db, done)
    k = k or cuts.clusters_at(tree, height or 0.0)
    if k > len(order):
        message = f"`k` must not exceed the number of rows, {len(order)}."
        raise Invalid.at("k", message, code="too_many_clusters")
    return cuts.numbered(cuts.by_size(cuts.cut(tree, k), k), order)


def load_tree(db: Database, done: Finished) -> Floats:
    """The linkage matrix, whose leaves are the rows from 0."""
    return cuts.in_row_order(*_stored_tree(db, done))


def load_scatter(db: Database, done: Finished) -> Scatter:
    return Scatter(**load_part(db, done, "scatter"))


def _stored_tree(db: Database, done: Finished) -> tuple[Floats, Ints]:
    if not (part := load_part(db, done, "tree")):
        raise Conflict(
            f'A {done.options.method} clustering has no tree. Use "method": "hierarchical".',
            code="no_tree",
        )
    return part["tree"], part["order"]
