"""Training distributions, and the reports that compare logged traffic with them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wscore.limits import MAX_ROWS
from wscore.model.credit.schemas import CalibrationBand
from wscore.schema import Name, Schema
from wscore.server.ids import ID_PATTERN

DEFAULT_APPLICANTS, MAX_APPLICANTS = 50_000, 500_000
MAX_OUTCOMES = 10_000


class Period(Schema):
    since: datetime | None
    before: datetime | None
    limit: int


class Report(Schema):
    model_id: str
    applicants: int
    oldest: datetime | None
    newest: datetime | None
    complete: bool
    """False if the period holds more applicants than were read."""


class DriftBin(Schema):
    bin: str
    training: float
    live: float


class Stability(Schema):
    psi: float
    """The population stability index."""
    status: Literal["stable", "moderate", "major", "too_few_applicants"]
    """Stable under 0.1 and major from 0.25; `too_few_applicants` if chance could explain it."""
    bins: list[DriftBin]


class Drift(Report):
    score: Stability | None
    """Of W for two classes; of the highest posterior for more. Null with no applicants."""
    classes: Stability | None
    features: dict[str, Stability]
    """The most shifted first."""


class Swap(Schema):
    decision_id: str
    row: int
    champion: str
    challenger: str


class Comparison(Report):
    challenger_id: str
    compared: Literal["outcome", "class"]
    """Outcomes if both models have `bad_class`."""
    unscorable: int
    """Applicants left out because they lack a value that the challenger needs or knows."""
    counts: dict[str, dict[str, int]]
    """By the champion's answer, then by the challenger's."""
    swapped: int
    swaps: list[Swap]
    """The newest 100."""


class Outcome(Schema):
    """What became of an applicant, named by `decision_id` or by `reference`."""

    decision_id: Annotated[str, Field(pattern=ID_PATTERN)] | None = None
    reference: Name | None = None
    """Stands for each model's latest decision with that reference."""
    row: Annotated[int, Field(strict=True, ge=1, le=MAX_ROWS)] | None = None
    """In a batch or a file, counted from 1."""
    label: Name | bool | int | float = Field(alias="class")

    @model_validator(mode="after")
    def _check_named_once(self) -> Self:
        if (self.decision_id is None) == (self.reference is None):
            raise ValueError("give either `decision_id` or `reference`")
        return self


class OutcomesCreate(Schema):
    outcomes: Annotated[list[Outcome], Field(min_length=1, max_length=MAX_OUTCOMES)]


class OutcomesRecorded(Schema):
    recorded: int


class Realised(Report):
    """How the model did on the applicants whose outcome is known."""

    class_counts: dict[str, int]
    error_rate: float | None
    auc: float | None = None
    """This and `ks` need outcomes of both of two classes."""
    ks: float | None = None
    training_auc: float | None
    """Out of fold."""
    predicted_bad_rate: float | None = None
    """This and the rest are for a model with `bad_class`."""
    observed_bad_rate: float | None = None
    brier: float | None = None
    calibration: list[CalibrationBand] | None = None
