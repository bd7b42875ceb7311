"""Around every ASGI request: its id, its line in the log, and its answer if it is cut off."""

import asyncio
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wscore.errors import Problem, Unavailable
from wscore.server.web import problems
from wscore.server.web.request_log import request_id_for

# In a request's state: the problem for which it was cancelled, and a mark that forbids that.
CUT_OFF = "cut_off"
MUST_FINISH = "must_finish"


def shutting_down() -> Problem:
    return Unavailable("The server is stopping. Try again.", code="shutting_down")


class OuterLayer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, state, status = time.perf_counter(), scope["state"], 0
        request_id = request_id_for(dict(reversed(scope["headers"])).get(b"x-request-id"))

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
                problem = state.get(CUT_OFF) or shutting_down()
                await problems.respond(problem)(scope, receive, tagged)
        except Exception:
            # Starlette raises again what it has answered, and the server would log the message.
            status = status or 500

        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if "route" in scope else "other"
        key_id = state["caller"].id if "caller" in state else None
        state["service"].request_log.add(request_id, method, route, status, began, key_id)
        return None
