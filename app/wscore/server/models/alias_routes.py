from asyncio import to_thread
from typing import Annotated

from fastapi import Query

from wscore.errors import Conflict
from wscore.server.db.paging import Page
from wscore.server.models import aliases
from wscore.server.models.alias_schemas import AliasChange, AliasPut, AliasRead
from wscore.server.models.dependencies import Scorers
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Paging
from wscore.server.web.routing import api_router, operation

router = api_router("Aliases")


@router.put(
    "/aliases/{name}",
    openapi_extra=operation("train", example={"model_id": "demo-model-id"}, errors=[Conflict]),
)
async def promote_model(
    call: Call,
    scorers: Scorers,
    name: IdPath,
    request: AliasPut,
    force: Annotated[bool, Query(description="As in the body")] = False,
) -> AliasRead:
    """Point an alias at a model. Every replica follows within a second. A model that would break
    the alias's callers gets 409 `incompatible_model`."""
    force = force or request.force
    alias = await to_thread(aliases.promote, call.db, call.caller, name, request.model_id, force)
    _forget(call, scorers)
    return alias


@router.post("/aliases/{name}/rollback", openapi_extra=operation("train", errors=[Conflict]))
async def roll_back_alias(call: Call, scorers: Scorers, name: IdPath) -> AliasRead:
    """Undo the latest promotion. Call it again to go further back."""
    alias = await to_thread(aliases.roll_back, call.db, call.caller, name)
    _forget(call, scorers)
    return alias


@router.get("/aliases", openapi_extra=operation("train", "audit"))
async def list_aliases(call: Call, window: Paging) -> Page[AliasRead]:
    return await to_thread(aliases.list_aliases, call.db, window)


@router.get("/aliases/{name}", openapi_extra=operation("train", "audit"))
async def get_alias(call: Call, name: IdPath) -> AliasRead:
    return await to_thread(aliases.get, call.db, name)


@router.get("/aliases/{name}/history", openapi_extra=operation("train", "audit"))
async def list_alias_changes(call: Call, name: IdPath, window: Paging) -> Page[AliasChange]:
    """Who changed the alias and when, newest first. It outlives the alias."""
    return await to_thread(aliases.history, call.db, name, window)


@router.delete("/aliases/{name}", status_code=204, openapi_extra=operation("train"))
async def delete_alias(call: Call, scorers: Scorers, name: IdPath) -> None:
    await to_thread(aliases.remove, call.db, call.caller, name)
    _forget(call, scorers)


def _forget(call: Call, scorers: Scorers) -> None:
    scorers.forget_names()
    # A limited key is cached with the models behind its aliases.
    call.state.callers.forget()
