"""The stored form of a model: everything that scoring needs, as versioned JSON."""

from dataclasses import fields
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, JsonValue

from wscore.errors import Conflict
from wscore.limits import MAX_CLASSES, MAX_COLUMNS, MAX_MODEL_NUMBERS, MAX_TERMS
from wscore.model.checks import check_shapes, require, require_distinct
from wscore.model.credit_document import Credit
from wscore.model.features import Feature, Term
from wscore.schema import Amount, Large, Name, Schema, Share
from wscore.stats.rule import SEPARATE, Rule
from wscore.tabular.labels import label_of

Method = Literal["linear", "quadratic", "distance", "fisher"]
Matrix = list[list[float]]


class StoredRule(Schema):
    """The arrays of `stats.rule.Rule`, factorised already, so that loading rounds nothing."""

    center: list[Large]
    constants: list[float]
    weights: list[list[Large]] | None = None
    means: list[list[Large]] | None = None
    whiteners: list[list[list[Large]]] | None = None
    canonical: list[list[Large]] | None = None
    costs: list[list[Amount]] | None = None

    @classmethod
    def of(cls, rule: Rule) -> Self:
        arrays = {field.name: getattr(rule, field.name) for field in fields(rule)}
        return cls(**{name: array.tolist() for name, array in arrays.items() if array is not None})

    def load(self) -> Rule:
        return Rule(**{name: np.array(value) for name, value in self if value is not None})

    def check(self, k: int, p: int, *, separate: bool) -> None:
        """For k classes and p terms, with a covariance for each class if `separate`."""
        field = "document.rule"
        require((self.weights is None) == separate, f"{field}.weights", "be given if it is linear")
        check_shapes(
            self,
            field,
            center=(p,),
            constants=(k,),
            weights=(k, p),
            means=(k, p),
            whiteners=(k if separate else 1, p, p),
            canonical=(min(len(self.canonical or []), p, k - 1), p),
            costs=(k, k),
        )
        rule = self.load()
        require(rule.costs is None or np.ptp(rule.costs, axis=1).any(), f"{field}.costs", "differ")
        if rule.whiteners is not None:
            invertible = np.linalg.slogdet(rule.whiteners).sign.all()
            require(invertible, f"{field}.whiteners", "be invertible")
            require(np.square(rule.whitened_means).max() < 1e280, f"{field}.means", "be smaller")
        if rule.weights is not None and rule.means is not None and rule.canonical is not None:
            # Otherwise W would disagree with the distances and the charts.
            implied = rule.means @ rule.canonical.T @ rule.canonical
            size = np.abs(rule.means) @ np.abs(rule.canonical.T) @ np.abs(rule.canonical)
            agree = (np.abs(rule.weights - implied) <= 1e-6 * size.max(axis=0)).all()
            require(agree, f"{field}.weights", "follow from `means` and `canonical`")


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
    shrinkage: Share = 0.0
    dimensions: int | None = None
    options: dict[str, JsonValue] | None = None
    """The training options that differ from the defaults, so that the fit can be repeated."""


class Headline(Schema):
    """Validation in brief; the analysis has the rest."""

    rows: int
    """Rows on which the figures were measured."""
    resubstitution_error_rate: Share
    leave_one_out_error_rate: Share | None = None
    k_fold_error_rate: Share | None = None
    auc: Share | None = None
    """Out of fold, for two classes."""
    holdout_auc: Share | None = None


class ModelDocument(Schema):
    format: Literal[1] = 1
    method: Method
    classes: Annotated[list[Name], Field(min_length=2, max_length=MAX_CLASSES)]
    priors: dict[str, Share] | None = None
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

    def check(self) -> None:
        """Raise unless this holds whatever training guarantees."""
        self._check_names()
        k, p, rule = len(self.classes), len(self.terms), self.rule
        if self.training:
            counts = self.training.class_counts
            fits = set(counts) == set(self.classes) and all([*counts.values(), self.training.rows])
            require(fits, "document.training.class_counts", "count rows in each class")
        # Only a printed function has no data behind it.
        from_data = [rule.means, rule.whiteners, rule.canonical, self.training]
        is_printed = self.method == "linear" and from_data == [None] * 4
        whole = is_printed or all(from_data)
        require(whole, "document.rule", "have `means`, `whiteners` and `canonical`")
        require(is_printed or k * p * p <= MAX_MODEL_NUMBERS, "document.terms", "be fewer")
        rule.check(k, p, separate=self.method in SEPARATE)
        if (priors := self.priors) is None:
            require(is_printed or self.method == "distance", "document.priors", "be given")
        else:
            fits = set(priors) == set(self.classes) and min(priors.values()) > 0
            require(fits and np.isclose(sum(priors.values()), 1), "document.priors", "add up to 1")
        if self.credit:
            self.credit.check(self.classes, self.features, self.terms)

    def _check_names(self) -> None:
        classes, terms = self.classes, self.terms
        require_distinct(classes, "document.classes")
        require(list(map(label_of, classes)) == classes, "document.classes", "have no stray spaces")
        require_distinct([feature.name for feature in self.features], "document.features")
        used = {feature.name: feature for feature in self.features if feature.used}
        read = {name for term in terms for name in term.features}
        alone = {term.feature for term in terms if len(term.features) == 1}
        require(read == alone == used.keys(), "document.terms", "read just the used features")
        require(len({t.name for t in terms}) == len(terms), "document.terms", "differ in name")
        for index, feature in enumerate(self.features):
            feature.check(f"document.features.{index}")
        for index, term in enumerate(terms):
            must = "match its feature's type, levels or rising edges"
            fits = all(term.fits(used[name]) for name in term.features)
            require(fits, f"document.terms.{index}", must)
