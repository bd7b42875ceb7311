"""What every route of one process shares. Features keep their own state beside it."""

import asyncio
import time
from collections.abc import Callable

from wscore.server.callers import Caller
from wscore.server.db import key_values
from wscore.server.db.database import Database
from wscore.server.jobs.pool import Pool
from wscore.server.jobs.runner import Runner
from wscore.server.jobs.scratch import Scratch
from wscore.server.settings import Settings
from wscore.server.ttl_cache import TtlCache


class State:
    def __init__(
        self,
        settings: Settings,
        db: Database,
        identify: Callable[[str], Caller],
        is_scoring: Callable[[], bool],
    ) -> None:
        self.settings, self.db = settings, db
        self.writable = TtlCache(lambda _: _try_writing(db))
        self.callers = TtlCache(identify)
        self.call_counts: dict[str, tuple[int, int]] = {}
        self.scratch = Scratch(settings.scratch_dir)
        self.pool = Pool(settings, is_scoring)
        self.runner = Runner(db, self.pool, self.scratch)
        self.task_slots = asyncio.Semaphore(settings.task_slots)
        self.open_tasks = 0


def _try_writing(db: Database) -> None:
    db.check_room()
    key_values.put(db, "last_probe", str(time.time()))
