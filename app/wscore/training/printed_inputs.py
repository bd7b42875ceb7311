"""Requests for a model that has no rows behind it: a printed function, or class statistics."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from wscore.errors import listing
from wscore.limits import MAX_CLASSES, MAX_TERMS
from wscore.schema import Name, Number, Schema
from wscore.stats.rule import SEPARATE
from wscore.tabular.labels import match_key
from wscore.training.options import FitOptions, Label


def _require_distinct(names: Iterable[Label]) -> None:
    keys = Counter(match_key(name) for name in names)
    if "" in keys:
        raise ValueError("a name is blank")
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise ValueError(f"{listing(repeated)} is given twice; letter case does not count")


Coefficients = Annotated[dict[Name, Number], Field(min_length=1, max_length=MAX_TERMS)]


class PrintedFunction(Schema):
    """W_ij = intercept + the sum of coefficient times value. W_ij > 0 favours `i` over `j`."""

    i: Label
    j: Label
    coefficients: Coefficients
    intercept: Number
    quadratic: None = None
    """Only linear functions can be entered."""


class CoefficientsCreate(Schema):
    """Give `functions` or, for two classes, `classes` with `coefficients` and `intercept`."""

    name: Name | None = None
    classes: Annotated[list[Label], Field(min_length=2, max_length=MAX_CLASSES)] | None = None
    """With `coefficients`, W > 0 means the first. With `functions`, their order by default."""
    coefficients: Coefficients | None = None
    intercept: Number | None = None
    functions: (
        Annotated[list[PrintedFunction], Field(min_length=1, max_length=MAX_CLASSES**2)] | None
    ) = None
    """The first class against each of the others. Any further pair must agree with those."""

    @field_validator("classes", "coefficients")
    @classmethod
    def _distinct(cls, names: Iterable[Label] | None) -> Iterable[Label] | None:
        _require_distinct(names or [])
        return names

    @field_validator("functions")
    @classmethod
    def _distinct_in_each(cls, given: list[PrintedFunction] | None) -> list[PrintedFunction] | None:
        for function in given or []:
            _require_distinct([function.i, function.j])
            _require_distinct(function.coefficients)
        return given


class ClassSummary(Schema):
    label: Label
    count: Annotated[Number, Field(ge=1, le=1e15)]
    means: list[Number]
    """In the order of `features`."""
    covariance: list[list[Number]] | None = None
    """The sample covariance, which divides by `count` - 1, as SQL's COVAR_SAMP does."""


class StatisticsCreate(FitOptions):
    features: Annotated[list[Name], Field(min_length=1, max_length=MAX_TERMS)]
    classes: Annotated[list[ClassSummary], Field(min_length=2, max_length=MAX_CLASSES)]
    pooled_covariance: list[list[Number]] | None = None
    """In place of a `covariance` for each class. It divides by the total count less the classes."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        _require_distinct(self.features)
        _require_distinct(summary.label for summary in self.classes)
        p = len(self.features)
        for summary in self.classes:
            name = listing([summary.label])
            if (summary.covariance is None) == (self.pooled_covariance is None):
                raise ValueError(
                    f"give either `pooled_covariance` or a `covariance` for every class; see {name}"
                )
            matrix = summary.covariance or self.pooled_covariance or []
            if {len(summary.means), len(matrix), *map(len, matrix)} != {p}:
                which = "covariance" if self.pooled_covariance is None else "pooled_covariance"
                raise ValueError(
                    f"with {p} features, class {name} needs {p} `means` and a {p} by {p} `{which}`"
                )
        if self.pooled_covariance and self.method in SEPARATE:
            raise ValueError(f"the {self.method} `method` needs a `covariance` for each class")
        return self
