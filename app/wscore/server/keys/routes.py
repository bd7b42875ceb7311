from asyncio import to_thread

from wscore.server.db.paging import Page
from wscore.server.keys import service
from wscore.server.keys.schemas import KeyCreate, KeyCreated, KeyRead, OwnKey
from wscore.server.web.call import Call
from wscore.server.web.parameters import IdPath, Paging
from wscore.server.web.routing import api_router, operation

router = api_router("Keys")


@router.post(
    "/keys",
    status_code=201,
    openapi_extra=operation("admin", example={"name": "loan form", "scopes": ["score"]}),
)
async def create_key(call: Call, request: KeyCreate) -> KeyCreated:
    return await to_thread(service.create, call.db, request, call.caller.id)


@router.get("/keys", openapi_extra=operation("admin"))
async def list_keys(call: Call, window: Paging) -> Page[KeyRead]:
    return await to_thread(service.list_keys, call.db, window)


@router.get("/keys/me", openapi_extra=operation("score", "train", "audit", "review"))
async def get_own_key(call: Call) -> OwnKey:
    """What the calling key may do."""
    return await to_thread(service.describe, call.db, call.caller)


@router.delete("/keys/{key_id}", status_code=204, openapi_extra=operation("admin"))
async def revoke_key(call: Call, key_id: IdPath) -> None:
    """Takes effect on every replica within a second."""
    await to_thread(service.revoke, call.db, key_id, call.caller.id)
    call.state.callers.forget()
