"""What every route of one process shares. Features keep their own state beside it."""

import time
from collections.abc import Callable

from wscore.server.callers import Caller
from wscore.server.db import key_values
from wscore.server.db.database import Database
from wscore.server.jobs.pool import Pool
from wscore.server.jobs.runner import Runner
from wscore.server.jobs.scratch import Scratch
from wscore.server.jobs.shares import Places, Slots, Turns
from wscore.server.settings import Settings
from wscore.server.ttl_cache import TtlCache
from wscore.server.web.request_log import RequestLog

MAX_OPEN_TASKS = 128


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
        self.request_log = RequestLog(logs_all=settings.log_level == "info")
        self.is_scoring = is_scoring
        self.task_places = Places(MAX_OPEN_TASKS)
        self.task_slots = Slots(settings.task_slots, spare=1)
        # Erasure has its own slot, so that it never waits behind training.
        self.admin_slot = Slots(1)
        self.turns = Turns(is_scoring)


def _try_writing(db: Database) -> None:
    db.check_room()
    key_values.put(db, "last_probe", str(time.time()))
