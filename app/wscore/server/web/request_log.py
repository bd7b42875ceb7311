"""Each request's id, its line in the log and its count in the metrics."""

import asyncio
import random
import re
import time

from wscore.server import logs
from wscore.server.web import metrics

_is_plain = re.compile(rb"[\w.-]{1,64}").fullmatch


def request_id_for(given: bytes | None) -> str:
    """The caller's `X-Request-Id` if it is plain, else a new one."""
    return given.decode() if given and _is_plain(given) else random.randbytes(8).hex()


class RequestLog:
    """Requests that end in the same round of the event loop are written together."""

    def __init__(self, *, logs_all: bool) -> None:
        self._logs_all = logs_all
        self._ended: list[tuple[str, str, str, int, float, str | None]] = []

    def add(
        self,
        request_id: str,
        method: str,
        route: str,
        status: int,
        began: float,
        key_id: str | None,
    ) -> None:
        """`route` is the template. A path or a query may hold an applicant's reference."""
        if not self._ended:
            asyncio.get_running_loop().call_soon(self._write)
        seconds = time.perf_counter() - began
        self._ended.append((request_id, method, route, status, seconds, key_id))

    def _write(self) -> None:
        ended, self._ended, now = self._ended, [], logs.now()
        for _, method, route, status, seconds, _ in ended:
            metrics.request_timer(method, route, status).observe(seconds)
        logs.write_lines(
            [
                {
                    "time": now,
                    "level": "error" if status >= 500 else "info",
                    "event": "request",
                    "request_id": request_id,
                    "method": method,
                    "route": route,
                    "status": status,
                    "ms": int(seconds * 100_000) / 100,
                    "key_id": key_id,
                }
                for request_id, method, route, status, seconds, key_id in ended
                if self._logs_all or status >= 500
            ]
        )
