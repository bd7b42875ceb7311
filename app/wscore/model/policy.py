"""What a bank chooses about its lending decisions."""

import math
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, StringConstraints, model_validator

from wscore.limits import MAX_COLUMNS
from wscore.schema import Name, Number, Schema
from wscore.stats.arrays import Floats

Amounts = TypeVar("Amounts", float, Floats)
Rate = Annotated[float, Field(strict=True, ge=1e-6, le=1 - 1e-6)]
Wording = Annotated[
    str, StringConstraints(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]*$")
]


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
