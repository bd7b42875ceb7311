"""Requests for a model that has no rows behind it: a printed function, or class statistics."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from wscore.errors import listing
from wscore.limits import MAX_CLASSES, MAX_TERMS
from wscore.schema import Name, Number, Schema
from wscore.tabular.labels import match_key
from wscore.training.options import FitOptions, Label


def _require_distinct(names: Iterable[Label]) -> None:
    keys = Counter(match_key(name) for name in names)
    if "" in keys:
        raise ValueError("a name is blank")
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise ValueError(f"{listing(repeated)} is given twice; letter case does not count")


class CoefficientsCreate(Schema):
    """W = intercept + the sum of coefficient times value."""

    name: Name | None = None
    classes: Annotated[list[Label], Field(min_length=2, max_length=2)]
    """W > 0 means the first."""
    coefficients: Annotated[dict[Name, Number], Field(min_length=1, max_length=MAX_TERMS)]
    intercept: Number

    @field_validator("classes", "coefficients")
    @classmethod
    def _distinct(cls, names: Iterable[Label]) -> Iterable[Label]:
        _require_distinct(names)
        return names


class ClassSummary(Schema):
    label: Label
    count: Annotated[Number, Field(ge=1, le=1e15)]
    means: list[Number]
    """In the order of `features`."""
    covariance: list[list[Number]]
    """The sample covariance, which divides by `count` - 1, as SQL's COVAR_SAMP does."""


class StatisticsCreate(FitOptions):
    features: Annotated[list[Name], Field(min_length=1, max_length=MAX_TERMS)]
    classes: Annotated[list[ClassSummary], Field(min_length=2, max_length=MAX_CLASSES)]

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        _require_distinct(self.features)
        _require_distinct(summary.label for summary in self.classes)
        p = len(self.features)
        for summary in self.classes:
            if {len(summary.means), len(summary.covariance), *map(len, summary.covariance)} != {p}:
                raise ValueError(
                    f"with {p} features, class {listing([summary.label])} needs {p} `means` and "
                    f"a {p} by {p} `covariance`"
                )
        return self
