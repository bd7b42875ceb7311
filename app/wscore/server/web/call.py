"""What a route gets from its request: the service's state, the caller, and a way to run tasks."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.responses import FileResponse
from starlette.types import Receive, Scope, Send

from wscore.errors import Unavailable
from wscore.limits import MIB
from wscore.server.callers import Caller
from wscore.server.db.database import Database
from wscore.server.jobs import scratch
from wscore.server.jobs.pool import TaskRequest
from wscore.server.jobs.task_context import Reply
from wscore.server.web import bodies
from wscore.server.web.state import State

MAX_WAITING_TASKS = 64


class CallContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.state: State = request.state.service
        self.caller: Caller = request.state.caller
        self.db: Database = self.state.db

    async def run(self, task: str, /, **arguments: Any) -> Response:
        """Run a task in a child process, and answer with what it returns."""
        return await self._run(task, arguments, None)

    async def run_on_body(
        self, task: str, body: bytes | None = None, /, **arguments: Any
    ) -> Response:
        """The same, passing on the request's body as `Work.body`: unread, unless given here."""
        return await self._run(task, arguments, self.request if body is None else body)

    async def _run(
        self, task: str, arguments: dict[str, Any], body: Request | bytes | None
    ) -> Response:
        state = self.state
        if state.open_tasks >= MAX_WAITING_TASKS:
            raise Unavailable("Too much heavy work is waiting. Try again.", code="overloaded")
        folder = state.scratch.folder()
        state.open_tasks += 1
        try:
            if isinstance(body, bytes):
                await asyncio.to_thread((folder / "body").write_bytes, body)
            elif body is not None:
                await bodies.spool(body.stream(), folder / "body")
            content_type = self.request.headers.get("content-type", "")
            order = TaskRequest(task, arguments, self.caller, folder, content_type)
            async with state.task_slots:
                reply = await state.pool.run(order)
        except BaseException:
            await asyncio.to_thread(scratch.remove, folder)
            raise
        finally:
            state.open_tasks -= 1
        if reply.status == 202:
            state.runner.notify()
        return _SpooledResponse(reply, folder)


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
            await asyncio.to_thread(scratch.remove, self._folder)


async def _call(request: Request) -> CallContext:
    return CallContext(request)


Call = Annotated[CallContext, Depends(_call)]
