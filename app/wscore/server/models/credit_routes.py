from fastapi import Response

from wscore.errors import Conflict, TooLarge
from wscore.model.credit.scorecard import Scorecard
from wscore.server.models.schemas import ModelRead
from wscore.server.web.call import Call
from wscore.server.web.parameters import ModelPath
from wscore.server.web.routing import api_router, operation
from wscore.training.derivation import Derivation

router = api_router("Credit")


@router.get(
    "/models/{model}/scorecard",
    response_model=Scorecard,
    openapi_extra=operation("train", "audit", errors=[Conflict, TooLarge]),
)
async def get_scorecard(call: Call, model: ModelPath) -> Response:
    """The points for each bin or level of each field."""
    return await call.run("wscore.server.models.credit_tasks:show_scorecard", model=model)


@router.post(
    "/models/{model}/derive",
    status_code=201,
    response_model=ModelRead,
    openapi_extra=operation(
        "train", example={"cutoffs": {"approve": 0.1, "decline": 0.25}}, errors=[Conflict]
    ),
)
async def derive_model(call: Call, model: ModelPath, changes: Derivation) -> Response:
    """A new model with other cut-offs, costs, points or wording, made without retraining."""
    given = changes.model_dump(exclude_unset=True)
    return await call.run("wscore.server.models.credit_tasks:derive", model=model, changes=given)
