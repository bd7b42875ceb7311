"""Storing, listing and deleting stored clusterings."""

from sqlalchemy import Connection, insert, select

from wscore.clustering.options import ClusteringOptions
from wscore.clustering.result import Result
from wscore.errors import NotFound
from wscore.server.clusterings.schemas import ClusteringListed, ClusteringRead
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import clusterings, jobs
from wscore.server.ids import time_of
from wscore.server.jobs.schemas import JobRead, JobStatus, Status

KIND = "clustering"


def add(connection: Connection, job_id: str, options: ClusteringOptions) -> None:
    values = {"name": options.name, "method": options.method, "options": options.model_dump_json()}
    connection.execute(insert(clusterings).values(id=job_id, **values))


def read(db: Database, job: JobRead) -> ClusteringRead:
    row = find(db, job.id)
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


def find(db: Database, clustering_id: str) -> DbRow:
    query = select(clusterings, jobs.c.status).join_from(clusterings, jobs)
    row = db.first(query.where(clusterings.c.id == clustering_id))
    if row is None:
        raise NotFound("No clustering has that id. It may have been deleted.")
    return row
