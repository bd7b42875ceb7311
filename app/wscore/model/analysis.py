"""The statistics stored beside a model.

Vectors and matrices follow the analysis's `classes` and `terms`. Counts are sums of case weights.
"""

from typing import Literal

from pydantic import Field

from wscore.model.baseline import Baseline
from wscore.model.credit.schemas import CreditAnalysis
from wscore.model.document import Matrix
from wscore.schema import Schema
from wscore.stats.results import BoxM, FTest

Count = int | float


class ClassStatistics(Schema):
    label: str
    count: Count
    prior: float
    means: list[float]
    standard_deviations: list[float]
    covariance: Matrix | None
    """Null, as are the pooled matrices, where they would hold over 500,000 numbers in all."""


class FeatureTest(FTest):
    """Whether a feature's means differ between classes; a category's terms are tested together."""

    feature: str
    wilks_lambda: float


class Importance(FeatureTest):
    """What a feature adds to all the others: its partial lambda and its F to remove."""

    share: float
    """1 - lambda, scaled to add up to 1 over the features."""


class CentroidDistance(Schema):
    i: str
    j: str
    squared_distance: float
    """Mahalanobis, with the pooled covariance."""
    test: FTest | None


class FunctionTest(Schema):
    """Bartlett's test of the canonical functions from `first_function` to the last."""

    first_function: int
    wilks_lambda: float
    chi_square: float
    df: int
    p_value: float


class CanonicalAnalysis(Schema):
    """Matrices have a row for each function, except `centroids`, which has one for each class."""

    eigenvalues: list[float]
    shares: list[float]
    correlations: list[float]
    tests: list[FunctionTest]
    coefficients: Matrix
    constants: list[float]
    standardized_coefficients: Matrix
    structure: Matrix
    """Pooled within-class correlations between functions and terms."""
    centroids: Matrix


class ClassificationFunction(Schema):
    """Fisher's linear function for one class, from the pooled covariance: the highest wins."""

    label: str
    constant: float
    coefficients: list[float]


class StepwiseStep(FTest):
    action: Literal["enter", "remove"]
    feature: str
    wilks_lambda: float
    """Of the model after the step. The test is the F to enter or to remove."""


class Roc(Schema):
    false_positive_rates: list[float]
    true_positive_rates: list[float]


class Performance(Schema):
    rows: int
    skipped_rows: int
    """Rows with no label, or without which the model could not be fitted."""
    errors: Count
    """A tie counts as an error."""
    error_rate: float
    confusion: list[list[Count]]
    """True class by decided class."""
    undecided: Count
    class_error_rates: list[float | None]
    mean_cost: float | None = None
    auc: float | None = None
    """This and the rest are for two classes."""
    gini: float | None = None
    ks: float | None = None
    brier: float | None = None
    positive_class: str | None = None
    roc: Roc | None = None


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
    encoding_aucs: dict[str, float]
    """The k-fold AUC of each encoding that was tried and could be fitted."""


class Scatter(Schema):
    """Up to 1,500 rows on the first two canonical functions.

    Where there is one function, `y` is the row's Mahalanobis distance from its axis.
    """

    x_label: str
    y_label: str
    x: list[float]
    y: list[float]
    classes: list[int]
    """Positions in the analysis's `classes`."""


class WHistogram(Schema):
    """W_ij among the rows of classes i and j. The outer bins take what lies beyond them."""

    i: str
    j: str
    edges: list[float]
    counts_i: list[Count]
    counts_j: list[Count]


class Finding(Schema):
    code: str
    message: str


class Analysis(Schema):
    classes: list[str]
    terms: list[str]
    findings: list[Finding] = Field(default_factory=list)
    class_statistics: list[ClassStatistics]
    pooled_covariance: Matrix | None
    pooled_correlation: Matrix | None
    wilks_lambda: float | None
    """Tests use covariances before shrinkage, and are null where those are singular."""
    equal_means: FTest | None
    feature_tests: list[FeatureTest]
    box_m: BoxM | None
    centroid_distances: list[CentroidDistance]
    canonical: CanonicalAnalysis
    classification_functions: list[ClassificationFunction]
    importance: list[Importance]
    """The most important feature first."""
    stepwise: list[StepwiseStep] | None
    validation: Validation | None = None
    """This and the rest need rows, so a model made from statistics has none."""
    scatter: Scatter | None = None
    w_histograms: list[WHistogram] = Field(default_factory=list)
    """For the first ten pairs of classes."""
    credit: CreditAnalysis | None = None
    baseline: Baseline | None = None


def as_count(value: float) -> Count:
    """Whole counts are shown without a decimal point."""
    return int(value) if float(value).is_integer() and value < 2**53 else float(value)
