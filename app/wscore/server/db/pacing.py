"""Bulk writes give way to decisions, which share their disk and, on SQLite, their lock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from wscore.server.db.database import Database
from wscore.server.db.tables import decisions
from wscore.server.ids import first_id_at

# This many decisions within the last second, on any replica, mean live traffic.
_LIVE_DECISIONS = 5
_LOOK_EVERY_SECONDS = 0.1
REST_FOR_EACH_SECOND = 3
# What writing or deleting an indexed row costs, beside its own bytes.
ROW_BYTES = 512


class Pace:
    def __init__(self, db: Database, *, patient: bool = False) -> None:
        """`patient` work leaves SQLite's lock free half the time, so that even a lone decision,
        which only polls for it, soon gets it."""
        self._db, self._always_rests = db, patient and db.is_sqlite
        self._live, self._next_look = False, 0.0

    @property
    def step_bytes(self) -> int:
        return 1 << 17 if self._scoring_is_live() else 1 << 20

    @contextmanager
    def step(self) -> Iterator[None]:
        """Around one short write. Under live traffic a longer rest follows."""
        began = time.monotonic()
        yield
        if self._scoring_is_live():
            # Otherwise a decision's commit would be the one to find the log full.
            self._db.checkpoint()
            time.sleep(min(REST_FOR_EACH_SECOND * (time.monotonic() - began), 0.1))
        elif self._always_rests:
            time.sleep(min(time.monotonic() - began, 0.1))

    def _scoring_is_live(self) -> bool:
        if time.monotonic() > self._next_look:
            recent = decisions.c.id >= first_id_at(datetime.now(UTC) - timedelta(seconds=1))
            found = self._db.all(select(decisions.c.id).where(recent).limit(_LIVE_DECISIONS))
            self._live = len(found) == _LIVE_DECISIONS
            self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS
        return self._live
