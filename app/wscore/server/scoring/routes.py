"""The scoring routes, and a short cut that serves them ahead of FastAPI's router."""

import re
from typing import Annotated, Any

from fastapi import Query, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from wscore.errors import Conflict
from wscore.server.record.records import ARROW
from wscore.server.scoring import handlers
from wscore.server.scoring.schemas import (
    BatchAnswer,
    BatchRequest,
    ScoreAnswer,
    ScoreRequest,
)
from wscore.server.web import bodies, problems
from wscore.server.web.access import admit, require_reach
from wscore.server.web.parameters import IdempotencyKey, ModelPath
from wscore.server.web.routing import api_router, body_limit, operation

router = api_router("Scoring")

APPLICANT = {
    "age": 41,
    "income": 5200,
    "loan_amount": 18000,
    "debt_to_income": 24.5,
    "years_employed": 9,
    "late_payments": 0,
    "housing": "own",
    "purpose": "car",
}
_RISKY = APPLICANT | {"debt_to_income": 58, "years_employed": None, "late_payments": 3}
_BINARY = {ARROW: {"schema": {"type": "string", "format": "binary"}}}
_BATCH: dict[str, Any] = operation(
    "score", json=BatchRequest, example={"rows": [APPLICANT, _RISKY]}, errors=[Conflict]
)
_BATCH["requestBody"]["content"] |= _BINARY


@router.post(
    "/models/{model}/score",
    response_model=ScoreAnswer,
    openapi_extra=operation(
        "score",
        json=ScoreRequest,
        example={"features": APPLICANT, "reference": "application-17"},
        errors=[Conflict],
    ),
)
async def score(request: Request, model: ModelPath, _key: IdempotencyKey = None) -> Response:
    """Score one applicant. The decision is committed before it is answered."""
    return await handlers.score_one(request, model)


@router.post(
    "/models/{model}/score/batch",
    response_model=BatchAnswer,
    responses={200: {"content": _BINARY}},
    openapi_extra=_BATCH,
)
async def score_batch(
    request: Request,
    model: ModelPath,
    _key: IdempotencyKey = None,
    reference: Annotated[str | None, Query(description="For an Arrow body")] = None,
    reference_column: Annotated[str | None, Query(description="For an Arrow body")] = None,
    canonical: Annotated[bool | None, Query(description="For an Arrow body")] = None,
) -> Response:
    """Score many applicants as one decision. Arrow IPC is answered in Arrow, unless `Accept`
    asks for JSON; its decision's id is in the header `X-Decision-Id`."""
    return await handlers.score_many(request, model)


# FastAPI words the refusal of a name that has control characters.
_match = re.compile(r"/v1/models/([^/\x00-\x1f]+)/score(/batch)?").fullmatch


class ScoringShortcut:
    """FastAPI's routing and dependencies cost more than a decision does, so the usual scoring
    request goes straight to its handler. One with a query takes the long way to the same place."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = (
            scope.get("method") == "POST" and not scope["query_string"] and _match(scope["path"])
        )
        if not found:
            return await self._app(scope, receive, send)
        model, is_batch = found.groups()
        scope["route"] = router.routes[bool(is_batch)]
        request, shared = Request(scope, receive), scope["state"]
        try:
            caller = await admit(scope, ["score"])
            if caller.aliases is not None:
                await require_reach(shared["service"], caller, "models", model)
            size = "large" if is_batch else "small"
            bodies.check_headers(scope, body_limit(shared["service"].settings, size))
            handle = handlers.score_many if is_batch else handlers.score_one
            response = await handle(request, model)
        except Exception as error:
            response = problems.respond(error)
        return await response(scope, receive, send)
