"""From any exception to a problem that a caller may see, and problems as JSON."""

import errno
import sqlite3
from http import HTTPStatus
from typing import Any

from pydantic import ValidationError
from sqlalchemy import exc

from app import logs
from app.errors import Fault, Invalid, Problem, TooLarge, Unavailable
from app.schema import Schema

MOST_FAULTS = 100
_READ_ONLY_STANDBY = "25006"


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
            errors=problem.errors[:MOST_FAULTS],
        )

    def problem(self) -> Problem:
        problem = Problem(self.detail, code=self.code, errors=self.errors)
        problem.status = self.status
        return problem


def as_problem(error: BaseException) -> Problem:
    """Faults of the machine become 503; anything unforeseen is logged and becomes 500."""
    if isinstance(error, Problem):
        return error
    cause = getattr(error, "orig", None) or error
    away = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
    if away or getattr(cause, "sqlstate", None) == _READ_ONLY_STANDBY:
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


def out_of_memory() -> Problem:
    return TooLarge(
        "The work ran out of memory. Send less data, or raise WSCORE_JOB_MEMORY_MIB.",
        code="out_of_memory",
    )


def invalid_from(errors: ValidationError | list[Any]) -> Invalid:
    """Validation errors by field. The values themselves are never repeated."""
    if isinstance(errors, ValidationError):
        errors = errors.errors(include_input=False, include_url=False)
    messages: dict[tuple[str | None, int | None], list[str]] = {}
    for error in errors[: 5 * MOST_FAULTS]:
        found = messages.setdefault(_place(error["loc"]), [])
        if (message := error["msg"].removeprefix("Value error, ")) not in found:
            found.append(message)
    faults = [Fault("; or ".join(found), *place) for place, found in messages.items()]
    named = [f"`{fault.field or 'body'}`: {fault.message.rstrip('.')}." for fault in faults[:3]]
    return Invalid(" ".join(named), errors=faults)


def _place(location: tuple[str | int, ...]) -> tuple[str | None, int | None]:
    # Pydantic puts the names of a union's members into the path, where they mean nothing to users.
    members = ("str", "bool", "int", "float", "constrained-str", "constrained-int")
    generic = ("literal[", "dict[", "list[", "function-", "constrained-", "tuple[")
    steps = [s for s in location if s not in members and not str(s).startswith(generic)]
    if len(steps) > 1 and steps[0] == "rows" and isinstance(steps[1], int):
        return ".".join(map(str, steps[2:]))[:300] or "rows", steps[1] + 1
    return ".".join(map(str, steps))[:300] or None, None
