"""Parameters that many routes take."""

from datetime import datetime
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request

from wscore.server.db.paging import Window
from wscore.server.ids import ID_PATTERN

_PRINTABLE = r"^[^\x00-\x1f]+$"

IdPath = Annotated[str, Path(pattern=_PRINTABLE)]
ModelPath = Annotated[
    str, Path(pattern=_PRINTABLE, description="A model's id, or an alias", examples=["loans"])
]
Since = Annotated[datetime | None, Query(description="Inclusive; UTC unless stated")]
Wait = Annotated[float, Query(ge=0, le=300, description="Seconds to wait for the job to end")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        description="A retry with the same key and body returns the first decision",
    ),
]


async def _window(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
) -> Window:
    return Window(limit, cursor, request.state.caller)


async def _prefers_job(
    prefer: Annotated[str | None, Header(description="`respond-async` runs it as a job")] = None,
) -> bool:
    return "respond-async" in (prefer or "").lower()


Paging = Annotated[Window, Depends(_window)]
AsJob = Annotated[bool, Depends(_prefers_job)]
