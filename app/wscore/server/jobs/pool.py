"""Child processes, started when first needed and then kept warm."""

import asyncio
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import orjson
import psutil

from wscore.errors import Unavailable
from wscore.limits import MIB
from wscore.server import logs
from wscore.server.callers import Caller
from wscore.server.jobs import cores, warming
from wscore.server.jobs.queue import Lease
from wscore.server.jobs.task_context import Reply
from wscore.server.problem_details import ProblemRead, out_of_memory
from wscore.server.settings import Settings

# All but one child end after this long without work.
_SPARE_SECONDS = 60
# Allocators keep what they once held, so a child that has done big work is replaced.
_MOST_IDLE_BYTES = 1024 * MIB
_WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class TaskRequest:
    task: str
    arguments: dict[str, Any]
    caller: Caller
    scratch: Path
    content_type: str = ""
    lease: Lease | None = None


class Pool:
    def __init__(self, settings: Settings, is_scoring: Callable[[], bool]) -> None:
        self._is_scoring = is_scoring
        self._most_bytes = settings.job_memory_mib * MIB
        self._most_bytes_in_all = settings.work_memory_mib * MIB
        self._most_idle_bytes = min(_MOST_IDLE_BYTES, self._most_bytes * 3 // 4)
        self._environment = warming.child_environment(settings)
        # Each with the time at which it fell idle, the latest last.
        self._idle: list[tuple[Process, float]] = []
        # Each with its memory when last looked at.
        self._busy: dict[Process, int] = {}
        self._spares_one: WeakKeyDictionary[Process, bool] = WeakKeyDictionary()

    async def run(
        self, request: TaskRequest, progress: Callable[[float], None] | None = None
    ) -> Reply:
        """Carry out a task, raising its problem if it has one. Cancelling kills the child."""
        child = await self._take()
        self._busy[child] = 0
        try:
            answer = await self._converse(child, request, progress)
        except BaseException:
            await _kill(child)
            raise
        finally:
            self._busy.pop(child, None)
        if _own_bytes(child) < self._most_idle_bytes:
            self._idle.append((child, time.monotonic()))
        else:
            await _kill(child)
        if "problem" in answer:
            raise ProblemRead(**answer["problem"]).problem()
        return Reply(**answer["reply"])

    def give_way(self) -> None:
        """Scoring has begun. Its first decisions should not wait for the next watch."""
        for child in self._busy:
            self._confine(child, spare_one=True)

    def _confine(self, child: Process, *, spare_one: bool) -> None:
        # Confining it again could catch a thread that has left its cores to hold the lock.
        if not (spare_one and self._spares_one.get(child)):
            cores.confine(child.pid, spare_one=spare_one)
        self._spares_one[child] = spare_one

    async def shrink(self) -> None:
        while len(self._idle) > 1 and time.monotonic() - self._idle[0][1] > _SPARE_SECONDS:
            await _kill(self._idle.pop(0)[0])

    async def close(self) -> None:
        while self._idle:
            await _kill(self._idle.pop()[0])

    async def _take(self) -> Process:
        while self._idle:
            if (child := self._idle.pop()[0]).returncode is None:
                return child
        # -P keeps the working folder off the import path.
        command = (sys.executable, "-P", "-m", "wscore.server.jobs.child")
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, limit=64 * MIB, env=self._environment
        )

    async def _converse(
        self, child: Process, request: TaskRequest, progress: Callable[[float], None] | None
    ) -> dict[str, Any]:
        assert child.stdin and child.stdout
        child.stdin.write(orjson.dumps(request, default=_plain, option=orjson.OPT_APPEND_NEWLINE))
        while True:
            self._confine(child, spare_one=self._is_scoring())
            with suppress(TimeoutError):
                async with asyncio.timeout(_WATCH_SECONDS):
                    line = await child.stdout.readline()
                if not line.endswith(b"\n"):
                    logs.write("error", "child died", status=await child.wait())
                    raise Unavailable(
                        "The process doing the work died, most likely for lack of memory. "
                        "Try again, or send less data.",
                        code="worker_died",
                    )
                message: dict[str, Any] = orjson.loads(line)
                if "progress" not in message:
                    return message
                if progress:
                    progress(message["progress"])
            await self._check_memory(child)

    async def _check_memory(self, child: Process) -> None:
        """When the children hold too much together, the idle ones go first, then the largest."""
        self._busy[child] = own = _own_bytes(child)
        if own > self._most_bytes:
            raise out_of_memory()
        sizes = [*self._busy.values(), *(_own_bytes(idle) for idle, _ in self._idle)]
        if sum(sizes) > self._most_bytes_in_all:
            if self._idle:
                await self.close()
            elif len(sizes) > 1 and own == max(sizes):
                raise Unavailable(
                    "The work under way needs more memory than there is. Try again later.",
                    code="overloaded",
                )


def _plain(value: object) -> object:
    return sorted(value) if isinstance(value, frozenset) else str(value)


def _own_bytes(child: Process) -> int:
    """Resident memory, less libraries and mapped uploads, which the system can drop at will."""
    try:
        memory = psutil.Process(child.pid).memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))


async def _kill(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.wait()
