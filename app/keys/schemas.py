from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from app.schema import Name, Schema

Scope = Literal["score", "train", "audit", "admin"]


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
