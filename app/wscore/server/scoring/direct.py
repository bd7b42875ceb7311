"""One applicant, from the socket to the recorder and back, with no ASGI request in between.

ASGI's task, scope and messages cost as much as the decision does. This way is only for a request
that is in order and whose key and model are at hand. Any other becomes a usual request, so that
every refusal of a request is worded in one place.
"""

import asyncio
import re
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, RequestResponseCycle

from wscore.errors import Problem
from wscore.server.db.reach import is_plainly_within
from wscore.server.models.scorer_cache import ScorerCache
from wscore.server.record import records
from wscore.server.record.records import Record
from wscore.server.scoring import single
from wscore.server.scoring.recorder import Recorder
from wscore.server.web import access, problems
from wscore.server.web.bodies import QUICK_BYTES
from wscore.server.web.connection import Connection
from wscore.server.web.request_log import request_id_for
from wscore.server.web.state import State

_ROUTE = "/v1/models/{model}/score"
_match = re.compile(rb"/v1/models/([\w.-]+)/score").fullmatch
# These headers ask for more than a plain answer.
_is_plain = frozenset({b"content-encoding", b"origin"}).isdisjoint


class ScoringConnection(Connection):
    # The body so far of a request that may still go the direct way.
    _body: bytes | None = None
    _model = ""
    # A decision waits for its commit.
    _is_recording = False
    _keeps_alive = True
    _last_key_id: str | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._state: State = self.app_state["service"]
        self._scorers: ScorerCache = self.app_state["scorers"]
        self._recorder: Recorder = self.app_state["recorder"]

    def on_headers_complete(self) -> None:
        found, parser = _match(self.url), self.parser
        if (
            found
            and not (self._is_recording or self.answering or self.flow.write_paused)
            and not (self.expect_100_continue or parser.should_upgrade())
            and parser.get_method() == b"POST"
        ):
            self._body, self._model = b"", found[1].decode()
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._body is None:
            super().on_body(body)
        else:
            self._body += body
            if len(self._body) > QUICK_BYTES:
                self._go_the_usual_way()

    def on_message_complete(self) -> None:
        if self._body is not None and self._submit(self._body):
            self._body, self._is_parsing, self._head_bytes = None, False, 0
        else:
            self._go_the_usual_way()
            super().on_message_complete()

    def _go_the_usual_way(self) -> None:
        if self._body is not None:
            body, self._body = self._body, None
            super().on_headers_complete()
            super().on_body(body)

    def _submit(self, body: bytes) -> bool:
        self._began = time.perf_counter()
        headers, model = dict(reversed(self.headers)), self._model
        retry_key = headers.get(b"idempotency-key")
        try:
            caller = access.cached_caller(self._state, headers[b"authorization"].decode("latin-1"))
            if not (_is_plain(headers) and is_plainly_within(caller, "models", model)):
                return False
            applicant = single.read(self._scorers.cached_scorer(model), body)
            retry = None if retry_key is None else retry_key.decode("latin-1")
            origin = records.origin(caller.id, model, retry, body)
            access.permit(self._state, caller, ("score",))
            self._recorder.singles.add((applicant, origin), len(body), self)
        except Exception:
            return False
        self._is_recording, self._last_key_id = True, caller.id
        self._request_id = request_id_for(headers.get(b"x-request-id"))
        parser = self.parser
        self._keeps_alive = parser.should_keep_alive() and parser.get_http_version() != "1.0"
        return True

    # The recorder answers through these three, as it would through a future.

    def cancelled(self) -> bool:
        return not self._is_recording

    def set_result(self, record: Record) -> None:
        head = b"x-decision-id: %s\r\ncontent-length: %d\r\ncontent-type: application/json\r\n"
        self._answer(200, head % (record.id.encode(), len(record.response)), record.response)

    def set_exception(self, problem: BaseException) -> None:
        response = problems.respond(problem)
        head = b"".join([b"%s: %s\r\n" % header for header in response.raw_headers])
        self._answer(response.status_code, head, bytes(response.body))

    def _answer(self, status: int, head: bytes, body: bytes) -> None:
        self._is_recording, transport, request_id = False, self.transport, self._request_id
        for header in self.server_state.default_headers:
            head += b"%s: %s\r\n" % header
        if not self._keeps_alive:
            head += b"connection: close\r\n"
        if not transport.is_closing():
            parts = (STATUS_LINE[status], head, request_id.encode(), body)
            transport.write(b"%s%sx-request-id: %s\r\n\r\n%s" % parts)
            if not self._keeps_alive:
                transport.close()
            elif self.pipeline:
                self.on_response_complete()
        self._state.request_log.add(
            request_id, "POST", _ROUTE, status, self._began, self._last_key_id
        )

    # What the connection must know of a request that goes the direct way.

    @property
    def is_busy(self) -> bool:
        return self._is_recording or super().is_busy

    @property
    def key_id(self) -> str | None:
        return super().key_id or self._last_key_id

    def count_wait(self, seconds: float) -> None:
        # A body that is slow to come is then held to its key, and to the usual deadline.
        self._go_the_usual_way()
        super().count_wait(seconds)

    def cut_off(self, problem: Problem) -> None:
        if self._is_recording:
            self._keeps_alive = False
            self.set_exception(problem)
        else:
            super().cut_off(problem)

    def connection_lost(self, exc: Exception | None) -> None:
        # So that an unfinished request is logged.
        self._go_the_usual_way()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        self._go_the_usual_way()
        if self._is_recording:
            self._keeps_alive = False
        else:
            super().shutdown()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if self._is_recording:
            # Answers must leave in the order of their requests.
            self.flow.pause_reading()
            self.pipeline.appendleft((cycle, app))
        else:
            super()._start_asgi_task(cycle, app)
