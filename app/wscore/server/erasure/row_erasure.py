"""Erasing rows of a batch or a file. Nulls take their place, so the others keep their numbers."""

from collections import deque
from typing import Any

from sqlalchemy import Connection, delete, update

from wscore.server.db import blobs
from wscore.server.db.bulk import in_groups
from wscore.server.db.database import Database
from wscore.server.db.tables import decisions, outcomes, reviews
from wscore.server.erasure.eraser import Eraser
from wscore.server.jobs.task_context import TaskContext
from wscore.server.record import bodies, references, row_sets
from wscore.server.record.records import Record, whole
from wscore.server.scored_files.stored_rows import FileRows


def erase_rows(
    work: TaskContext, eraser: Eraser, record: Record, rows: list[int], reference: str
) -> None:
    """Does nothing if another erasure has changed the decision since `rows` were found."""
    erased_before = row_sets.count(record.erased_rows)
    erased_rows = row_sets.changed(record.erased_rows, rows, to=True)
    count = row_sets.count(erased_rows)
    if count < erased_before + len(rows):
        return
    if count == record.row_count:
        # Erasing the last rows deletes the whole decision, which is counted as one of those rows.
        eraser.erased += len(rows) - 1
        deque(eraser.decisions(decisions.c.id == record.id), maxlen=0)
        return
    draft, blob_id = work.new_blob(), record.blob_id or ""
    changes = _draft(work.db, whole(work.db, record), rows, draft)
    change = update(decisions).filter_by(id=record.id, erased_count=erased_before)
    change = change.values(**changes, erased_rows=erased_rows, erased_count=count)
    with eraser.step() as connection:
        if locked := connection.execute(change.returning(decisions.c.open_referrals)).first():
            _forget(connection, record.id, rows, locked.open_referrals)
            blobs.exchange(connection, blob_id, draft.id)
            references.remove(connection, blob_id, reference)
            eraser.erased += len(rows)
        blobs.abandon(connection, [draft.id])


def _draft(db: Database, record: Record, rows: list[int], draft: blobs.Writer) -> dict[str, Any]:
    """Write the chunks that change, and return the columns that change."""
    if record.kind == "batch":
        draft.put_all(bodies.without(record.request, record.response, rows))
        return {}
    file = FileRows(db, record)
    for number, chunk in file.without(rows):
        draft.put(number, chunk)
    return {"response": file.answer.model_dump_json().encode()}


def _forget(
    connection: Connection, decision_id: str, rows: list[int], open_referrals: bytes | None
) -> None:
    still_open = row_sets.changed(open_referrals, rows, to=False)
    connection.execute(
        update(decisions).filter_by(id=decision_id).values(open_referrals=still_open)
    )
    for table in (outcomes, reviews):
        own = delete(table).filter_by(decision_id=decision_id)
        for some in in_groups(rows):
            connection.execute(own.where(table.c.row.in_(some)))
