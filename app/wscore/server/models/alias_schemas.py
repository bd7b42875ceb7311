from datetime import datetime
from typing import Annotated, Literal

from pydantic import StrictBool, StringConstraints

from wscore.schema import Schema
from wscore.server.ids import ID_PATTERN

Action = Literal["promote", "rollback", "delete"]


class AliasPut(Schema):
    model_id: Annotated[str, StringConstraints(pattern=ID_PATTERN)]
    force: StrictBool = False
    """Promote even a model that would break the alias's callers."""


class AliasRead(Schema):
    name: str
    model_id: str
    changed_at: datetime


class AliasChange(Schema):
    action: Action
    model_id: str | None
    previous_model_id: str | None
    changed_at: datetime
    key_id: str
    key_name: str
