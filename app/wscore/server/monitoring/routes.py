from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, Query, Response

from wscore.errors import Conflict, TooLarge
from wscore.schema import Name
from wscore.server.monitoring.schemas import (
    DEFAULT_APPLICANTS,
    MAX_APPLICANTS,
    Comparison,
    Drift,
    Period,
    Realised,
)
from wscore.server.web.access import require_reach
from wscore.server.web.call import Call
from wscore.server.web.parameters import ModelPath
from wscore.server.web.routing import api_router, operation

router = api_router("Monitoring")


async def _period(
    since: Annotated[datetime | None, Query(description="Inclusive; UTC unless stated")] = None,
    before: datetime | None = None,
    limit: Annotated[
        int, Query(ge=1, le=MAX_APPLICANTS, description="The most applicants to read, newest first")
    ] = DEFAULT_APPLICANTS,
) -> dict[str, Any]:
    return Period(since=since, before=before, limit=limit).model_dump(mode="json")


During = Annotated[dict[str, Any], Depends(_period)]


@router.get(
    "/models/{model}/drift",
    response_model=Drift,
    openapi_extra=operation("audit", errors=[Conflict, TooLarge]),
)
async def get_drift(call: Call, model: ModelPath, period: During) -> Response:
    """The stability (PSI) of the score and of each field, from training to logged traffic."""
    return await call.run("wscore.server.monitoring.drift:report", model=model, period=period)


@router.get(
    "/models/{model}/comparison",
    response_model=Comparison,
    openapi_extra=operation("audit", errors=[Conflict, TooLarge]),
)
async def compare_models(
    call: Call,
    model: ModelPath,
    challenger: Annotated[
        Name, Query(description="A model's id, or an alias", examples=["demo-challenger-id"])
    ],
    period: During,
) -> Response:
    """Score this model's logged applicants with a challenger. Nothing is recorded."""
    await require_reach(call.state, call.caller, "models", challenger)
    return await call.run(
        "wscore.server.monitoring.comparison:report",
        model=model,
        challenger=challenger,
        period=period,
    )


@router.get(
    "/models/{model}/performance",
    response_model=Realised,
    openapi_extra=operation("audit", errors=[TooLarge]),
)
async def get_realised_performance(call: Call, model: ModelPath, period: During) -> Response:
    """AUC and calibration on the period's decisions whose outcomes have been posted."""
    return await call.run("wscore.server.monitoring.realised:report", model=model, period=period)
