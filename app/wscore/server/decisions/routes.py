from asyncio import to_thread
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import Depends, Query, Response

from wscore.errors import Conflict, NotFound, TooLarge
from wscore.limits import MAX_ROWS
from wscore.schema import Name
from wscore.server.db.paging import Page, Window
from wscore.server.models import store
from wscore.server.record import search, showing
from wscore.server.record.schemas import (
    DecisionRead,
    DecisionSummary,
    Filter,
    Replay,
    Review,
    ReviewCreate,
)
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Since
from wscore.server.web.routing import api_router, operation

router = api_router("Decisions")


async def _period(
    model: Annotated[Name | None, Query(description="An id, or an alias as it points now")] = None,
    since: Since = None,
    before: datetime | None = None,
) -> Filter:
    return Filter(model=model, since=since, before=before)


Period = Annotated[Filter, Depends(_period)]


async def _filter(
    period: Period,
    reference: Annotated[Name | None, Query(description="Of a decision, or of a row")] = None,
) -> Filter:
    return period.model_copy(update={"reference": reference})


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern="^[0-9a-f]{32}(-[0-9]{1,9})?$")] = None,
) -> Window:
    """A cursor here may also name a row."""
    return Window(limit, cursor)


Wanted = Annotated[Filter, Depends(_filter)]
Paging = Annotated[Window, Depends(_window)]


@router.get(
    "/decisions",
    response_model=Page[DecisionSummary],
    openapi_extra=operation("audit", "review", errors=[NotFound]),
)
async def search_decisions(call: Call, wanted: Wanted, window: Paging) -> Response:
    """A `reference` also finds rows of batches and files. A page of large decisions ends early."""

    def page() -> bytes:
        found = search.entries(call.db, call.caller, wanted, window.cursor, newest_first=True)
        read = partial(showing.search_contents, call.db, wanted.reference)
        return showing.page(showing.shown(call.db, found, read, brief=True), window.limit)

    return Response(await to_thread(page), media_type="application/json")


@router.get(
    "/decisions/export",
    response_class=Response,
    responses={200: {"content": {showing.JSON_LINES: {}}}},
    openapi_extra=operation("audit", errors=[NotFound, TooLarge]),
)
async def export_decisions(call: Call, wanted: Wanted) -> Response:
    """JSON Lines, oldest first, each line as `GET /v1/decisions/{decision_id}` gives it."""
    # The export's end and its model are fixed now, so later decisions and promotions stay out.
    now = datetime.now(UTC)
    before = min(wanted.before or now, now)
    model = wanted.model and (await to_thread(store.find, call.db, wanted.model)).id
    fixed = wanted.model_copy(update={"before": before, "model": model})
    return await call.stream(
        "wscore.server.decisions.tasks:export", wanted=fixed.model_dump(mode="json")
    )


@router.get(
    "/decisions/{decision_id}",
    response_model=DecisionRead,
    openapi_extra=operation("score", "audit", "review", errors=[TooLarge]),
)
async def get_decision(
    call: Call,
    decision_id: IdPath,
    row: Annotated[
        int | None, Query(ge=1, le=MAX_ROWS, description="One applicant of a batch or file")
    ] = None,
) -> Response:
    """What was asked and answered. A `score` key reads only its own decisions."""
    entry = await to_thread(search.get, call.db, call.caller, decision_id, row)
    if entry.row or entry.record.kind == "batch":
        return await call.run(
            "wscore.server.decisions.tasks:show", decision_id=decision_id, row=row
        )
    read = partial(showing.search_contents, call.db, None)
    return Response(
        await to_thread(showing.one, call.db, entry, read), media_type="application/json"
    )


@router.post(
    "/decisions/{decision_id}/replay",
    response_model=Replay,
    openapi_extra=operation("audit", errors=[TooLarge]),
)
async def replay_decision(call: Call, decision_id: IdPath) -> Response:
    """Score the recorded request again with its model, retired or not. Nothing is recorded."""
    return await call.run("wscore.server.decisions.tasks:replay", decision_id=decision_id)


@router.get(
    "/referrals",
    response_model=Page[DecisionRead],
    openapi_extra=operation("audit", "review", errors=[NotFound, TooLarge]),
)
async def list_referrals(
    call: Call, period: Period, window: Paging, status: Literal["open", "settled"] = "open"
) -> Response:
    """Applicants whom a model referred, one to an item. A review settles a referral. An alias as
    `model` also finds those who were referred through it before a promotion."""
    return await call.run(
        "wscore.server.decisions.review_tasks:list_referrals",
        wanted=period.model_dump(mode="json"),
        status=status,
        limit=window.limit,
        cursor=window.cursor,
    )


@router.post(
    "/decisions/{decision_id}/review",
    response_model=Review,
    openapi_extra=operation(
        "review",
        example={"outcome": "approve", "reason": "The employer confirmed the income."},
        errors=[Conflict, TooLarge],
    ),
)
async def review_decision(call: Call, decision_id: IdPath, review: ReviewCreate) -> Response:
    """Record a person's final decision beside the model's, which never changes."""
    return await call.run(
        "wscore.server.decisions.review_tasks:review",
        decision_id=decision_id,
        posted=review.model_dump(),
    )
