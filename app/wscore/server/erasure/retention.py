"""Background upkeep of the record: erasing old decisions, and finishing overwrites."""

import asyncio
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.db.pacing import Pace
from wscore.server.db.tables import decisions
from wscore.server.erasure import job_erasure
from wscore.server.erasure.eraser import Eraser, overwrite
from wscore.server.ids import first_id_at
from wscore.server.problem_details import as_problem

KEY_ID = "retention"
_LOOK_EVERY_SECONDS = 2
_DAY, _HOUR = 86_400, 3_600


async def maintain_record(db: Database, retention_days: float | None) -> None:
    """Runs until cancelled, and then stops within one step."""
    erased_before = None
    while True:
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
        try:
            await asyncio.to_thread(overwrite, db)
            if retention_days and (before := _cutoff(retention_days)) != erased_before:
                steps = expire(db, before)
                while await asyncio.to_thread(next, steps, "done") != "done":
                    pass
                erased_before = before
        except Exception as error:
            as_problem(error)


def _cutoff(days: float) -> datetime:
    """It moves by whole hours, so that a busy service does not log an event every few seconds."""
    seconds = days * _DAY
    stride = min(_HOUR, seconds / 10)
    return datetime.fromtimestamp(max(time.time() - seconds, 0) // stride * stride, UTC)


def expire(db: Database, before: datetime) -> Iterator[None]:
    """Erase what is older, and give the space back. Yields after each step."""
    eraser = Eraser(db, KEY_ID, by_reference=False, before=before)
    job_erasure.cancel(eraser, job_erasure.waiting(db, before, lambda _: True))
    yield from job_erasure.clear_errors(eraser, None, before)
    yield from eraser.decisions(decisions.c.id < first_id_at(before))
    yield from eraser.refusals(before)
    yield from blobs.sweeping(db)
    pace, more = Pace(db, patient=True), db.is_sqlite
    while more:
        with pace.step():
            more = db.shrink(pace.step_bytes)
        yield
    # The file gets shorter only when the log is copied into it.
    db.checkpoint()
