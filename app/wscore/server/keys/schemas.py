from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from wscore.schema import Moment, Name, Schema
from wscore.server.callers import Scope
from wscore.server.ids import ALIAS_PATTERN, is_id

Alias = Annotated[str, StringConstraints(pattern=ALIAS_PATTERN)]


class KeyCreate(Schema):
    name: Name
    scopes: Annotated[list[Scope], Field(min_length=1, max_length=5)]
    expires_at: Moment | None = None
    """UTC unless stated."""
    aliases: Annotated[list[Alias], Field(min_length=1, max_length=100)] | None = None
    """Limits the key to these aliases, their models and decisions, and what it makes itself."""

    @field_validator("expires_at")
    @classmethod
    def _check_future(cls, moment: datetime | None) -> datetime | None:
        if moment and not (datetime.now(UTC) < moment and moment.year < 9999):
            raise ValueError("give a future time before the year 9999, or leave it out")
        return moment

    @model_validator(mode="after")
    def _check_limit(self) -> Self:
        if self.aliases and "admin" in self.scopes:
            raise ValueError("`aliases` cannot limit an `admin` key, which makes other keys")
        if any(map(is_id, self.aliases or ())):
            raise ValueError("`aliases` takes the names of aliases, not the ids of models")
        return self


class _Key(Schema):
    id: str
    name: str
    scopes: list[Scope]
    expires_at: datetime | None
    aliases: list[str] | None
    """Null for a key that is not limited."""


class KeyRead(_Key):
    created_at: datetime
    revoked_at: datetime | None


class KeyCreated(KeyRead):
    key: str
    """Shown this once: only its hash is stored."""


class OwnKey(_Key):
    usable_aliases: list[str]
    """The aliases that exist and that this key may use."""
