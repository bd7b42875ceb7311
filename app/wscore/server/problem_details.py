"""From any exception to a problem that a caller may see, and problems as JSON."""

import errno
import sqlite3
from http import HTTPStatus

from sqlalchemy import exc

from wscore.errors import Fault, Problem, TooLarge, Unavailable
from wscore.limits import MAX_FAULTS
from wscore.schema import Schema
from wscore.server import logs

_READ_ONLY_STANDBY = "25006"
_OVER_A_LIMIT = "54"


class ProblemRead(Schema):
    """An error, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: list[Fault]

    @classmethod
    def of(cls, problem: Problem) -> "ProblemRead":
        return cls(
            title=HTTPStatus(problem.status).phrase,
            status=problem.status,
            code=problem.code,
            detail=problem.detail,
            errors=problem.errors[:MAX_FAULTS],
        )

    def problem(self) -> Problem:
        problem = Problem(self.detail, code=self.code, errors=self.errors)
        problem.status = self.status
        return problem


def as_problem(error: BaseException) -> Problem:
    """Faults of the machine become 503; anything unforeseen is logged and becomes 500."""
    if isinstance(error, Problem):
        return error
    if database_is_away(error):
        cause = getattr(error, "orig", None) or error
        reason = (
            cause.sqlite_errorname if isinstance(cause, sqlite3.Error) else type(cause).__name__
        )
        logs.write("error", "database unavailable", reason=reason)
        return Unavailable(
            "The database cannot be reached or written to. Try again shortly.",
            code="database_unavailable",
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        logs.write("error", "disk full")
        return Unavailable("The service's disk is full. Try again later.", code="disk_full")
    if isinstance(error, MemoryError):
        return out_of_memory()
    logs.write("error", "unexpected error", **logs.describe(error))
    return Problem("The service failed unexpectedly. Its log has the details.")


def database_is_away(error: BaseException) -> bool:
    """Whether the database failed for a cause other than the values that it was given."""
    state = getattr(getattr(error, "orig", None), "sqlstate", None) or ""
    away = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
    return (away and not state.startswith(_OVER_A_LIMIT)) or state == _READ_ONLY_STANDBY


def out_of_memory() -> Problem:
    return TooLarge(
        "The work ran out of memory. Send less data, or raise WSCORE_JOB_MEMORY_MIB.",
        code="out_of_memory",
    )
