"""An erasure that a caller asks for, which may also reach single rows of batches and files."""

from collections import deque
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from sqlalchemy import func, select

from wscore.errors import NotFound, Problem, Unavailable
from wscore.server.db import blobs
from wscore.server.db.tables import decisions
from wscore.server.erasure import job_erasure
from wscore.server.erasure.eraser import Eraser, overwrite
from wscore.server.erasure.row_erasure import erase_rows
from wscore.server.erasure.schemas import Erased, Erasure
from wscore.server.ids import new_id
from wscore.server.jobs.task_context import TaskContext
from wscore.server.record import search
from wscore.server.record.schemas import Filter
from wscore.server.scored_files.job_tasks import references_of
from wscore.server.scored_files.schemas import FileRequest

_TRIES = 10


def erase(work: TaskContext, erasure: dict[str, Any]) -> dict[str, Any]:
    wanted = Erasure(**erasure)
    done = _count(work, wanted) if wanted.dry_run else _erase(work, wanted)
    return done.model_dump(exclude_defaults=True)


def _count(work: TaskContext, wanted: Erasure) -> Erased:
    conditions, named = _conditions(work, wanted)
    (count,) = work.db.all(select(func.count()).select_from(decisions).where(*conditions, *named))[
        0
    ]
    if wanted.reference:
        count += sum(
            len(rows) for _, rows in search.rows_named(work.db, wanted.reference, conditions)
        )
    return Erased(erased=count, dry_run=True, cancelled_jobs=_jobs(work, wanted))


def _erase(work: TaskContext, wanted: Erasure) -> Erased:
    db, reference, before = work.db, wanted.reference, wanted.before
    eraser = Eraser(db, work.caller.id, by_reference=bool(reference), before=before)
    # Jobs come first, so that one which ends meanwhile has its decision or its error erased.
    job_erasure.cancel(eraser, _jobs(work, wanted))
    conditions, named = _conditions(work, wanted)
    steps = [
        job_erasure.clear_errors(eraser, reference, before),
        eraser.decisions(*conditions, *named),
    ]
    if before and not reference:
        steps.append(eraser.refusals(before))
    deque(chain(*steps), maxlen=0)
    if reference:
        _erase_rows(work, eraser, reference, conditions)
    # An erasure that finds nothing is an event too.
    with eraser.step() as connection:
        blobs.abandon(connection, work.written_blobs)
    blobs.sweep(db)
    return Erased(
        erased=eraser.erased,
        cancelled_jobs=eraser.cancelled_jobs,
        overwrite_pending=not overwrite(db),
    )


def _erase_rows(
    work: TaskContext, eraser: Eraser, reference: str, conditions: list[search.Condition]
) -> None:
    """Another erasure may change a decision first, so the search is repeated."""
    for _ in range(_TRIES):
        if not (found := list(search.rows_named(work.db, reference, conditions))):
            return
        for record, rows in found:
            with suppress(NotFound):
                erase_rows(work, eraser, record, rows, reference)
    raise Unavailable("Other erasures kept changing the same batch or file. Try again.")


def _conditions(
    work: TaskContext, wanted: Erasure
) -> tuple[list[search.Condition], list[search.Condition]]:
    """Those for rows and whole decisions alike, and those for whole decisions only."""
    # Decisions made after this moment are left alone, so that the erasure ends.
    during = [
        *search.matching(work.db, work.caller, Filter(before=wanted.before)),
        decisions.c.id < new_id(),
    ]
    return during, [decisions.c.reference == wanted.reference] if wanted.reference else []


def _jobs(work: TaskContext, wanted: Erasure) -> list[str]:
    return job_erasure.waiting(work.db, wanted.before, partial(_holds, work, wanted.reference))


def _holds(work: TaskContext, reference: str | None, arguments: dict[str, Any]) -> bool:
    request = FileRequest(**arguments["request"])
    if reference is None or reference == request.reference:
        return True
    if request.reference_column is None:
        return False
    try:
        return any((part == reference.strip()).any() for part in references_of(work, arguments))
    except Problem:
        # The file cannot be read, so the job would fail anyway.
        return True
