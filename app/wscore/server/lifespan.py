"""A process's start and shutdown, and the background work in between."""

import asyncio
import fcntl
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from types import FrameType
from typing import TypedDict

from wscore.server import logs
from wscore.server.callers import ADMIN
from wscore.server.db import blobs
from wscore.server.db.database import MAX_CONNECTIONS, Database
from wscore.server.erasure import retention
from wscore.server.jobs import warming
from wscore.server.jobs.pool import Pool, TaskRequest
from wscore.server.keys import service as keys
from wscore.server.models import store
from wscore.server.models.scorer_cache import ScorerCache
from wscore.server.problem_details import as_problem
from wscore.server.scoring.recorder import Recorder
from wscore.server.settings import Settings
from wscore.server.ttl_cache import RENEWING_THREADS
from wscore.server.web import metrics
from wscore.server.web.state import State
from wscore.server.web.watchdog import Watchdog

_SWEEP_SECONDS = 10
_CLOSING_SECONDS = 4


class Running(TypedDict):
    """The ASGI state, of which each request gets a copy."""

    service: State
    scorers: ScorerCache
    recorder: Recorder
    watchdog: Watchdog


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Running]:
    """The state, with its jobs and housekeeping going on in the background."""
    # These, the caches' threads and the recorder's make one thread for each database connection.
    threads = ThreadPoolExecutor(MAX_CONNECTIONS - RENEWING_THREADS - 1)
    asyncio.get_running_loop().set_default_executor(threads)
    db = Database(settings.database, settings.data_dir)
    recorder = Recorder(db)
    identify = partial(keys.identify, db, keys.admin_key(settings))
    state = State(settings, db, identify, recorder.singles.is_live)
    recorder.singles.on_waking = state.pool.give_way
    watchdog = Watchdog(state)
    _stop_with_supervisor()
    chores = [
        asyncio.create_task(watchdog.keep_deadlines()),
        asyncio.create_task(watchdog.follow_revocations()),
        asyncio.create_task(_publish_load(state, recorder, watchdog)),
        asyncio.create_task(_compile_once(state, recorder.singles.is_live)),
        asyncio.create_task(state.runner.serve(settings.job_slots)),
        asyncio.create_task(_sweep_regularly(state)),
        asyncio.create_task(recorder.refusals.flush_regularly()),
        asyncio.create_task(retention.maintain_record(db, settings.retention_days)),
    ]
    try:
        with _also_on_stop(state.runner.end_waits):
            scorers = ScorerCache(db)
            yield Running(service=state, scorers=scorers, recorder=recorder, watchdog=watchdog)
    finally:
        if state.runner.is_draining:
            _exit_within(_CLOSING_SECONDS)
        watchdog.close()
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        await state.pool.close()
        recorder.close()
        state.scratch.close()
        state.db.close()


def _exit_within(seconds: float) -> None:
    """A thread that waits for a hung database cannot be interrupted, and Python would wait for it.
    Nothing that was answered is lost, and the leases of jobs run out by themselves."""

    def give_up() -> None:
        time.sleep(seconds)
        logs.write("error", "stopped without closing the database")
        os._exit(1)

    threading.Thread(target=give_up, daemon=True).start()


def _stop_with_supervisor() -> None:
    """With `--workers`, a killed supervisor must not leave servers behind that hold the port."""
    if supervisor := multiprocessing.parent_process():

        def watch() -> None:
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _also_on_stop(callback: Callable[[], None]) -> Iterator[None]:
    """Uvicorn tells the application of a shutdown only after the last request has ended."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers = {number: handler for number, handler in before.items() if callable(handler)}

    def handle(number: int, frame: FrameType | None) -> None:
        callback()
        handlers[signal.Signals(number)](number, frame)

    for number in handlers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


async def _compile_once(state: State, is_scoring: Callable[[], bool]) -> None:
    """Fill cold caches in a child that then ends. Of several servers, the first does it."""
    stamp, pool = warming.stamp(state.settings), Pool(state.settings, is_scoring)
    try:
        stamp.parent.mkdir(parents=True, exist_ok=True)
        with stamp.with_name("lock").open("w") as lock:
            # Waiting, rather than leaving, covers a first server that stops before it is done.
            while not stamp.exists():
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    task = "wscore.server.jobs.warming:compile_everything"
                    await pool.run(TaskRequest(task, {}, ADMIN, state.scratch.folder()))
                    return
                await asyncio.sleep(1)
    except Exception as error:
        as_problem(error)
    finally:
        await pool.close()


async def _publish_load(state: State, recorder: Recorder, watchdog: Watchdog) -> None:
    while True:
        running = state.task_slots.held.total()
        metrics.publish(
            connections=len(watchdog.connections),
            decisions_waiting=len(recorder.singles) + len(recorder.batches),
            task_slots=state.settings.task_slots,
            tasks_running=running,
            tasks_waiting=state.task_places.held.total() - running,
            job_slots=state.settings.job_slots,
        )
        await asyncio.sleep(0.5)


async def _sweep_regularly(state: State) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        await state.pool.shrink()
        for sweep in (
            state.scratch.sweep,
            partial(blobs.sweep, state.db),
            partial(store.sweep, state.db),
        ):
            try:
                await asyncio.to_thread(sweep)
            except Exception as error:
                as_problem(error)
