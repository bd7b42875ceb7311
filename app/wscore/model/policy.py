"""What a bank chooses about its lending decisions."""

import math
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, StrictBool, StringConstraints, model_validator

from wscore.limits import MAX_COLUMNS, MAX_LEVELS
from wscore.schema import Name, Number, Schema
from wscore.stats.arrays import Floats

Amounts = TypeVar("Amounts", float, Floats)
Rate = Annotated[float, Field(strict=True, ge=1e-6, le=1 - 1e-6)]
Wording = Annotated[
    str, StringConstraints(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]*$")
]
_Value = Name | StrictBool | Number
MAX_RULES = 100


class PointsScale(Schema):
    """points = offset - factor * ln(odds of default), so more points mean less risk."""

    base: Annotated[float, Field(strict=True, ge=-1e6, le=1e6)] = 600.0
    """The points of an applicant whose odds of repaying are `odds` to 1."""
    odds: Annotated[float, Field(strict=True, ge=1e-6, le=1e6)] = 50.0
    to_double: Annotated[float, Field(strict=True, ge=1e-3, le=1e6)] = 20.0
    """The points that double the odds."""

    @property
    def factor(self) -> float:
        return self.to_double / math.log(2)

    @property
    def offset(self) -> float:
        return self.base - self.factor * math.log(self.odds)

    def points(self, log_odds: Amounts) -> Amounts:
        return self.offset - self.factor * log_odds

    def log_odds(self, points: Floats) -> Floats:
        return (self.offset - points) / self.factor


class Cutoffs(Schema):
    """Approve applicants safer than `approve`, decline those riskier than `decline`."""

    unit: Literal["probability", "points"] = "probability"
    approve: Number
    decline: Number
    """Applicants between the two are referred; make them equal for a single cut-off."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.unit == "points" and self.approve < self.decline:
            raise ValueError("in points, `approve` must be at least `decline`")
        if self.unit == "probability" and not 0 <= self.approve <= self.decline <= 1:
            raise ValueError(
                "probabilities of default need 0 <= `approve` <= `decline` <= 1; "
                'for cut-offs in points, add "unit": "points"'
            )
        return self


class LendingRule(Schema):
    """Declines or refers whatever the score. Give one of `below`, `above`, `in` and `missing`."""

    feature: Name
    """Any field of the model, a protected or dropped one too."""
    below: Number | None = None
    above: Number | None = None
    in_: Annotated[list[_Value], Field(min_length=1, max_length=MAX_LEVELS)] | None = Field(
        default=None, alias="in"
    )
    """Levels or numbers. A level need not have been seen in training."""
    missing: Literal[True] | None = None
    outcome: Literal["decline", "refer"]
    text: Wording
    """The reason, as the applicant is to read it."""
    code: Name | None = None
    """The reason's code. By default such as `age:rule_below`."""

    @property
    def test(self) -> str:
        return self._tests()[0]

    def _tests(self) -> list[str]:
        tests = {"below": self.below, "above": self.above, "in": self.in_, "missing": self.missing}
        return [name for name, value in tests.items() if value is not None]

    @model_validator(mode="after")
    def _check_test(self) -> Self:
        if len(self._tests()) != 1:
            raise ValueError("a rule takes exactly one of `below`, `above`, `in` and `missing`")
        if any(isinstance(value, str) and not value.strip() for value in self.in_ or []):
            raise ValueError('`in` holds a blank; for a gap, use "missing": true')
        return self


class Policy(Schema):
    """The choices that can change without retraining."""

    population_bad_rate: Rate | None = None
    """The bad rate among real applicants, where the training data's differs from it."""
    points: PointsScale = Field(default_factory=PointsScale)
    cutoffs: Cutoffs | None = None
    """By default the cut-off of least `costs` or, without costs, the one at which W = 0."""
    reason_wording: dict[Name, Wording] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    """For each feature, the text shown when it counts against an applicant."""
    gap_wording: dict[Name, Wording] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    """The text shown instead when the feature counts against an applicant for being left empty."""
    rules: list[LendingRule] = Field(default_factory=list, max_length=MAX_RULES)
    unseen: Literal["refuse", "refer"] = "refuse"
    """What becomes of an applicant with a level or a gap that training never saw."""

    def policy_alone(self) -> "Policy":
        """Without the other options of a request that extends it."""
        return Policy(**{name: getattr(self, name) for name in Policy.model_fields})

    @property
    def ordered_rules(self) -> list[LendingRule]:
        """A rule that declines goes before one that refers."""
        return sorted(self.rules, key=lambda rule: rule.outcome != "decline")


class CreditOptions(Policy):
    bad_class: Name | bool | int | float | None = None
    """The class that defaults. Naming it adds `credit` to every answer of a two-class model."""
    protected: list[Name] = Field(default_factory=list, max_length=20)
    """Columns kept out of the score, across whose groups approval rates are compared."""
    calibration: Literal["auto", "straight"] = "auto"
    """`straight` keeps points a plain sum over fields, even where a bent line would fit better."""

    @model_validator(mode="after")
    def _require_bad_class(self) -> Self:
        if self.bad_class is None:
            for name, default in Policy():
                if getattr(self, name) != default:
                    raise ValueError(f"`{name}` needs `bad_class`, the class that defaults")
        return self
