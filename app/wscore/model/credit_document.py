"""The part of a stored model that turns W into a lending decision."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from wscore.limits import MAX_COLUMNS, MAX_TERMS
from wscore.model.checks import require
from wscore.model.features import Feature, Term, bin_edges
from wscore.model.policy import Policy
from wscore.schema import Amount, Large, Name, Number, Schema
from wscore.stats.calibration import BrokenLine

Probability = Annotated[float, Field(ge=0, le=1)]


class Calibration(Schema):
    """The log odds of default as a rising function of W, the bad class's score less the good's.

    It joins the points (`w`, `log_odds`) by straight lines, and the end lines run on for ever.
    """

    w: Annotated[list[Number], Field(min_length=2, max_length=100)]
    log_odds: list[Number]

    @model_validator(mode="after")
    def _check_rising(self) -> Self:
        steps = [b - a for values in (self.w, self.log_odds) for a, b in pairwise(values)]
        if len(self.w) != len(self.log_odds) or min(steps) < 1e-30:
            raise ValueError("`w` and `log_odds` must be equally long, and both must rise")
        return self

    def line(self) -> BrokenLine:
        return BrokenLine(self.w, self.log_odds)


class LendingCosts(Schema):
    approve_good: Number
    refuse_good: Number
    approve_bad: Number
    refuse_bad: Number

    @classmethod
    def of(cls, costs: Sequence[Sequence[float]], bad: int) -> Self:
        """From a matrix of true class by predicted class, in which class `bad` defaults."""
        good = 1 - bad
        return cls(
            approve_good=costs[good][good],
            refuse_good=costs[good][bad],
            approve_bad=costs[bad][good],
            refuse_bad=costs[bad][bad],
        )


class FieldEvidence(Schema):
    """The training cases in each of a field's bins, as the scorecard lists them; lastly in gaps."""

    good: list[Amount]
    bad: list[Amount]
    information_value: Amount


class Credit(Schema):
    bad_class: Name
    policy: Policy
    """What the bank chose; `calibration` and the two cut-offs have it worked in."""
    calibration: Calibration
    training_bad_rate: Annotated[float, Field(gt=0, lt=1)]
    costs: LendingCosts | None = None
    approve_below: Probability
    decline_above: Probability
    cutoffs_from: Literal["cutoffs", "costs", "class"]
    average: Annotated[list[Number], Field(max_length=MAX_TERMS)]
    """The average applicant: each term's mean in training."""
    limits: Annotated[dict[Name, tuple[Large, Large]], Field(max_length=MAX_COLUMNS)]
    """For each number, the range beyond which an applicant is referred."""
    least_filled: Annotated[int, Field(ge=1, le=MAX_COLUMNS)]
    """An applicant who fills in fewer of the model's fields is referred."""
    protected: list[Name] = Field(default_factory=list)
    evidence: dict[Name, FieldEvidence] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    coded: bool = False
    """False for a model of 0.1.0, whose reasons have no code and whose wording stays as it was."""

    @property
    def thresholds(self) -> tuple[float, float]:
        """The two cut-offs, moved slightly apart so that rounding cannot decide a total on one."""
        slack = 1e-11 * self.coded
        return self.approve_below * (1 - slack), self.decline_above * (1 + slack)

    @property
    def bad_rate(self) -> float:
        return self.policy.population_bad_rate or self.training_bad_rate

    def check(
        self, classes: Sequence[str], features: Sequence[Feature], terms: Sequence[Term]
    ) -> None:
        field = "document.credit"
        fits = len(classes) == 2 and self.bad_class in classes
        require(fits, field, "have one of exactly two classes as its `bad_class`")
        require(len(self.average) == len(terms), field, "have an `average` for each term")
        fits = self.approve_below <= self.decline_above
        require(fits, field, "have no `approve_below` above its `decline_above`")
        scored = {term.feature for term in terms}
        require(
            scored.isdisjoint(self.protected), field, "keep `protected` columns out of the score"
        )
        require(
            self.least_filled <= len(scored),
            f"{field}.least_filled",
            "not exceed the used features",
        )
        numbers = {feature.name for feature in features if feature.type == "number"}
        fits = set(self.limits) <= numbers and all(a <= b for a, b in self.limits.values())
        require(fits, f"{field}.limits", "be ranges of the model's numbers, the low end first")
        by_name = {feature.name: feature for feature in features}
        for name, own in self.evidence.items():
            fits = name in scored and (
                len(own.good) == len(own.bad) == len(bin_edges(by_name[name], terms)) + 2
            )
            must = "count good and bad cases in each bin of a used feature"
            require(fits and sum(own.good) and sum(own.bad), f"{field}.evidence", must)
        # A derived model shifts these, and rounding must not flatten the line or empty a class.
        log_odds = self.calibration.log_odds
        rising = np.diff(log_odds).min() > 1e-12 * (100 + np.abs(log_odds).max())
        must = "have a calibration that clearly rises, and a bad rate"
        require(rising and self.training_bad_rate > 1e-30, field, must)
