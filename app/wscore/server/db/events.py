"""Who changed or exported what. An event is written in the transaction of its act."""

from typing import Any, Literal

import orjson
from sqlalchemy import Connection, insert, update

from wscore.server.db.tables import events
from wscore.server.ids import new_id

Action = Literal[
    "model.train",
    "model.derive",
    "model.import",
    "model.export",
    "model.delete",
    "alias.promote",
    "alias.rollback",
    "alias.delete",
    "dataset.create",
    "dataset.export",
    "dataset.delete",
    "clustering.export",
    "clustering.delete",
    "job.delete",
    "decisions.export",
    "decisions.erase",
    "review.replace",
    "outcomes.record",
    "key.create",
    "key.revoke",
]


def write(
    connection: Connection, key_id: str, action: Action, subject: str | None = None, **details: Any
) -> str:
    """Return the event's id. Events are never erased, so none may hold an applicant's data."""
    event = {"id": new_id(), "action": action, "key_id": key_id, "subject": subject}
    connection.execute(insert(events).values(**event, details=_json(details)))
    return str(event["id"])


def write_step(
    connection: Connection,
    event_id: str | None,
    key_id: str,
    action: Action,
    subject: str | None = None,
    **details: Any,
) -> str:
    """For an act of several transactions: the first writes the event, and each later one, which
    passes its id, replaces the details."""
    if event_id is None:
        return write(connection, key_id, action, subject, **details)
    connection.execute(update(events).filter_by(id=event_id).values(details=_json(details)))
    return event_id


def _json(details: dict[str, Any]) -> str:
    return orjson.dumps(details, option=orjson.OPT_UTC_Z).decode()
