"""The outermost layer: a request id, the access log and the metrics, in plain ASGI for speed.

It also answers a request that was cut off.
"""

import asyncio
import random
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wscore.errors import Unavailable
from wscore.server import logs
from wscore.server.web import metrics, problems
from wscore.server.web.headers import header

# In a request's state: the problem for which it was cancelled, and a mark that forbids that.
CUT_OFF = "cut_off"
MUST_FINISH = "must_finish"
_is_plain = re.compile(r"[\w.-]{1,64}", re.ASCII).fullmatch


class RequestLogging:
    def __init__(self, app: ASGIApp, *, log_requests: bool) -> None:
        self._app = app
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        request_id = header(scope, b"x-request-id")
        if not (request_id and _is_plain(request_id)):
            request_id = f"{random.getrandbits(64):016x}"
        status = 0

        async def tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, tagged)
        except asyncio.CancelledError:
            if not status:
                # Uvicorn gives no reason when it cancels what is left at the end of its drain.
                stopping = Unavailable("The server is stopping. Try again.", code="shutting_down")
                await problems.respond(scope["state"].get(CUT_OFF, stopping))(
                    scope, receive, tagged
                )
        except Exception:
            # Starlette raises again what it has answered, and the server would log the message.
            status = status or 500

        seconds = time.perf_counter() - started
        # The template, never the path or the query: they may hold an applicant's reference.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if "route" in scope else "other"
        metrics.count_request(method, route, status, seconds)
        if self._log_requests or status >= 500:
            caller = scope["state"].get("caller")
            logs.write(
                "error" if status >= 500 else "info",
                "request",
                request_id=request_id,
                method=method,
                route=route,
                status=status,
                ms=round(seconds * 1000, 2),
                key_id=caller and caller.id,
            )
        return None
