"""What one process holds while it runs."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from app.db import blobs, facts
from app.db.database import Database
from app.decisions.committing import Groups, Writer
from app.decisions.record import Record
from app.failures import as_problem
from app.fresh import Fresh
from app.jobs.pool import Pool
from app.jobs.runner import Runner
from app.jobs.scratch import Scratch
from app.keys import service as keys
from app.models import store
from app.scoring import single
from app.scoring.catalog import Catalog
from app.settings import Settings

_SWEEP_SECONDS = 10


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = db = Database(settings.database)
        self.writable = Fresh(lambda _: facts.put(db, "last_probe", str(time.time())))

        self.callers = Fresh(partial(keys.identify, db, keys.admin_key(settings)))
        self.call_counts: dict[str, tuple[int, int]] = {}

        self.catalog = Catalog(db)
        self.writer = Writer(db)
        self.singles = Groups(self.writer, single.decide)
        self.batches: Groups[Record] = Groups(self.writer, list)

        self.scratch = Scratch(settings.scratch_dir)
        self.pool = Pool(settings)
        self.runner = Runner(db, self.pool, self.scratch)
        self.task_slots = asyncio.Semaphore(settings.task_slots)
        self.open_tasks = 0


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[State]:
    """The state, with its jobs and housekeeping going on in the background."""
    state = State(settings)
    chores = [
        asyncio.create_task(state.runner.serve(settings.job_slots)),
        asyncio.create_task(_sweep_regularly(state)),
    ]
    try:
        yield state
    finally:
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        await state.pool.close()
        state.writer.close()
        state.scratch.close()
        state.db.close()


async def _sweep_regularly(state: State) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        for sweep in (
            state.scratch.sweep,
            partial(blobs.sweep, state.db),
            partial(store.sweep, state.db),
        ):
            try:
                await asyncio.to_thread(sweep)
            except Exception as error:
                as_problem(error)
