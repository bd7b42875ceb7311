from fastapi import Response

from wscore.server.outcomes.schemas import (
    OutcomesCreate,
    OutcomesForm,
    OutcomesFromFile,
    OutcomesRecorded,
)
from wscore.server.web.call import Call
from wscore.server.web.routing import api_router, operation

router = api_router("Monitoring")


@router.post(
    "/outcomes",
    response_model=OutcomesRecorded,
    openapi_extra=operation(
        "train",
        json=OutcomesCreate,
        example={"outcomes": [{"decision_id": "demo-decision-id", "class": "good"}]},
    ),
)
async def post_outcomes(call: Call) -> Response:
    """Record applicants' true classes, all or none. A later one replaces an earlier."""
    return await call.run_on_body("wscore.server.outcomes.tasks:from_json")


@router.post(
    "/outcomes/from-file",
    response_model=OutcomesFromFile,
    openapi_extra=operation("train", form=OutcomesForm),
)
async def post_outcomes_from_file(call: Call) -> Response:
    """The same by reference, from a file. Rows that match no decision are reported, and the rest
    recorded."""
    return await call.run_on_body("wscore.server.outcomes.tasks:from_file")
