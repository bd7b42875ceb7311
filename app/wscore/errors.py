"""Errors that a caller can act on. The web layer renders them as RFC 9457 problems."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Cause = Literal["gap", "unknown_level", "not_a_number", "too_large", "absent", "unknown_field"]


@dataclass(frozen=True, slots=True)
class Fault:
    """One wrong value. Rows count from 1."""

    message: str
    field: str | None = None
    row: int | None = None

    @property
    def cause(self) -> Cause | None:
        return None


@dataclass(frozen=True, slots=True)
class CellFault(Fault):
    """A fault in one field of an applicant, with its cause for programs to count."""

    # orjson skips a name with an underscore, which keeps this out of recorded answers.
    _cause: Cause | None = None

    @property
    def cause(self) -> Cause | None:
        return self._cause


class Problem(Exception):
    """`detail` names the cause and the remedy; `code` is stable, for programs to test."""

    status = 500
    code = "internal_error"

    def __init__(
        self, detail: str, *, code: str | None = None, errors: Sequence[Fault] = ()
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.errors = list(errors)


class Unauthorized(Problem):
    """The key is absent, unknown or revoked."""

    status = 401
    code = "unauthorized"


class Forbidden(Problem):
    """The key lacks the scope."""

    status = 403
    code = "forbidden"


class NotFound(Problem):
    """Nothing has that id or name."""

    status = 404
    code = "not_found"


class Conflict(Problem):
    """The resource's present state does not allow this."""

    status = 409
    code = "conflict"


class TooLarge(Problem):
    """A stated limit is exceeded."""

    status = 413
    code = "too_large"


class Invalid(Problem):
    """The request or its data is wrong; `errors` names the fields and rows."""

    status = 422
    code = "invalid_input"

    @classmethod
    def at(
        cls, field: str | None, message: str, *, row: int | None = None, code: str | None = None
    ) -> "Invalid":
        """A problem with a single fault, whose message must name the field itself."""
        return cls(message, code=code, errors=[Fault(message, field, row)])


class TooManyRequests(Problem):
    """The key is over its rate limit; retry after `Retry-After` seconds."""

    status = 429
    code = "rate_limited"


class Unavailable(Problem):
    """The database is away or the service is overloaded; retry after `Retry-After` seconds."""

    status = 503
    code = "unavailable"


def listing(names: Iterable[object], most: int = 20) -> str:
    """Quote names for a message, cutting long lists and long names."""
    quoted = [f"'{str(name)[:80]}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
