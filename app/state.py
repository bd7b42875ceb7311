"""What one process holds while it runs."""

import asyncio
import time
from functools import partial

from app.db import facts
from app.db.database import Database
from app.decisions.committing import Groups, Writer
from app.decisions.record import Record
from app.fresh import Fresh
from app.jobs.pool import Pool
from app.jobs.runner import Runner
from app.jobs.scratch import Scratch
from app.keys import service as keys
from app.scoring import single
from app.scoring.catalog import Catalog
from app.settings import Settings


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = db = Database(settings.database)
        self.writable = Fresh(lambda _: _try_writing(db))

        self.callers = Fresh(partial(keys.identify, db, keys.admin_key(settings)))
        self.call_counts: dict[str, tuple[int, int]] = {}

        self.catalog = Catalog(db)
        self.writer = Writer(db)
        self.singles = Groups(self.writer, single.decide)
        self.batches: Groups[Record] = Groups(self.writer, list)

        self.scratch = Scratch(settings.scratch_dir)
        self.pool = Pool(settings, self.singles.is_live)
        self.runner = Runner(db, self.pool, self.scratch)
        self.task_slots = asyncio.Semaphore(settings.task_slots)
        self.open_tasks = 0


def _try_writing(db: Database) -> None:
    db.check_room()
    facts.put(db, "last_probe", str(time.time()))
