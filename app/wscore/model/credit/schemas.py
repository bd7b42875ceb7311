"""The `credit` block of an answer, and the credit part of a model's analysis."""

from typing import Literal

import numpy as np

from wscore.model.checks import check_shapes, require, rises
from wscore.schema import Amount, Schema, Share

LendingOutcome = Literal["approve", "refer", "decline"]
OUTCOMES = ("approve", "refer", "decline")
APPROVE, REFER, DECLINE = range(3)


class Reason(Schema):
    feature: str
    text: str
    code: str | None = None
    """Such as `income:low`. It outlasts rewording and retraining. Absent for a model of 0.1.0."""
    points: float | None
    """What the field cost against the average applicant; always negative. Null for a rule."""


class OutcomeNote(Schema):
    """Why the outcome is not the score's own, or why it and `class` point different ways."""

    code: Literal[
        "rule",
        "rule_unchecked",
        "unseen",
        "mostly_missing",
        "outside_training",
        "tie",
        "between_cutoffs",
        "class_differs",
    ]
    message: str


class CreditAnswer(Schema):
    probability_of_default: Share
    points: float
    outcome: LendingOutcome
    reasons: list[Reason]
    """Up to four: the rules that apply, then the fields that cost the most points."""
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


class CalibrationTest(Schema):
    """Hosmer and Lemeshow's test. A small `p_value` says that the probabilities are off."""

    chi_square: Amount
    df: int
    p_value: Share


class Rates(Schema):
    approval_rate: Share
    referral_rate: Share
    decline_rate: Share
    bad_rate: Share | None
    """Among those approved; null if nobody is."""
    cost: Amount | None
    """For each applicant, counting a referral as a refusal; null without `costs`."""


class LendingMeasures(Rates):
    """The outcomes and probabilities given to applicants whose true class is known."""

    error_rate: Share
    """Bad loans approved and good ones declined, among all. A referral is neither."""
    predicted_bad_rate: Share
    observed_bad_rate: Share
    auc: Share | None
    """This and the next two need both good and bad loans."""
    auc_interval: tuple[Share, Share] | None
    """95% confidence limits."""
    ks: Share | None
    brier: Share
    calibration: list[CalibrationBand]
    calibration_test: CalibrationTest | None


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
