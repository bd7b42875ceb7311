from fastapi import Response

from app.credit.scorecard import Scorecard
from app.credit.tasks import Derivation
from app.models.schemas import ModelRead
from app.web.call import Call
from app.web.parameters import ModelPath
from app.web.routing import api_router, operation

router = api_router("Credit")


@router.get(
    "/models/{model}/scorecard", response_model=Scorecard, openapi_extra=operation("train", "audit")
)
async def get_scorecard(call: Call, model: ModelPath) -> Response:
    """The points for each bin or level of each field."""
    return await call.run("app.credit.tasks:show_scorecard", model=model)


@router.post(
    "/models/{model}/derive",
    status_code=201,
    response_model=ModelRead,
    openapi_extra=operation("train", example={"cutoffs": {"approve": 0.1, "decline": 0.25}}),
)
async def derive_model(call: Call, model: ModelPath, changes: Derivation) -> Response:
    """A new model with other cut-offs, costs, points or wording, made without retraining."""
    given = changes.model_dump(exclude_unset=True)
    return await call.run("app.credit.tasks:derive", model=model, changes=given)
