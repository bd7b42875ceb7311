"""The outermost layer: a request id, the access log and the metrics, in plain ASGI for speed."""

import random
import re
import time
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wscore.server import logs
from wscore.server.web import metrics
from wscore.server.web.headers import header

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
        status = 500

        async def tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        # Starlette raises again what it has answered, and the server would log the message.
        with suppress(Exception):
            await self._app(scope, receive, tagged)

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
