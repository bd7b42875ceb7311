from datetime import datetime
from typing import Any

from wscore.schema import Schema
from wscore.server.db.events import Action


class EventFilter(Schema):
    action: Action | None
    subject: str | None
    key_id: str | None
    since: datetime | None
    before: datetime | None


class EventRead(Schema):
    id: str
    created_at: datetime
    action: Action
    key_id: str
    key_name: str
    subject: str | None
    """The id of what was acted on, or an alias's name."""
    details: dict[str, Any]
