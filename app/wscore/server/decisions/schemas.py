from datetime import datetime
from typing import Any, Self

from pydantic import model_validator

from wscore.schema import Name, Schema
from wscore.server.decisions.record import Kind


class Filter(Schema):
    model: Name | None = None
    reference: Name | None = None
    since: datetime | None = None
    before: datetime | None = None


class DecisionSummary(Schema):
    id: str
    created_at: datetime
    model_id: str
    alias: str | None
    """The alias that the caller named, if any."""
    key_id: str
    kind: Kind
    row_count: int
    reference: str | None
    request: dict[str, Any] | None
    """In a list, null for a batch: read it by its id."""
    response: dict[str, Any] | None


class DecisionRead(DecisionSummary):
    request: dict[str, Any]
    """What was asked. An Arrow body is shown as `columns`."""
    response: dict[str, Any]
    """What was answered."""


class Replay(Schema):
    decision_id: str
    identical: bool
    """Whether scoring again gave the recorded answer, to the last bit."""
    response: dict[str, Any] | None
    """The new answer; null for a file."""


class Erasure(Schema):
    """Decisions that match all that is given."""

    reference: Name | None = None
    before: datetime | None = None

    @model_validator(mode="after")
    def _check_bounded(self) -> Self:
        if self.reference is None and self.before is None:
            raise ValueError("Give `reference`, `before` or both")
        return self


class Erased(Schema):
    erased: int
