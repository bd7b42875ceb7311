from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StringConstraints

from wscore.limits import MAX_ROWS
from wscore.schema import Moment, Name, Schema
from wscore.server.record.records import Kind

RowNumber = Annotated[int, Field(strict=True, ge=1, le=MAX_ROWS)]
FinalOutcome = Literal["approve", "decline"]


class Filter(Schema):
    model: Name | None = None
    reference: Name | None = None
    since: Moment | None = None
    before: Moment | None = None


class ReviewCreate(Schema):
    outcome: FinalOutcome
    reason: Annotated[
        str,
        StringConstraints(
            strip_whitespace=True, min_length=1, max_length=2000, pattern=r"^[^\x00]*$"
        ),
    ]
    row: RowNumber | None = None
    """In a batch or a file, counted from 1."""
    reviewer: Name | None = None
    """Who decided, where several people share a key."""
    replace: StrictBool = False
    """Whether to replace an earlier review of this applicant."""


class Review(Schema):
    """What a person finally decided."""

    row: int
    outcome: FinalOutcome
    model_outcome: Literal["approve", "refer", "decline"]
    reason: str
    reviewer: str | None
    key_id: str
    reviewed_at: datetime


class DecisionSummary(Schema):
    id: str
    created_at: datetime
    model_id: str
    alias: str | None
    """The alias that the caller named, if any."""
    key_id: str
    kind: Kind
    row_count: int
    row: int | None
    """Set where this is one applicant of a batch or file."""
    reference: str | None
    """With `row`, that applicant's own."""
    reference_column: str | None
    open_referrals: int
    """Applicants who were referred and have no review yet."""
    erased_rows: list[int]
    request: dict[str, Any] | None
    """In a search, null for a batch and for a `row`: read those by their id."""
    response: dict[str, Any] | None
    reviews: list[Review] | None
    """In a search, null for a whole batch or file."""


class DecisionRead(DecisionSummary):
    request: dict[str, Any]
    """What was asked. An Arrow body is shown as `columns`, and a `row` as `features`."""
    response: dict[str, Any]
    """What was answered. A `row` of a JSON answer is laid out as a single applicant's, and one of
    a file or of Arrow has the columns of a scored file."""
    reviews: list[Review]


class Replay(Schema):
    decision_id: str
    identical: bool
    """Whether scoring again gave the recorded answer, to the last bit."""
    response: dict[str, Any] | None
    """The new answer; null for a file."""
