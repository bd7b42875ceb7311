"""The `credit` block of an answer, and the credit part of a model's analysis."""

from typing import Literal

import numpy as np
from pydantic import Field

from wscore.model.checks import check_shapes, require, rises
from wscore.model.policy import LendingRule
from wscore.schema import Amount, Schema, Share
from wscore.stats.arrays import Floats

LendingOutcome = Literal["approve", "refer", "decline"]
OUTCOMES = ("approve", "refer", "decline")
APPROVE, REFER, DECLINE = range(3)


class Reason(Schema):
    feature: str
    text: str
    code: str | None = None
    """Such as `income:low`. It outlasts rewording and retraining. Absent for a model of 0.1.0."""
    points: float | None
    """What the field cost against the average applicant; always negative. Null for a rule.

    For an applicant who is not approved though no field is below average, against its best value.
    """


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
    """Rows in no band, since they are referred whatever their score."""
    bad_referred: Amount
    good_declined: Amount = 0
    """Rows that a rule declines."""
    bad_declined: Amount = 0

    def counts(self) -> Floats:
        """Goods and bads (2, bands + 2). The last two are the referred and the declined."""
        return np.array(
            [
                [*self.good, self.good_referred, self.good_declined],
                [*self.bad, self.bad_referred, self.bad_declined],
            ]
        )


class Tallies(Schema):
    everyone: Tally
    groups: dict[str, dict[str, Tally]]

    def check_tallies(self, bands: int, field: str) -> None:
        require(all(self.groups.values()), f"{field}.groups", "each hold a group")
        for tally in [self.everyone, *(t for own in self.groups.values() for t in own.values())]:
            check_shapes(tally, field, good=(bands,), bad=(bands,))
            require(tally.counts().any(), field, "hold rows")


class RuleCount(Schema):
    """The training rows to which a rule applies."""

    rule: LendingRule
    good: Amount
    bad: Amount


class TalliesUnderRules(Tallies):
    rules: list[RuleCount]


class ScoreBands(Tallies):
    """Out-of-fold scores in narrow bands, from which any cut-off is judged without the data."""

    edges: list[float]
    """The value of W at which each band but the first starts."""
    w: list[float]
    """Each band's mean."""
    under_rules: TalliesUnderRules | None = None
    """The same rows, once the rules that were given at training have acted."""

    def check(self) -> None:
        field = "analysis.credit.bands"
        check_shapes(self, field, w=(len(self.edges) + 1,))
        require(rises(self.edges) and np.allclose(sorted(self.w), self.w), field, "rise")
        for tallies in filter(None, (self, self.under_rules)):
            tallies.check_tallies(len(self.w), field)


class RuleEffect(Schema):
    text: str
    outcome: LendingOutcome
    share: Share
    """Of the applicants, whether or not another rule applies too."""
    bad_rate: Share | None


class CreditAnalysis(Schema):
    """Measured out of fold, and weighted to the population bad rate where one is stated."""

    at_cutoffs: Rates
    calibration: list[CalibrationBand]
    calibration_test: CalibrationTest | None = None
    trade_off: list[TradeOff]
    protected: dict[str, list[GroupRates]]
    rules: list[RuleEffect] | None = Field(default=[])
    """Null where `derive` changed whom the rules apply to. The rates then leave the rules out."""
    bands: ScoreBands
