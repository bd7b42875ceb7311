"""The `credit` block of an answer, and the credit part of a model's analysis."""

from typing import Literal

import numpy as np

from wscore.model.checks import check_shapes, require, rises
from wscore.schema import Amount, Schema, Share

LendingOutcome = Literal["approve", "refer", "decline"]


class Reason(Schema):
    feature: str
    text: str
    points: float
    """What the field cost against the average applicant; always negative."""


class OutcomeNote(Schema):
    """Why an applicant is referred, or why the outcome and `class` point different ways."""

    code: Literal["tie", "outside_training", "mostly_missing", "between_cutoffs", "class_differs"]
    message: str


class CreditAnswer(Schema):
    probability_of_default: Share
    points: float
    outcome: LendingOutcome
    reasons: list[Reason]
    """Up to four fields that cost the most points, the costliest first."""
    note: OutcomeNote | None
    average_points: float
    """The points of the average applicant."""
    contributions: dict[str, float]
    """Points gained or lost on each field. With `average_points` they add up to `points`."""


class CreditColumns(Schema):
    """`CreditAnswer` for a batch: a list per field, with null for a bad row."""

    probability_of_default: list[Share | None]
    points: list[float | None]
    outcome: list[LendingOutcome | None]
    reasons: list[list[Reason] | None]
    note: list[OutcomeNote | None]
    average_points: list[float | None]
    contributions: dict[str, list[float | None]]


class CalibrationBand(Schema):
    """About a tenth of the applicants, grouped by risk."""

    share: Share
    predicted: Share
    """The mean probability of default."""
    observed: Share
    """The share who defaulted."""


class Rates(Schema):
    approval_rate: Share
    referral_rate: Share
    decline_rate: Share
    bad_rate: Share | None
    """Among those approved; null if nobody is."""
    cost: Amount | None
    """For each applicant, counting a referral as a refusal; null without `costs`."""


class TradeOff(Rates):
    """What a single cut-off would do."""

    probability_of_default: Share
    points: float


class GroupRates(Rates):
    group: str
    rows: int
    approval_ratio: Share | None
    """The approval rate over that of the most approved group."""


class Tally(Schema):
    """Training rows in each score band."""

    good: list[Amount]
    bad: list[Amount]
    good_referred: Amount
    """Rows in no band, since too little was filled in to trust their score."""
    bad_referred: Amount


class ScoreBands(Schema):
    """Out-of-fold scores in narrow bands, from which any cut-off is judged without the data."""

    edges: list[float]
    """The value of W at which each band but the first starts."""
    w: list[float]
    """Each band's mean."""
    everyone: Tally
    groups: dict[str, dict[str, Tally]]

    def check(self) -> None:
        field = "analysis.credit.bands"
        count = (len(self.edges) + 1,)
        check_shapes(self, field, w=count)
        require(rises(self.edges) and np.allclose(sorted(self.w), self.w), field, "rise")
        require(all(self.groups.values()), f"{field}.groups", "each hold a group")
        for tally in [
            self.everyone,
            *(t for column in self.groups.values() for t in column.values()),
        ]:
            check_shapes(tally, field, good=count, bad=count)
            require(
                sum(tally.good + tally.bad) + tally.good_referred + tally.bad_referred,
                field,
                "hold rows",
            )


class CreditAnalysis(Schema):
    """Measured out of fold, and weighted to the population bad rate where one is stated."""

    at_cutoffs: Rates
    calibration: list[CalibrationBand]
    trade_off: list[TradeOff]
    protected: dict[str, list[GroupRates]]
    bands: ScoreBands
