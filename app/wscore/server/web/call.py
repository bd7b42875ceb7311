"""What a route gets from its request: the service's state, the caller, and a way to run tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.responses import FileResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from wscore.limits import MIB
from wscore.server.callers import Caller
from wscore.server.db.database import Database
from wscore.server.jobs import scratch
from wscore.server.jobs.pool import TaskRequest
from wscore.server.jobs.task_context import Reply
from wscore.server.web import bodies
from wscore.server.web.access import identify
from wscore.server.web.outer_layer import MUST_FINISH
from wscore.server.web.state import State

_LIVE_BYTES_A_SECOND = 64 * MIB


class CallContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.state: State = request.state.service
        self.caller: Caller = request.state.caller
        self.db: Database = self.state.db
        self._is_for_admins = getattr(request.state, "is_for_admins", False)

    async def run(self, task: str, /, **arguments: Any) -> Response:
        """Run a task in a child process, and answer with what it returns."""
        return await self._run(task, arguments, None)

    async def run_on_body(
        self, task: str, body: AsyncIterator[bytes] | None = None, /, **arguments: Any
    ) -> Response:
        """The same, passing on `body`, or else the request's own, as `TaskContext.body`."""
        return await self._run(task, arguments, body or self.request.stream())

    async def stream(self, task: str, /, **arguments: Any) -> Response:
        """Answer with the replies of a task that is run again and again, so that a slow reader
        holds no process. Each run gets, as `step`, the `next_step` of the reply before.

        If a later run fails the connection breaks off, which a client cannot take for the end.
        """

        async def run(step: Any) -> tuple[Reply, bytes]:
            folder = self.state.scratch.folder()
            try:
                reply = await self._carry_out(task, arguments | {"step": step}, folder)
                return reply, await asyncio.to_thread(Path(reply.content).read_bytes)
            finally:
                await _remove(folder)

        async def blocks(reply: Reply, block: bytes) -> AsyncIterator[bytes]:
            with self._place():
                yield block
                while reply.next_step is not None:
                    reply, block = await run(reply.next_step)
                    yield block

        with self._place():
            first, block = await run(None)
        return StreamingResponse(
            blocks(first, block), first.status, first.headers, first.media_type
        )

    async def _run(
        self, task: str, arguments: dict[str, Any], body: AsyncIterator[bytes] | None
    ) -> Response:
        with self._place():
            folder = self.state.scratch.folder()
            try:
                if body:
                    await bodies.spool(self._in_turns(body), folder / "body")
                reply = await self._carry_out(task, arguments, folder)
            except BaseException:
                await _remove(folder)
                raise
        if reply.status == 202:
            self.state.runner.notify()
        return _SpooledResponse(reply, folder)

    async def _in_turns(self, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """While applicants are being scored, all large bodies together arrive at a set pace."""
        async for block in body:
            if self.state.is_scoring():
                await self.state.turns.take(self.caller.id, len(block) / _LIVE_BYTES_A_SECOND)
            yield block

    def _place(self) -> AbstractContextManager[None]:
        """An admin's task is never refused, and is finished even if its caller leaves."""
        if self._is_for_admins:
            self.request.scope["state"][MUST_FINISH] = True
            return nullcontext()
        return self.state.task_places.hold(self.caller.id)

    async def _carry_out(self, task: str, arguments: dict[str, Any], folder: Path) -> Reply:
        content_type = self.request.headers.get("content-type", "")
        order = TaskRequest(task, arguments, self.caller, folder, content_type)
        slots = self.state.admin_slot if self._is_for_admins else self.state.task_slots
        async with slots.hold(self.caller.id):
            # The key may have been revoked during the wait.
            await identify(self.request.scope)
            return await self.state.pool.run(order)


async def _remove(folder: Path) -> None:
    await asyncio.shield(asyncio.to_thread(scratch.remove, folder))


class _SpooledResponse(FileResponse):
    """Sends a task's reply from its folder, and removes the folder even if the client hangs up."""

    chunk_size = MIB

    def __init__(self, reply: Reply, folder: Path) -> None:
        super().__init__(
            reply.content, reply.status, reply.headers, reply.media_type, filename=reply.filename
        )
        self._folder = folder
        # Each reply is made anew, so ranges and validators would mean nothing.
        del self.headers["accept-ranges"]

    def set_stat_headers(self, stat_result: Any) -> None:
        self.headers["content-length"] = str(stat_result.st_size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__({**scope, "headers": []}, receive, send)
        finally:
            await _remove(self._folder)


async def _call(request: Request) -> CallContext:
    return CallContext(request)


Call = Annotated[CallContext, Depends(_call)]
