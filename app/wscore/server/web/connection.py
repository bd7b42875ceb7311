"""One HTTP connection: uvicorn's protocol, plus deadlines and limits on memory."""

import asyncio
from http import HTTPStatus
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from wscore.errors import Invalid, Problem
from wscore.limits import MAX_SINGLE_BODY_BYTES
from wscore.server.web.outer_layer import CUT_OFF, MUST_FINISH

MAX_HEAD_BYTES = 128 << 10
MAX_HEADERS = 200
MAX_PIPELINED = 100
# A client that has moved this much of a body or an answer gets its full time again.
PROGRESS_BYTES = 16 << 10
# What a header's objects take, besides its text.
_HEADER_BYTES = 150


class Connection(HttpToolsProtocol):
    # The request that is being answered. `cycle` is the one that was last parsed.
    answering: RequestResponseCycle | None = None
    # Seconds that the server has waited for the client since it last made progress.
    waited = 0.0

    _task: asyncio.Task[None]
    _is_parsing = False
    _progress = 0
    _unsent = 0
    # Since the last byte of any body.
    _head_bytes = 0
    _request_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.url, self.headers = b"", []
        self._watchdog = self.app_state["watchdog"]
        self._watchdog.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._watchdog.discard(self)
        if self.answering:
            self.answering.disconnected = True
            self._cancel(self.answering, Invalid("The client hung up.", code="client_gone"))

    @property
    def is_busy(self) -> bool:
        return self.answering is not None

    @property
    def is_idle(self) -> bool:
        """Between two requests, with the first one's answer sent."""
        unfinished = self._is_parsing or self.is_busy or self.transport.get_write_buffer_size()
        return bool(self.url) and not unfinished

    @property
    def key_id(self) -> str | None:
        cycle = self.answering or self.cycle
        caller = cycle and cycle.scope["state"].get("caller")
        return caller.id if caller else None

    def cut_off(self, problem: Problem) -> None:
        """Close, after answering the request under way with `problem` if that is still possible."""
        cycle = self.answering
        if cycle is None or cycle.response_started or self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            cycle.keep_alive = False
            self._cancel(cycle, problem)

    def _cancel(self, cycle: RequestResponseCycle, problem: Problem) -> None:
        state = cycle.scope["state"]
        # Only once, so that the request's own cleaning up is not interrupted.
        if not (CUT_OFF in state or MUST_FINISH in state):
            state[CUT_OFF] = problem
            # A task that is cancelled before its first step would answer nothing.
            self.loop.call_soon(self._task.cancel)

    def held_bytes(self) -> int:
        """An estimate of the memory that this client's requests and answers take."""
        # The rest of a longer body is on disk.
        in_memory = min(self._request_bytes, 2 * MAX_SINGLE_BODY_BYTES)
        objects = _HEADER_BYTES * len(self.headers) * (1 + len(self.pipeline))
        return in_memory + objects + self.transport.get_write_buffer_size()

    def count_wait(self, seconds: float) -> None:
        """Time counts against the client only while the server has nothing to do but wait."""
        unsent = self.transport.get_write_buffer_size()
        self._progress += max(self._unsent - unsent, 0)
        self._unsent = unsent
        if self._progress >= PROGRESS_BYTES:
            self.waited, self._progress = 0, 0
        elif unsent or not self.is_busy or self._awaits_body():
            self.waited += seconds

    def _awaits_body(self) -> bool:
        if self.answering is None:
            return False
        held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not held_back

    def resume_writing(self) -> None:
        super().resume_writing()
        self.waited = 0

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        self._request_bytes += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            return self._refuse(HTTPStatus.BAD_REQUEST)
        if self._head_bytes > MAX_HEAD_BYTES or len(self.headers) > MAX_HEADERS:
            return self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
        return self._watchdog.note(len(data))  # type: ignore[no-any-return]

    def _parse(self, data: bytes) -> None:
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                # The parser takes all after the head for another protocol, as Java's `h2c` offers.
                # A server may ignore the offer, so the request is parsed again without it.
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)

    def _head_without_upgrade(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            raise httptools.HttpParserError("no tunnel is offered")
        lines = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(lines))

    def _refuse(self, status: HTTPStatus) -> None:
        """What cannot be parsed is answered in plain text."""
        if not (self.answering and self.answering.response_started):
            self.transport.write(
                f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-type: text/plain\r\n"
                f"content-length: {len(status.phrase)}\r\nconnection: close\r\n\r\n"
                f"{status.phrase}".encode()
            )
        self.transport.close()

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            raise httptools.HttpParserError("too many requests were sent ahead")
        if not self.pipeline:
            self._request_bytes = self._head_bytes
        self.url, self.headers, self.expect_100_continue = b"", [], False
        self.waited, self._is_parsing = 0, True

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            # The scope is made only now, since a subclass may do without one.
            parsed = self.url, self.headers, self.expect_100_continue
            super().on_message_begin()
            self.url, self.headers, self.expect_100_continue = parsed
            self.scope["headers"] = self.headers
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        # The rest of a refused body is discarded, and does not extend the deadline.
        if not self.cycle.response_complete:
            self._progress += len(body)
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._is_parsing, self._head_bytes = False, 0
            self.cycle.more_body = False
            self.cycle.message_event.set()
            if not self.pipeline:
                # Only a connection that is being read can be seen to close.
                self.flow.resume_reading()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self.answering, self.waited = cycle, 0
        self._task = self.loop.create_task(cycle.run_asgi(app))
        self._task.add_done_callback(self.tasks.discard)
        self.tasks.add(self._task)

    def on_response_complete(self) -> None:
        """Uvicorn's own would start a timer for each request; the watchdog needs none."""
        self.answering, self.waited = None, 0
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())
