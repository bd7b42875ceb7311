from asyncio import to_thread
from datetime import datetime
from typing import Annotated

from fastapi import Query

from wscore.schema import Name
from wscore.server.db.events import Action
from wscore.server.db.paging import Page
from wscore.server.events import service
from wscore.server.events.schemas import EventFilter, EventRead
from wscore.server.web.call import Call
from wscore.server.web.parameters import Paging, Since
from wscore.server.web.routing import api_router, operation

router = api_router("Events")


@router.get("/events", openapi_extra=operation("audit"))
async def list_events(
    call: Call,
    window: Paging,
    action: Action | None = None,
    subject: Annotated[Name | None, Query(description="An id, or an alias")] = None,
    key_id: Name | None = None,
    since: Since = None,
    before: datetime | None = None,
) -> Page[EventRead]:
    """Who trained, promoted, deleted, exported, erased or changed a key, newest first."""
    wanted = EventFilter(action=action, subject=subject, key_id=key_id, since=since, before=before)
    return await to_thread(service.search, call.db, wanted, window)
