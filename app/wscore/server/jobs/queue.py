"""The job table. A runner holds a job on a short lease; only the lease's holder can end it."""

import time
from dataclasses import dataclass, replace
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from wscore.errors import Conflict, NotFound, Problem, Unavailable
from wscore.server.callers import Caller, Scope
from wscore.server.db import blobs, events
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import jobs
from wscore.server.ids import new_id, time_of
from wscore.server.jobs.schemas import JobRead, Status
from wscore.server.jobs.shares import is_within_share
from wscore.server.problem_details import ProblemRead

LEASE_SECONDS = 10
MAX_ATTEMPTS = 3
MAX_QUEUED = 2_000
UNFINISHED = jobs.c.status.in_(["queued", "running"])


@dataclass(frozen=True)
class Lease:
    job_id: str
    token: str

    def held(self) -> ColumnElement[bool]:
        return (jobs.c.id == self.job_id) & (jobs.c.lease == self.token)


def submit(connection: Connection, *, kind: str, key_id: str, arguments: dict[str, Any]) -> JobRead:
    """Queue a job. Its id may then claim blobs, which it keeps until it ends."""
    counts = select(func.count().filter(jobs.c.key_id == key_id), func.count()).where(UNFINISHED)
    own, taken = connection.execute(counts).one()
    if not is_within_share(own, taken, MAX_QUEUED):
        raise Unavailable(
            f"This key has {own:,} jobs waiting already. Try again later, or add a worker.",
            code="overloaded",
        )
    job = insert(jobs).values(
        id=new_id(),
        kind=kind,
        key_id=key_id,
        status="queued",
        progress=0,
        attempts=0,
        arguments=orjson.dumps(arguments).decode(),
    )
    return read(connection.execute(job.returning(jobs)).one())


def claim(db: Database) -> DbRow | None:
    """Lease a job that is queued, or whose lease has run out.

    It is the oldest job of the key that has the fewest running, and then the fewest waiting.
    """
    now = time.time()
    free = jobs.c.leased_until.is_(None) | (jobs.c.leased_until < now)
    # Looking first keeps an idle runner away from SQLite's write lock.
    if db.first(select(jobs.c.id).where(UNFINISHED, free).limit(1)) is None:
        return None
    running, waiting = func.count().filter(~free).label("running"), func.count().label("waiting")
    load = select(jobs.c.key_id, running, waiting).where(UNFINISHED).group_by("key_id").subquery()
    chosen = (
        select(jobs.c.id)
        .join(load, load.c.key_id == jobs.c.key_id)
        .where(UNFINISHED, free)
        .order_by(load.c.running, load.c.waiting, jobs.c.id)
        .limit(1)
        .with_for_update(of=jobs, skip_locked=True)
    )
    return db.first(
        update(jobs)
        .where(jobs.c.id == chosen.correlate(None).scalar_subquery())
        .values(
            status="running",
            attempts=jobs.c.attempts + 1,
            lease=new_id(),
            leased_until=now + LEASE_SECONDS,
        )
        .returning(jobs)
    )


def renew(db: Database, lease: Lease, progress: float) -> bool:
    """False once the job has ended or passed to another runner."""
    until = time.time() + LEASE_SECONDS
    renewal = update(jobs).where(lease.held()).values(leased_until=until, progress=progress)
    return db.execute(renewal) == 1


def hold_blob(db: Database, lease: Lease, blob_id: str) -> None:
    """The blob then goes as soon as the job ends, even if its process is killed."""
    with db.write() as connection:
        # The update keeps the job from ending in between.
        if connection.execute(update(jobs).where(lease.held()).values(lease=lease.token)).rowcount:
            blobs.claim(connection, blob_id, lease.job_id)


def give_back(db: Database, lease: Lease, *, counts: bool) -> None:
    """Queue the job again. An attempt that a clean shutdown cut short does not count."""
    attempts = jobs.c.attempts - (0 if counts else 1)
    requeue = update(jobs).where(lease.held())
    db.execute(requeue.values(status="queued", attempts=attempts, lease=None, leased_until=None))


def succeed(connection: Connection, lease: Lease, result: dict[str, Any] | None) -> None:
    """End the job in the transaction that stores its product, so that it happens exactly once."""
    stored = orjson.dumps(result).decode()
    if not _end(connection, lease.held(), "succeeded", progress=1, result=stored):
        raise Conflict("The job was cancelled, or another runner has taken it over.")


def fail(db: Database, lease: Lease, problem: Problem) -> None:
    with db.write() as connection:
        _end(connection, lease.held(), "failed", error=ProblemRead.of(problem).model_dump_json())


def cancel(db: Database, caller: Caller, job_id: str, kind: str | None = None) -> JobRead:
    """A job that has ended stays as it is."""
    get(db, _as_owner(caller), job_id, kind)
    with db.write() as connection:
        stop(connection, job_id)
    return get(db, caller, job_id, kind)


def stop(connection: Connection, job_id: str) -> bool:
    """Cancel a job. False if it had ended."""
    return _end(connection, (jobs.c.id == job_id) & UNFINISHED, "cancelled")


def remove(db: Database, caller: Caller, job_id: str, kind: str | None = None) -> None:
    """Delete a job, which stops it if it runs."""
    is_clustering = get(db, _as_owner(caller), job_id, kind).kind == "clustering"
    with db.write() as connection:
        if connection.execute(delete(jobs).where(jobs.c.id == job_id)).rowcount:
            action: events.Action = "clustering.delete" if is_clustering else "job.delete"
            events.write(connection, caller.id, action, job_id)
        blobs.release(connection, job_id)


def _end(connection: Connection, which: ColumnElement[bool], status: Status, **values: Any) -> bool:
    # The arguments go, since they may hold applicants' data.
    ending = update(jobs).where(which).values(status=status, lease=None, arguments="{}", **values)
    job_id = connection.scalar(ending.values(finished_at=time.time()).returning(jobs.c.id))
    if job_id is not None:
        blobs.release(connection, job_id)
    return job_id is not None


def get(db: Database, caller: Caller, job_id: str, kind: str | None = None) -> JobRead:
    found = db.first(select(jobs).where(jobs.c.id == job_id, *_visible(caller, kind)))
    if found is None:
        raise NotFound(f"No {kind or 'job'} has that id. It may have been deleted.")
    return _read_as(caller, found)


def list_jobs(db: Database, caller: Caller, window: Window, status: Status | None) -> Page[JobRead]:
    query = select(jobs).where(*_visible(caller, None))
    query = query.filter_by(status=status) if status else query
    return page(db, query, window, lambda row: _read_as(caller, row))


def _read_as(caller: Caller, row: DbRow) -> JobRead:
    """An error may quote the job's rows, so its words are for keys that may read such rows."""
    job = read(row)
    scope: Scope = "audit" if row.kind == "scoring" else "train"
    if job.error is None or row.key_id == caller.id or caller.may(scope):
        return job
    detail = f"The cause is shown to the job's own key, and to keys with the scope {scope}."
    error = job.error.model_copy(update={"detail": detail, "errors": []})
    return job.model_copy(update={"error": error})


def _as_owner(caller: Caller) -> Caller:
    """An auditor sees every job, but may change only its own."""
    return replace(caller, scopes=caller.scopes - {"audit"})


def _visible(caller: Caller, kind: str | None) -> list[ColumnElement[bool]]:
    own = [] if caller.may("train", "audit") else [jobs.c.key_id == caller.id]
    return own + ([jobs.c.kind == kind] if kind else [])


def read(row: DbRow) -> JobRead:
    return JobRead(
        id=row.id,
        kind=row.kind,
        status=row.status,
        progress=row.progress,
        # The claim that finds no attempts left does not count as an attempt.
        attempts=min(row.attempts, MAX_ATTEMPTS),
        created_at=time_of(row.id),
        finished_at=row.finished_at,
        error=row.error and ProblemRead.model_validate_json(row.error),
        result=row.result and orjson.loads(row.result),
    )
