from typing import Annotated, Self

from pydantic import Field, model_validator

from wscore.schema import Name, Schema
from wscore.server.datasets.schemas import FileForm
from wscore.server.ids import ID_PATTERN
from wscore.server.record.schemas import RowNumber

MAX_OUTCOMES, MAX_OUTCOMES_IN_A_FILE = 10_000, 5_000_000
MAX_UNMATCHED_LISTED = 10_000


class Outcome(Schema):
    """What became of an applicant, named by `decision_id` or by `reference`."""

    decision_id: Annotated[str, Field(pattern=ID_PATTERN)] | None = None
    reference: Name | None = None
    """Stands for each model's latest decision on the applicant with that reference."""
    row: RowNumber | None = None
    """In a batch or a file, counted from 1. A row's own reference needs none."""
    label: Name | bool | int | float = Field(alias="class")

    @model_validator(mode="after")
    def _check_named_once(self) -> Self:
        if (self.decision_id is None) == (self.reference is None):
            raise ValueError("give either `decision_id` or `reference`")
        return self


class OutcomesCreate(Schema):
    outcomes: Annotated[list[Outcome], Field(min_length=1, max_length=MAX_OUTCOMES)]


class OutcomesForm(FileForm):
    reference_column: Name = Field(default="reference", examples=["id"])
    class_column: Name = Field(default="class", examples=["outcome"])


class OutcomesRecorded(Schema):
    recorded: int
    """An applicant counts once for each model that scored them."""


class Unmatched(Schema):
    row: int
    reference: str | None


class OutcomesFromFile(OutcomesRecorded):
    without_class: int
    """Rows whose class is empty. They change nothing."""
    unmatched_count: int
    """Rows whose reference no decision has."""
    unmatched: list[Unmatched]
    """The first 10,000 of those."""
