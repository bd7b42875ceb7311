from asyncio import to_thread
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Query, Response

from wscore.errors import NotFound, TooLarge
from wscore.schema import Name
from wscore.server.db.paging import Page
from wscore.server.decisions import service
from wscore.server.decisions.schemas import (
    DecisionRead,
    DecisionSummary,
    Erased,
    Erasure,
    Filter,
    Replay,
)
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Paging
from wscore.server.web.routing import api_router, operation

router = api_router("Decisions")


async def _filter(
    model: Annotated[Name | None, Query(description="An id, or an alias as it points now")] = None,
    reference: Name | None = None,
    since: Annotated[datetime | None, Query(description="Inclusive; UTC unless stated")] = None,
    before: datetime | None = None,
) -> Filter:
    return Filter(model=model, reference=reference, since=since, before=before)


Wanted = Annotated[Filter, Depends(_filter)]


@router.get("/decisions", openapi_extra=operation("audit", errors=[NotFound]))
async def search_decisions(call: Call, wanted: Wanted, window: Paging) -> Page[DecisionSummary]:
    return await to_thread(service.search, call.db, wanted, window)


@router.get(
    "/decisions/export",
    response_class=Response,
    responses={200: {"content": {"application/jsonl": {}}}},
    openapi_extra=operation("audit", errors=[NotFound, TooLarge]),
)
async def export_decisions(call: Call, wanted: Wanted) -> Response:
    """JSON Lines, oldest first, each line as `GET /v1/decisions/{decision_id}` gives it."""
    return await call.run(
        "wscore.server.decisions.tasks:export", wanted=wanted.model_dump(mode="json")
    )


@router.post(
    "/decisions/erase",
    response_model=Erased,
    openapi_extra=operation("admin", example={"reference": "application-17"}),
)
async def erase_decisions(call: Call, erasure: Erasure) -> Response:
    """Erase decisions for good, with their outcomes and scored files."""
    return await call.run(
        "wscore.server.decisions.tasks:erase", erasure=erasure.model_dump(mode="json")
    )


@router.get(
    "/decisions/{decision_id}",
    response_model=DecisionRead,
    openapi_extra=operation("score", "audit", errors=[TooLarge]),
)
async def get_decision(call: Call, decision_id: IdPath) -> Response:
    """What was asked and answered. A `score` key reads only its own decisions."""
    record = await to_thread(service.get, call.db, call.caller, decision_id, brief=True)
    if record.kind == "batch":
        return await call.run("wscore.server.decisions.tasks:show", decision_id=decision_id)
    return Response(service.as_line(record), media_type="application/json")


@router.post(
    "/decisions/{decision_id}/replay",
    response_model=Replay,
    openapi_extra=operation("audit", errors=[TooLarge]),
)
async def replay_decision(call: Call, decision_id: IdPath) -> Response:
    """Score the recorded request again with its model, retired or not. Nothing is recorded."""
    return await call.run("wscore.server.decisions.tasks:replay", decision_id=decision_id)
