from datetime import datetime
from typing import Annotated

from pydantic import Field

from wscore.schema import Name, Schema
from wscore.server.callers import Scope


class KeyCreate(Schema):
    name: Name
    scopes: Annotated[list[Scope], Field(min_length=1, max_length=4)]


class KeyRead(Schema):
    id: str
    name: str
    scopes: list[Scope]
    created_at: datetime
    revoked_at: datetime | None


class KeyCreated(KeyRead):
    key: str
    """Shown this once: only its hash is stored."""
