"""The figures of a live model."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from wscore.errors import Cause
from wscore.model.credit.schemas import CalibrationBand, CalibrationTest
from wscore.schema import Schema

Status = Literal["stable", "moderate", "major", "too_few_applicants"]
RefusalCause = Literal[Cause, "malformed"]


class Coverage(Schema):
    """What a set of figures rests on."""

    model_id: str
    model_ids: list[str]
    """That model and, for an alias, its earlier models that give the same score."""
    applicants: int
    """Those that were read and scored."""
    oldest: datetime | None
    newest: datetime | None
    complete: bool
    """False if the period holds more applicants than were read."""


class Refusal(Schema):
    field: str | None
    """Null if the fault is in none of the model's fields."""
    cause: RefusalCause
    applicants: int


class DriftBin(Schema):
    bin: str
    training: float
    live: float


class Stability(Schema):
    psi: float | None
    """The population stability index of the scored applicants; null if all were refused."""
    status: Status
    """The worse of what `psi` and `refused` say."""
    refused: int = 0
    """Applicants refused for their value in this field."""
    bins: list[DriftBin]


class Drift(Coverage):
    status: Status
    """The worst of the score's, the fields', and that of the refusals together."""
    refused: int
    """Applicants that got no score, for a fault in their data."""
    refusals: list[Refusal]
    """The commonest first. An applicant may have several."""
    score: Stability | None
    """Of W for two classes; of the highest posterior for more. Null with no applicants."""
    classes: Stability | None
    features: dict[str, Stability]
    """The worst first."""


class Realised(Coverage):
    """How the model did on the applicants whose outcome is known."""

    class_counts: dict[str, int]
    error_rate: float | None
    """With `bad_class`, bad loans approved and good ones declined; otherwise wrong classes."""
    auc: float | None = None
    """This and the next two need outcomes of both of two classes."""
    auc_interval: tuple[float, float] | None = None
    """95% confidence limits."""
    ks: float | None = None
    training_auc: float | None
    """Out of fold."""
    approval_rate: float | None = None
    """This and the rest are for a model with `bad_class`."""
    referral_rate: float | None = None
    decline_rate: float | None = None
    bad_rate: float | None = None
    """Among those that the model approved."""
    cost: float | None = None
    """For each applicant, at the model's present `costs`."""
    predicted_bad_rate: float | None = None
    observed_bad_rate: float | None = None
    brier: float | None = None
    calibration: list[CalibrationBand] | None = None
    calibration_test: CalibrationTest | None = None


class OutcomeRates(Schema):
    """The model's own outcomes, among the applicants that it scored. They need `bad_class`."""

    approval_rate: float | None = None
    referral_rate: float | None = None
    decline_rate: float | None = None


class GroupApproval(OutcomeRates):
    group: str
    applicants: int
    approval_ratio: float | None
    """Over the approval rate of the most approved group. Null for a group too small to judge."""


class Month(OutcomeRates):
    month: str
    """Of the decision, in UTC, as 2024-03."""
    volume: int
    """All the applicants that came, scored or refused, however many were read."""
    applicants: int
    """Those that were read and scored."""
    complete: bool
    refused: int
    refusals: list[Refusal]
    reviewed: int
    """Applicants on whom a person has decided."""
    overrides: int
    """Reviews that reversed an approval or a decline. Settling a referral is none."""
    override_rate: float | None
    status: Status | None
    """As in drift. Null for a model that was not trained on rows, unless refusals set it."""
    score_psi: float | None
    worst_field: str | None
    worst_field_psi: float | None
    outcomes: int
    """Applicants whose true class is known. The next four are measured on them."""
    predicted_bad_rate: float | None
    observed_bad_rate: float | None
    error_rate: float | None
    auc: float | None
    protected: dict[str, list[GroupApproval]] = Field(default_factory=dict)


class Timeline(Schema):
    model_id: str
    model_ids: list[str]
    """That model and, for an alias, its earlier models that give the same score."""
    complete: bool
    """False if a month, or some of a month's applicants, were not read."""
    months: list[Month]
    """Oldest first."""
    protected: dict[str, list[GroupApproval]]
    """Over all the months, for each protected column that clients sent."""
