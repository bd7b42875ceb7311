"""What erasure does to jobs: their waiting files, and errors that may quote a file's cells."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import and_, select, update

from wscore.server.db.database import Database
from wscore.server.db.paging import made_during
from wscore.server.db.tables import jobs
from wscore.server.erasure.eraser import Eraser
from wscore.server.jobs import queue
from wscore.server.problem_details import ProblemRead

_CLEARED = "The job failed. The details have been erased, as they may have quoted an applicant."


def waiting(
    db: Database, before: datetime | None, holds: Callable[[dict[str, Any]], bool]
) -> list[str]:
    """The unfinished scoring jobs of whose arguments `holds` is true."""
    query = select(jobs.c.id, jobs.c.arguments).filter_by(kind="scoring")
    found = db.all(query.where(queue.UNFINISHED, *made_during(jobs.c.id, None, before)))
    return [job.id for job in found if holds(orjson.loads(job.arguments))]


def cancel(eraser: Eraser, job_ids: list[str]) -> None:
    for job_id in job_ids:
        with eraser.step() as connection:
            if queue.stop(connection, job_id):
                eraser.cancelled_jobs.append(job_id)


def clear_errors(eraser: Eraser, reference: str | None, before: datetime | None) -> Iterator[None]:
    """Yields after each step. An error keeps its status and code."""
    failed = [
        jobs.c.error.is_not(None),
        ~jobs.c.error.contains(_CLEARED),
        *made_during(jobs.c.id, None, before),
    ]
    if reference:
        # Any file may have held this applicant, unless it was sent whole under another reference.
        may_hold = (jobs.c.kind == "scoring") & jobs.c.reference.is_(None)
        quoted = jobs.c.error.contains(orjson.dumps(reference).decode()[1:-1], autoescape=True)
        failed.append(may_hold | quoted)
    named = jobs.c.reference == reference if reference else jobs.c.reference.is_not(None)
    for condition in (and_(*failed), and_(named, *made_during(jobs.c.id, None, before))):
        query = select(jobs.c.id, jobs.c.error).where(condition).limit(100)
        while found := eraser.db.all(query):
            with eraser.step() as connection:
                for job in found:
                    cleared = {"error": job.error and _cleared(job.error), "reference": None}
                    connection.execute(update(jobs).filter_by(id=job.id).values(cleared))
            yield


def _cleared(error: str) -> str:
    problem = ProblemRead.model_validate_json(error)
    return problem.model_copy(update={"detail": _CLEARED, "errors": []}).model_dump_json()
