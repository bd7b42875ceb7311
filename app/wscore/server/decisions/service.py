"""Finding, showing and erasing decisions."""

import time
from collections.abc import Iterator
from typing import Any

import orjson
from sqlalchemy import ColumnElement, case, delete, null, select

from wscore.errors import NotFound
from wscore.parsing import parse_json
from wscore.server.callers import Caller
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.db.paging import Page, Window, page
from wscore.server.db.tables import decisions
from wscore.server.decisions.record import COLUMNS, Record, is_arrow
from wscore.server.decisions.schemas import DecisionSummary, Erasure, Filter
from wscore.server.ids import first_id_at, new_id, time_of
from wscore.server.models import store

_STEP = 1_000
# A batch's bodies may be huge, so these columns leave them in the database.
_BRIEF = [
    case((decisions.c.kind == "batch", null()), else_=column).label(column.name)
    if column.name in ("request", "response")
    else column
    for column in COLUMNS
]


def get(db: Database, caller: Caller, decision_id: str, *, brief: bool = False) -> Record:
    """Without the scope `audit`, only the key that asked for a decision sees that it exists."""
    query = select(*(_BRIEF if brief else COLUMNS))
    found = db.first(query.where(decisions.c.id == decision_id, *_visible(caller)))
    if found is None:
        raise NotFound("No decision that this key may read has that id. It may have been erased.")
    return Record(*found)


def search(db: Database, wanted: Filter, window: Window) -> Page[DecisionSummary]:
    query = select(*_BRIEF).where(*_matching(db, wanted))
    return page(db, query, window, lambda row: DecisionSummary(**shown(Record(*row))))


def scan(db: Database, wanted: Filter, *, newest_first: bool = False) -> Iterator[Record]:
    """Every matching decision, whole, fetched in short steps."""
    query = select(*_BRIEF).where(*_matching(db, wanted)).limit(_STEP)
    id_ = decisions.c.id
    step = query = query.order_by(id_.desc() if newest_first else id_)
    while rows := db.all(step):
        for row in rows:
            whole = db.first(select(*COLUMNS).filter_by(id=row.id)) if row.kind == "batch" else row
            if whole:
                yield Record(*whole)
        step = query.where(id_ < rows[-1].id if newest_first else id_ > rows[-1].id)


def erase(db: Database, erasure: Erasure) -> int:
    """In short transactions, so that scoring goes on meanwhile."""
    wanted = _matching(db, Filter(reference=erasure.reference, before=erasure.before))
    # Decisions made after this call began are not chased.
    query = select(decisions.c.id).where(*wanted, decisions.c.id < new_id()).limit(_STEP)
    erased = 0
    while ids := [row.id for row in db.all(query.order_by(decisions.c.id))]:
        began = time.monotonic()
        with db.write() as connection:
            erased += connection.execute(delete(decisions).where(decisions.c.id.in_(ids))).rowcount
            blobs.release(connection, *ids)
        if db.is_sqlite:
            time.sleep(time.monotonic() - began)
    blobs.sweep(db)
    db.forget_deleted()
    return erased


def shown(record: Record) -> dict[str, Any]:
    """The fields of `DecisionRead`."""
    return {
        "id": record.id,
        "created_at": time_of(record.id),
        "model_id": record.model_id,
        "alias": record.alias,
        "key_id": record.key_id,
        "kind": record.kind,
        "row_count": record.row_count,
        "reference": record.reference,
        "request": record.request and as_json(record.request),
        "response": record.response and as_json(record.response),
    }


def as_line(record: Record) -> bytes:
    return orjson.dumps(shown(record), option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)


def as_json(body: bytes) -> Any:
    if not is_arrow(body):
        return parse_json(body)
    from wscore.model import arrow_batches

    return {"columns": arrow_batches.columns(arrow_batches.read(body))}


def _visible(caller: Caller) -> list[ColumnElement[bool]]:
    return [] if caller.may("audit") else [decisions.c.key_id == caller.id]


def _matching(db: Database, wanted: Filter) -> list[ColumnElement[bool]]:
    conditions = []
    if wanted.model:
        conditions.append(decisions.c.model_id == store.find(db, wanted.model).id)
    if wanted.reference:
        conditions.append(decisions.c.reference == wanted.reference)
    if wanted.since:
        conditions.append(decisions.c.id >= first_id_at(wanted.since))
    if wanted.before:
        conditions.append(decisions.c.id < first_id_at(wanted.before))
    return conditions
