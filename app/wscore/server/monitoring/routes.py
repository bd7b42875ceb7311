from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from wscore.errors import Conflict, TooLarge
from wscore.model.monitoring.schemas import Drift, Realised, Timeline
from wscore.schema import Name
from wscore.server.monitoring.schemas import (
    DEFAULT_APPLICANTS,
    MAX_APPLICANTS,
    Comparison,
    Period,
)
from wscore.server.web.access import require_reach
from wscore.server.web.call import Call
from wscore.server.web.parameters import ModelPath, Since
from wscore.server.web.responses import SVG
from wscore.server.web.routing import api_router, operation

router = api_router("Monitoring")


MonitoringChart = Literal["volume", "outcomes", "stability", "fields", "defaults", "groups"]


async def _period(
    request: Request,
    since: Since = None,
    before: datetime | None = None,
    limit: Annotated[
        int, Query(ge=1, le=MAX_APPLICANTS, description="The most applicants to read, newest first")
    ] = DEFAULT_APPLICANTS,
) -> dict[str, Any]:
    # So that a report counts what this process has just refused.
    await request.state.recorder.refusals.flush()
    return Period(since=since, before=before, limit=limit).model_dump(mode="json")


During = Annotated[dict[str, Any], Depends(_period)]


@router.get(
    "/models/{model}/drift",
    response_model=Drift,
    openapi_extra=operation("audit", errors=[Conflict, TooLarge]),
)
async def get_drift(call: Call, model: ModelPath, period: During) -> Response:
    """The stability (PSI) of the score and of each field, from training to logged traffic, and
    the applicants that were refused. An alias includes its earlier models with the same score."""
    return await call.run("wscore.server.monitoring.tasks:drift", model=model, period=period)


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
    """How the period's decisions turned out, where their outcomes have been posted."""
    return await call.run("wscore.server.monitoring.tasks:performance", model=model, period=period)


@router.get(
    "/models/{model}/monitoring",
    response_model=Timeline,
    openapi_extra=operation("audit", errors=[TooLarge]),
)
async def get_monthly_figures(call: Call, model: ModelPath, period: During) -> Response:
    """Volume, rates, stability and defaults by month of decision, and approval by protected
    group. Here `limit` applies to each month."""
    return await call.run("wscore.server.monitoring.tasks:timeline", model=model, period=period)


@router.get(
    "/models/{model}/monitoring/report",
    response_class=HTMLResponse,
    openapi_extra=operation("audit", errors=[TooLarge]),
)
async def get_monitoring_report(call: Call, model: ModelPath, period: During) -> Response:
    """One page to save or print: findings, and the figures by month with their charts."""
    task = "wscore.server.monitoring.report_tasks:report"
    return await call.run(task, model=model, period=period)


@router.get(
    "/models/{model}/monitoring/charts/{name}.svg",
    response_class=Response,
    responses=SVG,
    openapi_extra=operation("audit", errors=[Conflict, TooLarge]),
)
async def get_monitoring_chart(
    call: Call,
    model: ModelPath,
    name: Annotated[MonitoringChart, Path(examples=["volume"])],
    period: During,
) -> Response:
    """`defaults` needs posted outcomes, and `groups` a protected column that clients send."""
    task = "wscore.server.monitoring.report_tasks:chart"
    return await call.run(task, model=model, name=name, period=period)
