"""The child process: it reads a task request from each input line, and answers on its output."""

import ctypes
import errno
import gc
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import orjson
from pydantic import BaseModel

from wscore.errors import Problem
from wscore.server import logs
from wscore.server.callers import Caller
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.jobs import cores, warming
from wscore.server.jobs.body import Body
from wscore.server.jobs.queue import Lease
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.problem_details import ProblemRead, as_problem
from wscore.server.settings import Settings

_PR_SET_PDEATHSIG = 1
_IDLE_SECONDS = 0.5
Tell = Callable[[dict[str, Any]], None]


def main() -> None:
    _yield_to_parent()
    logs.configure()
    # What native code prints must not be taken for an answer, nor reach the log: it may hold data.
    answers, sys.stderr = os.fdopen(os.dup(1), "wb"), os.fdopen(os.dup(2), "w", buffering=1)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    # Imports and rows make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(50_000)

    def tell(message: dict[str, Any]) -> None:
        answers.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
        answers.flush()

    settings = Settings()
    db = Database(settings.database, settings.data_dir, while_locked=cores.unconfined)
    loading = warming.loading_steps(settings)
    for line in sys.stdin.buffer:
        tell(_carry_out(orjson.loads(line), db, settings, tell))
        if not _order_comes_within(_IDLE_SECONDS):
            # A cycle may be all that holds the last task's data.
            gc.collect()
            while not _order_comes_within(0) and (step := next(loading, None)):
                # Whichever task needs this will meet the same error, and report it.
                with suppress(Exception):
                    step()
                gc.freeze()


def _order_comes_within(seconds: float) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _yield_to_parent() -> None:
    os.nice(10)
    # The parent decides when work stops, so that a shutdown can drain.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _carry_out(request: dict[str, Any], db: Database, settings: Settings, tell: Tell) -> Any:
    scratch = Path(request["scratch"])
    caller: dict[str, Any] = {
        name: frozenset(value) if isinstance(value, list) else value
        for name, value in request["caller"].items()
    }
    work = TaskContext(
        db=db,
        settings=settings,
        caller=Caller(**caller),
        scratch=scratch,
        body=Body(scratch / "body", request["content_type"]),
        progress=_reporter(tell),
        lease=request["lease"] and Lease(**request["lease"]),
    )
    try:
        outcome = resolve_name(request["task"])(work, **request["arguments"])
        return {"reply": _spool(outcome if isinstance(outcome, Reply) else Reply(outcome), scratch)}
    # A panic in a Rust library is no Exception.
    except BaseException as error:
        return {"problem": ProblemRead.of(as_problem(_full_disk(error) or error)).model_dump()}
    finally:
        if work.written_blobs:
            # If this fails too, a later sweep finds them.
            with suppress(Exception), db.write() as connection:
                blobs.abandon(connection, work.written_blobs)


def _full_disk(error: BaseException | None) -> OSError | None:
    """The file libraries wrap this error in their own, and keep only its text."""
    while error:
        if not isinstance(error, Problem) and os.strerror(errno.ENOSPC) in str(error):
            return OSError(errno.ENOSPC, "")
        error = error.__cause__ or error.__context__
    return None


def _reporter(tell: Tell) -> Callable[[float], None]:
    last = 0.0

    def report(share: float) -> None:
        nonlocal last
        if time.monotonic() - last > 0.1:
            last = time.monotonic()
            tell({"progress": min(max(float(share), 0.0), 1.0)})

    return report


def _spool(reply: Reply, scratch: Path) -> dict[str, Any]:
    content = reply.content
    if isinstance(content, BaseModel):
        content = content.model_dump_json().encode()
    elif not isinstance(content, bytes | Path):
        content = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    if isinstance(content, bytes):
        (scratch / "reply").write_bytes(content)
        content = scratch / "reply"
    return vars(reply) | {"content": str(content)}


if __name__ == "__main__":
    main()
