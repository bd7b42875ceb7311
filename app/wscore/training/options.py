"""What a caller chooses about a fit."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from wscore.errors import Invalid, listing
from wscore.limits import MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS
from wscore.model.document import Method
from wscore.model.policy import CreditOptions, Wording
from wscore.schema import Name, Number, Schema
from wscore.stats.arrays import Floats
from wscore.tabular.labels import match_key

Label = Name | bool | int | float
Names = Annotated[list[Name], Field(max_length=MAX_COLUMNS)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]
Amount = Annotated[Number, Field(ge=0)]
Costs = dict[Name, dict[Name, Amount]]

# Stepwise thresholds, to enter and to remove.
USUAL_F = (3.84, 2.71)
USUAL_P = (0.05, 0.1)
MAX_EDGES = 100
MAX_SPECIAL_CODES = 20
MAX_PAIRS = 20


class Stepwise(Schema):
    """Selection by Wilks' lambda. Give thresholds as F values or as p-values.

    With none given, a feature of one term needs F 3.84 to enter and 2.71 to stay, as in SPSS. One
    of several terms, for which those would be far stricter, needs p 0.05 and 0.1.
    """

    direction: Literal["forward", "backward", "both"] = "both"
    f_to_enter: Amount | None = None
    f_to_remove: Amount | None = None
    p_to_enter: Share | None = None
    p_to_remove: Share | None = None
    forced: Names = Field(default_factory=list)
    """Features that stay in the model whatever their tests say."""

    @property
    def f_values(self) -> tuple[float, float] | None:
        return _thresholds(self.f_to_enter, self.f_to_remove, USUAL_F)

    @property
    def p_values(self) -> tuple[float, float] | None:
        return _thresholds(self.p_to_enter, self.p_to_remove, USUAL_P)

    def passes(self, f: float, p_value: float, *, one_term: bool, to_enter: bool) -> bool:
        which = 0 if to_enter else 1
        if self.f_values or (one_term and not self.p_values):
            return f >= (self.f_values or USUAL_F)[which]
        return p_value <= (self.p_values or USUAL_P)[which]

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        f_values, p_values = self.f_values, self.p_values
        if f_values and p_values:
            raise ValueError("give thresholds as F values or as p-values, not both")
        if self.direction == "both" and p_values and p_values[0] > p_values[1]:
            raise ValueError(f"`p_to_remove` must be at least `p_to_enter`, {p_values[0]}")
        if self.direction == "both" and f_values and f_values[0] < f_values[1]:
            raise ValueError(f"`f_to_remove` must be at most `f_to_enter`, {f_values[0]}")
        return self


def _thresholds(
    enter: float | None, remove: float | None, usual: tuple[float, float]
) -> tuple[float, float] | None:
    """One that is left out keeps its usual ratio to the other."""
    if enter is not None:
        return enter, enter * usual[1] / usual[0] if remove is None else remove
    return None if remove is None else (remove * usual[0] / usual[1], remove)


class FitOptions(Schema):
    """The options that need no rows."""

    name: Name | None = None
    method: Method = "linear"
    priors: Literal["equal", "proportional"] | dict[Name, Annotated[Share, Field(gt=0)]] | None = (
        None
    )
    """Or a probability for each class label, adding up to 1.

    By default they are equal; with `bad_class` and `costs`, such that `class` and `outcome` agree.
    """
    costs: Costs | None = None
    """`{true label: {predicted label: cost}}`. A mistake left out costs 1, a right answer 0."""
    dimensions: Annotated[int, Field(strict=True, ge=1, lt=MAX_CLASSES)] | None = None
    """For `fisher`: how many canonical functions to keep. By default, all."""
    shrinkage: Share | Literal["auto"] = 0.0
    """How far covariances move towards the pooled variances with no correlation."""
    stepwise: Stepwise | None = None
    """`true` selects in both directions, with the usual thresholds."""

    @field_validator("stepwise", mode="before", json_schema_input_type=Stepwise | bool | None)
    @classmethod
    def _switch(cls, value: object) -> object:
        return {} if value is True else None if value is False else value

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if self.dimensions is not None and self.method != "fisher":
            raise ValueError('`dimensions` needs "method": "fisher"')
        return self


class FieldOptions(Schema):
    """What the analyst decides about one column."""

    special: Annotated[list[Label], Field(max_length=MAX_SPECIAL_CODES)] | None = None
    """Values that are codes, not amounts. Each gets a bin of its own; under `plain` it is a gap.

    By default, a number's end values are taken for codes if they look like 9999999 or -1.
    """
    edges: Annotated[list[Number], Field(min_length=1, max_length=MAX_EDGES)] | None = None
    """For a number: where its bins start, in rising order."""
    groups: Annotated[list[list[Label]], Field(max_length=MAX_LEVELS)] | None = None
    """For a category: lists of levels that score alike."""
    direction: Literal["rising", "falling", "any"] | None = None
    """Which way risk runs as a number grows. By default its bad rates decide."""
    min: Number | None = None
    """An applicant with a lower value is referred."""
    max: Number | None = None
    """An applicant with a higher value is referred."""
    label: Wording | None = None
    """The field's name in reasons."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if any(low >= high for low, high in pairwise(self.edges or [])):
            raise ValueError("`edges` must rise")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` must not exceed `max`")
        return self


NamePair = Annotated[list[Name], Field(min_length=2, max_length=2)]


class Holdout(Schema):
    """Rows from a date on are kept out of the fit, and only validate it."""

    column: Name
    """Dates, or numbers such as years."""
    start: Name | Number = Field(alias="from")
    """A date such as "2024-01-01", or a number."""


class TrainingOptions(CreditOptions, FitOptions):
    target: Name
    """The column that holds each row's class."""
    features: Annotated[Names, Field(min_length=1)] | None = None
    """The input columns, in the order of the model. By default, all the others."""
    ignore: Names = Field(default_factory=list)
    categorical: Names = Field(default_factory=list)
    """Columns of numbers that are codes, not amounts."""
    classes: Annotated[list[Label], Field(min_length=2, max_length=MAX_CLASSES)] | None = None
    """The order of the classes. By default they are sorted."""
    weights: Name | None = None
    """A column saying how many cases each row stands for."""
    encoding: Literal["plain", "woe", "boosted", "auto"] | None = None
    """By default `auto` with `bad_class`, else `plain`. All but `plain` need two classes.

    For two classes `auto` is `boosted`, the penalised scorecard.
    """
    fields: dict[Name, FieldOptions] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    """For any column: its bins, direction, special codes, allowed range and label."""
    interactions: (
        Literal["auto"] | Annotated[list[NamePair], Field(max_length=MAX_PAIRS)] | None
    ) = None
    """Pairs of features that each get a small table of points, or `auto` to look for them."""
    holdout: Holdout | None = None
    folds: Annotated[int, Field(strict=True, ge=2, le=50)] | None = None
    """By default 10, or 5 from 2,000 rows with bins or with over 300 terms."""
    validation_rows: Annotated[int, Field(strict=True, ge=1000)] | None = None
    """The size of the sample on which large data is validated and binned."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**32)] = 0
    """Chooses the sample and the folds."""


def positions(names: Iterable[Label], known: Sequence[str], option: str) -> list[int]:
    """Where each of an option's names stands among the `known` ones, in any letter case."""
    position = {match_key(name): index for index, name in enumerate(known)}
    found: list[int] = []
    for name in names:
        index = position.get(match_key(name))
        if index is None or index in found:
            fault = ", which is unknown" if index is None else " twice"
            message = f"`{option}` names {listing([name])}{fault}. Choose from {listing(known)}."
            raise Invalid.at(option, message)
        found.append(index)
    return found


def class_order(labels: Iterable[Label], classes: Sequence[str], option: str) -> list[int]:
    """Like `positions`, for an option that must name every class."""
    order = positions(labels, classes, option)
    if absent := [label for index, label in enumerate(classes) if index not in order]:
        raise Invalid.at(option, f"`{option}` must name every class. Add {listing(absent)}.")
    return order


def prior_vector(options: FitOptions, classes: Sequence[str], counts: Floats) -> Floats:
    priors = counts.copy() if options.priors == "proportional" else np.ones(len(classes))
    if isinstance(options.priors, dict):
        priors[class_order(options.priors, classes, "priors")] = list(options.priors.values())
        # Thirds written as 0.33 pass.
        if abs(priors.sum() - 1) > 0.0101:
            raise Invalid.at("priors", f"`priors` add up to {priors.sum():g}. Make them sum to 1.")
    priors /= priors.sum()
    return priors


def cost_matrix(costs: Mapping[str, Mapping[str, float]], classes: Sequence[str]) -> Floats:
    """The `costs` option as a (k, k) matrix, true class by predicted class."""
    matrix = 1 - np.eye(len(classes))
    for true, row in zip(positions(costs, classes, "costs"), costs.values(), strict=True):
        matrix[true, positions(row, classes, "costs")] = list(row.values())
    if not np.ptp(matrix, axis=1).any():
        raise Invalid.at("costs", "`costs` makes every decision cost the same. Raise a mistake's.")
    return matrix


def positive_class(options: TrainingOptions, classes: Sequence[str]) -> int:
    """`bad_class` or, without one, the class that W > 0 stands for."""
    if options.bad_class is None:
        return 0
    return positions([options.bad_class], classes, "bad_class")[0]


def check_class_options(options: TrainingOptions, classes: Sequence[str]) -> None:
    """Refuse a misspelt label now, not after a pass over the data."""
    prior_vector(options, classes, np.ones(len(classes)))
    cost_matrix(options.costs or {}, classes)
    positive_class(options, classes)
