from fastapi import Response

from wscore.server.erasure.schemas import Erased, Erasure
from wscore.server.web.call import Call
from wscore.server.web.routing import api_router, operation

router = api_router("Decisions")


@router.post(
    "/decisions/erase",
    response_model=Erased,
    openapi_extra=operation("admin", example={"reference": "application-17"}),
)
async def erase_decisions(call: Call, erasure: Erasure) -> Response:
    """Erase decisions, or rows of them, for good, with their outcomes, reviews and jobs' data."""
    return await call.run(
        "wscore.server.erasure.tasks:erase", erasure=erasure.model_dump(mode="json")
    )
