"""Erasing whole decisions in short transactions, so that scoring goes on meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, delete, func, select

from wscore.server.db import blobs, events, key_values
from wscore.server.db.database import Database
from wscore.server.db.pacing import Pace
from wscore.server.db.tables import decisions, facts, outcomes, refusals, reviews
from wscore.server.ids import first_id_at, new_id
from wscore.server.record.search import Condition

_OVERWRITE_DUE = "overwrite_due"
# What it costs to delete a decision beside its own bytes, and one small row of another table.
_DECISION_BYTES, _ROW_BYTES = 1_024, 64
_COST = (
    func.length(decisions.c.request)
    + func.length(decisions.c.response)
    + _ROW_BYTES * decisions.c.row_count
    + _DECISION_BYTES
)


class Eraser:
    """One act of erasure. Its event has the counts of every step that has been committed."""

    def __init__(self, db: Database, key_id: str, **details: Any) -> None:
        self.db, self._key_id, self._pace = db, key_id, Pace(db, patient=True)
        self._details = details
        self._event_id: str | None = None
        self.erased = 0
        self.cancelled_jobs: list[str] = []

    @contextmanager
    def step(self) -> Iterator[Connection]:
        with self._pace.step(), self.db.write() as connection:
            yield connection
            counts = {"erased": self.erased, "cancelled_jobs": len(self.cancelled_jobs)}
            details: dict[str, Any] = counts | self._details
            self._event_id = events.write_step(
                connection, self._event_id, self._key_id, "decisions.erase", **details
            )
            if self.db.is_sqlite:
                connection.execute(key_values.putting(self.db, _OVERWRITE_DUE, new_id()))

    def decisions(self, *conditions: Condition) -> Iterator[None]:
        """Erase those that match, yielding after each step."""
        id_ = decisions.c.id
        rest = oldest = select(id_, _COST.label("cost")).where(*conditions).order_by(id_)
        while found := self.db.all(rest.limit((room := self._pace.step_bytes) // _DECISION_BYTES)):
            ids = [found[0].id]
            if (room := room - found[0].cost) < 0:
                for table in (outcomes, reviews):
                    yield from self._rows(table, "row", table.c.decision_id == ids[0])
            ids += [each.id for each in found[1:] if (room := room - each.cost) >= 0]
            with self.step() as connection:
                deletion = delete(decisions).where(id_.in_(ids))
                self.erased += connection.execute(deletion).rowcount
                blobs.release(connection, *ids)
            # Postgres would otherwise pass over all the dead rows again at each step.
            rest = oldest.where(id_ > ids[-1])
            yield

    def refusals(self, before: datetime) -> Iterator[None]:
        """Otherwise an erased month would seem to have had nothing but refused applicants."""
        return self._rows(refusals, "id", refusals.c.id < first_id_at(before))

    def _rows(self, table: Table, key: str, condition: Condition) -> Iterator[None]:
        first = select(table.c[key]).where(condition).order_by(table.c[key])
        while found := self.db.all(first.limit(self._pace.step_bytes // _ROW_BYTES)):
            with self.step() as connection:
                connection.execute(delete(table).where(condition, table.c[key] <= found[-1][0]))
            yield


def overwrite(db: Database) -> bool:
    """Clear SQLite's files of what has been erased. False if that must be tried again later."""
    due = key_values.get(db, _OVERWRITE_DUE)
    if due is None:
        return True
    blobs.sweep(db)
    if not db.forget_deleted():
        return False
    # A later erasure has left another value, and needs an overwrite of its own.
    db.execute(delete(facts).filter_by(name=_OVERWRITE_DUE, value=due))
    return True
