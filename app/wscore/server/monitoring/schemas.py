"""Training distributions, and the reports that compare logged traffic with them."""

from datetime import datetime
from typing import Literal

from wscore.model.credit.schemas import CalibrationBand
from wscore.schema import Schema

DEFAULT_APPLICANTS, MAX_APPLICANTS = 50_000, 500_000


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
