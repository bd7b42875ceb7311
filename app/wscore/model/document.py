"""The stored form of a model: everything that scoring needs, as versioned JSON."""

from dataclasses import fields
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from wscore.errors import Conflict
from wscore.limits import MAX_CLASSES, MAX_COLUMNS, MAX_TERMS
from wscore.model.credit_document import Credit
from wscore.model.features import Feature, Term
from wscore.schema import Name, Schema
from wscore.stats.rule import Rule

Method = Literal["linear", "quadratic", "distance", "fisher"]
Matrix = list[list[float]]


class StoredRule(Schema):
    """The arrays of `stats.rule.Rule`, factorised already, so that loading rounds nothing."""

    center: list[float]
    constants: list[float]
    weights: Matrix | None = None
    means: Matrix | None = None
    whiteners: list[Matrix] | None = None
    canonical: Matrix | None = None
    costs: Matrix | None = None

    @classmethod
    def of(cls, rule: Rule) -> Self:
        arrays = {field.name: getattr(rule, field.name) for field in fields(rule)}
        return cls(**{name: array.tolist() for name, array in arrays.items() if array is not None})

    def load(self) -> Rule:
        return Rule(**{name: np.array(value) for name, value in self if value is not None})


class Training(Schema):
    """Where the model came from."""

    target: str | None = None
    rows: int
    unlabelled_rows: int = 0
    """Rows left out because they have no label."""
    class_counts: dict[str, int]
    data_sha256: str | None = None
    dataset_id: str | None = None
    encoding: str = "plain"
    shrinkage: float = 0.0
    dimensions: int | None = None


class Headline(Schema):
    """Validation in brief; the analysis has the rest."""

    rows: int
    """Rows on which the figures were measured."""
    resubstitution_error_rate: float
    leave_one_out_error_rate: float | None = None
    k_fold_error_rate: float | None = None
    auc: float | None = None
    """Out of fold, for two classes."""


class ModelDocument(Schema):
    format: Literal[1] = 1
    method: Method
    classes: Annotated[list[Name], Field(min_length=2, max_length=MAX_CLASSES)]
    priors: dict[str, float] | None = None
    features: Annotated[list[Feature], Field(min_length=1, max_length=MAX_COLUMNS)]
    terms: Annotated[list[Term], Field(min_length=1, max_length=MAX_TERMS)]
    rule: StoredRule
    notes: list[str] = Field(default_factory=list)
    training: Training | None = None
    validation: Headline | None = None
    credit: Credit | None = None

    def require_credit(self) -> Credit:
        if self.credit is None:
            raise Conflict(
                "The model makes no lending decisions. Train one with `bad_class`.",
                code="not_a_credit_model",
            )
        return self.credit
