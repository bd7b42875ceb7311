"""Takes jobs from the queue and sees each to its end."""

import asyncio
from asyncio import to_thread
from collections import deque
from contextlib import suppress

import orjson

from wscore.errors import Problem, Unavailable
from wscore.server import logs
from wscore.server.callers import Caller
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow
from wscore.server.jobs import queue, scratch
from wscore.server.jobs.kinds import JOB_TASKS
from wscore.server.jobs.pool import Pool, TaskRequest
from wscore.server.jobs.schemas import JobRead
from wscore.server.jobs.shares import Slots
from wscore.server.problem_details import as_problem

_POLL_SECONDS = 0.25
_LOOK_SECONDS = 0.002
_RENEW_SECONDS = 0.5


class Runner:
    def __init__(self, db: Database, pool: Pool, folders: scratch.Scratch) -> None:
        self._db, self._pool, self._folders = db, pool, folders
        self._changed = asyncio.Event()
        self._next_look = Slots(1)
        self.is_draining = False

    def end_waits(self) -> None:
        """A long wait would hold up a shutdown; its client asks another replica."""
        self.is_draining = True

    def notify(self) -> None:
        """A job has changed here. Changes made by other processes are found by polling."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait(
        self, caller: Caller, job_id: str, seconds: float, kind: str | None = None
    ) -> JobRead:
        """The job once it has ended, or as it stands after `seconds`."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        while True:
            changed = self._changed
            job = await to_thread(queue.get, self._db, caller, job_id, kind)
            if job.ended or self.is_draining or clock() >= deadline:
                return job
            await _wait_for(changed, min(_POLL_SECONDS, deadline - clock()))
            # However many callers wait, the database is asked only so often.
            await self._next_look.acquire(caller.id)
            asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._next_look.release, caller.id)

    async def serve(self, slots: int) -> None:
        """Run up to `slots` jobs at a time, until cancelled."""
        free = asyncio.Semaphore(slots)
        async with asyncio.TaskGroup() as running:
            while await free.acquire():
                job = await self._next_job()
                running.create_task(self._run(job)).add_done_callback(lambda _: free.release())

    async def _next_job(self) -> DbRow:
        while True:
            changed, pause = self._changed, _POLL_SECONDS
            try:
                if job := await to_thread(queue.claim, self._db):
                    return job
            except Exception as error:
                as_problem(error)
                pause = 2
            await _wait_for(changed, pause)

    async def _run(self, job: DbRow) -> None:
        lease = queue.Lease(job.id, job.lease)
        try:
            try:
                await self._attempt(job, lease)
            except asyncio.CancelledError:
                await to_thread(queue.give_back, self._db, lease, counts=False)
                raise
            except Exception as error:
                await self._settle(job, lease, as_problem(error))
        except Exception as error:
            # The database is away. The lease will run out, and the job be taken again.
            as_problem(error)
        self.notify()

    async def _attempt(self, job: DbRow, lease: queue.Lease) -> None:
        if job.attempts > queue.MAX_ATTEMPTS:
            raise Unavailable(
                f"The job was interrupted {queue.MAX_ATTEMPTS} times. Submit it again.",
                code="too_many_attempts",
            )
        # Only the latest progress figure is stored.
        progress = deque([0.0], maxlen=1)
        caller = Caller(job.key_id, job.key_id, frozenset())
        folder = self._folders.folder()
        request = TaskRequest(
            JOB_TASKS[job.kind], orjson.loads(job.arguments), caller, folder, lease=lease
        )
        work = asyncio.create_task(self._pool.run(request, progress.append))
        try:
            while not (await asyncio.wait([work], timeout=_RENEW_SECONDS))[0]:
                if not await self._renew(lease, progress[-1]):
                    return
            work.result()
        finally:
            work.cancel()
            await asyncio.wait([work])
            await to_thread(scratch.remove, folder)

    async def _renew(self, lease: queue.Lease, progress: float) -> bool:
        try:
            return await to_thread(queue.renew, self._db, lease, progress)
        except Exception as error:
            # The job continues, since the lease is checked again when the result is stored.
            as_problem(error)
            return True

    async def _settle(self, job: DbRow, lease: queue.Lease, problem: Problem) -> None:
        logs.write("warning", "job attempt failed", job_id=job.id, code=problem.code)
        if problem.status == Unavailable.status and job.attempts < queue.MAX_ATTEMPTS:
            await to_thread(queue.give_back, self._db, lease, counts=True)
        else:
            await to_thread(queue.fail, self._db, lease, problem)


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
