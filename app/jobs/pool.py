"""Child processes, started when first needed and then kept warm."""

import asyncio
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import psutil

from app.errors import Unavailable
from app.failures import ProblemRead, out_of_memory
from app.jobs.queue import Lease
from app.jobs.work import Reply
from app.keys.service import Caller
from app.settings import MIB, Settings

_MOST_IDLE = 2
# Allocators keep what they once held, so a child that has done big work is replaced.
_MOST_IDLE_BYTES = 1024 * MIB
_WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class Order:
    task: str
    arguments: dict[str, Any]
    caller: Caller
    scratch: Path
    content_type: str = ""
    lease: Lease | None = None


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._most_bytes = settings.job_memory_mib * MIB
        self._idle: list[Process] = []

    async def run(self, order: Order, progress: Callable[[float], None] | None = None) -> Reply:
        """Carry out a task, raising its problem if it has one. Cancelling kills the child."""
        child = await self._take()
        try:
            answer = await self._converse(child, order, progress)
        except BaseException:
            await _kill(child)
            raise
        if len(self._idle) < _MOST_IDLE and _resident_bytes(child) < _MOST_IDLE_BYTES:
            self._idle.append(child)
        else:
            await _kill(child)
        if "problem" in answer:
            raise ProblemRead(**answer["problem"]).problem()
        return Reply(**answer["reply"])

    async def close(self) -> None:
        while self._idle:
            await _kill(self._idle.pop())

    async def _take(self) -> Process:
        while self._idle:
            if (child := self._idle.pop()).returncode is None:
                return child
        # -P keeps the working folder off the import path.
        command = (sys.executable, "-P", "-m", "app.jobs.child")
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, limit=64 * MIB
        )

    async def _converse(
        self, child: Process, order: Order, progress: Callable[[float], None] | None
    ) -> dict[str, Any]:
        assert child.stdin and child.stdout
        child.stdin.write(orjson.dumps(order, default=_plain, option=orjson.OPT_APPEND_NEWLINE))
        while True:
            with suppress(TimeoutError):
                line = await asyncio.wait_for(child.stdout.readline(), _WATCH_SECONDS)
                if not line.endswith(b"\n"):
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
            if _resident_bytes(child) > self._most_bytes:
                raise out_of_memory()


def _plain(value: object) -> object:
    return sorted(value) if isinstance(value, frozenset) else str(value)


def _resident_bytes(child: Process) -> int:
    try:
        return int(psutil.Process(child.pid).memory_info().rss)
    except psutil.Error:
        return 0


async def _kill(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.wait()
