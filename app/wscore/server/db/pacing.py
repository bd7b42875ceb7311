"""Bulk writes give way to decisions, which share their disk and, on SQLite, their lock."""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from wscore.server.db.database import Database
from wscore.server.db.tables import decisions
from wscore.server.ids import first_id_at

# This many single decisions within the last second, on any replica, mean live traffic.
_LIVE_DECISIONS = 5
_LIVE_FOR_SECONDS = 0.1
_REST_FOR_EACH_SECOND = 3
_LONGEST_WAIT_SECONDS = 0.5
_TIME = struct.Struct("d")
# What writing or deleting an indexed row costs, beside its own bytes.
ROW_BYTES = 512


def rest_after(seconds: float) -> float:
    """How long to give way to live scoring after work that held it up."""
    return min(_REST_FOR_EACH_SECOND * seconds, 0.1)


class Pace:
    def __init__(self, db: Database, *, patient: bool = False) -> None:
        """`patient` work leaves SQLite's lock free half the time, so that even a lone decision,
        which only polls for it, soon gets it."""
        self._db, self._always_rests = db, patient and db.is_sqlite
        self._live_until = 0.0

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
            rest = rest_after(time.monotonic() - began)
            time.sleep(rest + self._after_others(rest))
        elif self._always_rests:
            time.sleep(min(time.monotonic() - began, 0.1))

    def _after_others(self, rest: float) -> float:
        """Book a rest after those that other writers have booked, and return the wait for it.

        Several writers then take no more of the disk than one. A race costs only a shorter rest.
        """
        if self._db.local_folder is None:
            return 0
        file = os.open(self._db.local_folder / "pace", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            now, (booked_until,) = time.time(), _TIME.unpack(os.pread(file, 8, 0).ljust(8, b"\0"))
            wait: float = min(max(booked_until - now, 0), _LONGEST_WAIT_SECONDS)
            os.pwrite(file, _TIME.pack(now + wait + rest), 0)
            return wait
        finally:
            os.close(file)

    def _scoring_is_live(self) -> bool:
        if time.monotonic() <= self._live_until:
            return True
        recent = decisions.c.id >= first_id_at(datetime.now(UTC) - timedelta(seconds=1))
        singles = select(decisions.c.id).where(recent).filter_by(kind="single")
        is_live = len(self._db.all(singles.limit(_LIVE_DECISIONS))) == _LIVE_DECISIONS
        if is_live:
            self._live_until = time.monotonic() + _LIVE_FOR_SECONDS
        return is_live
