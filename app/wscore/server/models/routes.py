from asyncio import to_thread

from fastapi import Response

from wscore.errors import Conflict, TooLarge
from wscore.server.db.paging import Page
from wscore.server.models import store
from wscore.server.models.dependencies import Scorers
from wscore.server.models.schemas import InputSchema, ModelRead, ModelSummary
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, ModelPath, Paging
from wscore.server.web.routing import api_router, operation

router = api_router("Models")


@router.get("/models", openapi_extra=operation("train", "audit"))
async def list_models(call: Call, window: Paging) -> Page[ModelSummary]:
    return await to_thread(store.list_models, call.db, window)


@router.get(
    "/models/{model}",
    response_model=ModelRead,
    openapi_extra=operation("train", "audit", errors=[TooLarge]),
)
async def get_model(call: Call, model: ModelPath) -> Response:
    return await call.run("wscore.server.models.tasks:show", model=model)


@router.get(
    "/models/{model}/schema",
    openapi_extra=operation("score", "train", "audit", "review", errors=[Conflict]),
)
async def get_input_schema(scorers: Scorers, model: ModelPath) -> InputSchema:
    """The fields that scoring takes, in the order of the vector form."""
    return store.input_schema((await scorers.scorer(model)).model)


@router.delete(
    "/models/{model}", status_code=204, openapi_extra=operation("train", errors=[Conflict])
)
async def delete_model(call: Call, scorers: Scorers, model: IdPath) -> None:
    """A model that has decisions is retired instead: it replays them, but scores no more."""
    await to_thread(store.retire, call.db, call.caller.id, model)
    scorers.forget_names()
