import orjson
from sqlalchemy import select

from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, made_during, page
from wscore.server.db.tables import events, keys
from wscore.server.events.schemas import EventFilter, EventRead
from wscore.server.ids import time_of


def search(db: Database, wanted: EventFilter, window: Window) -> Page[EventRead]:
    exact = wanted.model_dump(exclude={"since", "before"}, exclude_none=True)
    query = select(events, keys.c.name).select_from(events).filter_by(**exact)
    query = query.outerjoin(keys, keys.c.id == events.c.key_id)
    query = query.where(*made_during(events.c.id, wanted.since, wanted.before))
    return page(db, query, window, _read)


def _read(row: DbRow) -> EventRead:
    return EventRead(
        id=row.id,
        created_at=time_of(row.id),
        action=row.action,
        key_id=row.key_id,
        # The admin key, the command line and background work have no row in the table of keys.
        key_name=row.name or row.key_id,
        subject=row.subject,
        details=orjson.loads(row.details),
    )
