"""Routes for the operator's probes."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy.exc import SQLAlchemyError

from wscore.errors import Unavailable
from wscore.schema import Schema
from wscore.server.web import metrics
from wscore.server.web.call import Call
from wscore.server.web.routing import GuardedRoute, operation

_PROBE_SECONDS = 3
router = APIRouter(tags=["Operations"])
guarded = APIRouter(tags=["Operations"], route_class=GuardedRoute)


class Health(Schema):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", openapi_extra={"x-errors": ["Unavailable"]})
async def check_ready(request: Request) -> Health:
    """The database takes a write, so a decision could be recorded."""
    try:
        await asyncio.wait_for(request.state.service.writable.get(""), _PROBE_SECONDS)
    except TimeoutError:
        raise Unavailable("The database does not answer.", code="database_unavailable") from None
    return Health()


@guarded.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
    openapi_extra=operation("score", "train", "audit"),
)
async def get_metrics(call: Call) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    text = None
    with suppress(SQLAlchemyError, TimeoutError):
        text = await asyncio.wait_for(asyncio.to_thread(metrics.render, call.db), _PROBE_SECONDS)
    return Response(text or metrics.render(None), media_type=CONTENT_TYPE_PLAIN_0_0_4)
