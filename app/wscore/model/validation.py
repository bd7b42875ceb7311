"""How well a model did on labelled rows. Counts are sums of case weights."""

from typing import Any

from pydantic import Field

from wscore.errors import Fault
from wscore.model.checks import check_shapes, require
from wscore.model.credit.schemas import LendingMeasures
from wscore.schema import Amount, Schema, Share

Count = int | Amount


def as_count(value: float) -> Count:
    """Whole counts are shown without a decimal point."""
    return int(value) if float(value).is_integer() and value < 2**53 else float(value)


class Roc(Schema):
    false_positive_rates: list[Share]
    true_positive_rates: list[Share]


def _balanced_accuracy(fields: dict[str, Any]) -> float | None:
    rates = [rate for rate in fields.get("class_error_rates", []) if rate is not None]
    # An imported file is not checked yet, and `fmean` would raise on an overflow.
    return 1 - sum(rates) / len(rates) if rates else None


class Performance(Schema):
    rows: int
    skipped_rows: int
    """Rows with no label, or without which the model could not be fitted."""
    errors: Count
    """A tie counts as an error."""
    error_rate: Share
    confusion: list[list[Count]]
    """True class by decided class."""
    undecided: Count
    class_error_rates: list[Share | None]
    balanced_accuracy: Share | None = Field(default_factory=_balanced_accuracy)
    """The mean over the classes of the share classified correctly, however rare a class is."""
    mean_cost: Amount | None = None
    auc: Share | None = None
    """This and the rest are for two classes."""
    auc_interval: tuple[Share, Share] | None = None
    """95% confidence limits."""
    gini: float | None = None
    ks: Share | None = None
    brier: Share | None = None
    positive_class: str | None = None
    roc: Roc | None = None

    def check(self, classes: list[str], field: str) -> None:
        k = len(classes)
        check_shapes(self, field, confusion=(k, k), class_error_rates=(k,))
        two_class = [self.auc, self.gini, self.ks, self.brier, self.roc]
        if self.positive_class is not None or two_class != [None] * 5:
            fits = k == 2 and None not in two_class and self.positive_class in classes
            require(fits, field, "have all the measures for two classes, or none")
        if roc := self.roc:
            points = (max(len(roc.true_positive_rates), 2),)
            check_shapes(
                roc, f"{field}.roc", false_positive_rates=points, true_positive_rates=points
            )


class Evaluation(Performance):
    """A model on rows that played no part in it.

    A credit model is judged by its outcome: to approve is to decide for the good class and to
    decline for the bad. A referral is `undecided` and no error. `brier` is that of the probability
    of default.
    """

    refused_rows: int
    """The labelled rows among `skipped_rows`, which the model would not score."""
    refusals: list[Fault]
    """Why, for the first 20."""
    credit: LendingMeasures | None = None


class Validation(Schema):
    rows: int
    """All the rows or, where `sampled`, a stratified sample, which `validation_rows` enlarges."""
    sampled: bool
    folds: int
    resubstitution: Performance
    leave_one_out: Performance | None
    leave_one_out_holds_fixed: list[str]
    """What is not fitted again for each row. K-fold fits everything again in each fold."""
    k_fold: Performance | None
    holdout: Evaluation | None = None
    """The finished model on the rows that `holdout` kept from it."""
    encoding_aucs: dict[str, Share]
    """The k-fold AUC of a binned encoding. Models from 0.1.0 list each one that they tried."""

    def check(self, classes: list[str]) -> None:
        for name, performance in self:
            if isinstance(performance, Performance):
                performance.check(classes, f"analysis.validation.{name}")
