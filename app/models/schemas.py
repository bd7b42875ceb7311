from datetime import datetime
from typing import Literal

from app.credit.document import Credit
from app.models.document import Headline, Method, Training
from app.schema import Schema
from app.tabular.features import Feature, Term


class Function(Schema):
    """W_ij(x) = intercept + sum of coefficients[a] x_a + sum of quadratic[a][b] x_a x_b."""

    i: str
    j: str
    intercept: float
    coefficients: dict[str, float]
    """By term, in the original units."""
    quadratic: dict[str, dict[str, float]] | None = None
    """A symmetric matrix, for the methods with a covariance for each class."""


class ModelSummary(Schema):
    id: str
    name: str | None
    status: Literal["active", "retired"]
    created_at: datetime
    derived_from: str | None
    method: Method
    classes: list[str]
    bad_class: str | None
    validation: Headline | None


class ModelRead(ModelSummary):
    priors: dict[str, float] | None
    costs: dict[str, dict[str, float]] | None
    features: list[Feature]
    terms: list[Term]
    functions: list[Function]
    notes: list[str]
    """Whatever was dropped, filled or merged."""
    training: Training | None
    credit: Credit | None


class InputSchema(Schema):
    """What a front end needs to build its form. It reveals no coefficient."""

    model_id: str
    name: str | None
    classes: list[str]
    bad_class: str | None
    features: list[Feature]
