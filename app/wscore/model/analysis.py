"""The statistics stored beside a model.

Vectors and matrices follow the analysis's `classes` and `terms`. Counts are sums of case weights.
"""

from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from wscore.errors import Fault
from wscore.model.baseline import Baseline
from wscore.model.checks import check_shapes, require
from wscore.model.credit.schemas import CreditAnalysis, LendingMeasures
from wscore.model.document import Matrix, ModelDocument
from wscore.schema import Amount, Large, Schema, Share
from wscore.stats.results import BoxM, FTest

Count = int | Amount


class ClassStatistics(Schema):
    label: str
    count: Count
    prior: Share
    means: list[Large]
    standard_deviations: list[Amount] | None
    """Null for a model made from one pooled covariance."""
    covariance: list[list[Large]] | None
    """Null, as are the pooled matrices, where they would hold over 500,000 numbers in all."""


class FeatureTest(FTest):
    """Whether a feature's means differ between classes; a category's terms are tested together."""

    feature: str
    wilks_lambda: Share


class Importance(FeatureTest):
    """What a feature adds to all the others: its partial lambda and its F to remove."""

    share: Share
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
    wilks_lambda: Share
    chi_square: float
    df: int
    p_value: Share


class CanonicalAnalysis(Schema):
    """Matrices have a row for each function, except `centroids`, which has one for each class."""

    eigenvalues: list[Amount]
    shares: list[Share]
    correlations: list[Share]
    tests: list[FunctionTest]
    coefficients: list[list[Large]]
    constants: list[float]
    standardized_coefficients: Matrix
    structure: Matrix
    """Pooled within-class correlations between functions and terms."""
    centroids: Matrix


class ClassificationFunction(Schema):
    """Fisher's linear function for one class, from the pooled covariance: the highest wins."""

    label: str
    constant: float
    coefficients: list[Large]


class StepwiseStep(FTest):
    action: Literal["enter", "remove"]
    feature: str
    wilks_lambda: Share
    """Of the model after the step. The test is the F to enter or to remove."""


class Roc(Schema):
    false_positive_rates: list[Share]
    true_positive_rates: list[Share]


def _balanced_accuracy(fields: dict[str, Any]) -> float | None:
    rates = [rate for rate in fields.get("class_error_rates", []) if rate is not None]
    return 1 - fmean(rates) if rates else None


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


class MisclassifiedCase(Schema):
    row: int
    """In the training data, counted from 1."""
    actual: str
    decided: str | None
    """Null on a tie."""
    posteriors: list[Share]
    distances: list[Large]
    """Squared Mahalanobis distances to each class."""


class Finding(Schema):
    code: str
    message: str


class Analysis(Schema):
    classes: list[str]
    terms: list[str]
    findings: list[Finding] = Field(default_factory=list)
    class_statistics: list[ClassStatistics]
    pooled_covariance: list[list[Large]] | None
    pooled_correlation: Matrix | None
    wilks_lambda: Share | None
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
    misclassified: list[MisclassifiedCase] = Field(default_factory=list)
    """The casewise table, in row order. Of over 100 rows, those with the least own posterior."""
    credit: CreditAnalysis | None = None
    baseline: Baseline | None = None

    def check(self, document: ModelDocument) -> None:
        classes, k, p = document.classes, len(document.classes), len(document.terms)
        require(document.training, "analysis", "come with `document.training`")
        require(
            bool(self.credit) == bool(document.credit), "analysis.credit", "match `document.credit`"
        )
        features = {f.name for f in document.features} | {term.group for term in document.terms}
        pairs = [(i, j) for index, i in enumerate(classes, 1) for j in classes[index:]]
        histograms, canonical = self.w_histograms, self.canonical
        agreements = {
            "classes": self.classes == classes,
            "terms": self.terms == [term.name for term in document.terms],
            "class_statistics": [row.label for row in self.class_statistics] == classes,
            "classification_functions": [f.label for f in self.classification_functions] == classes,
            "centroid_distances": [(d.i, d.j) for d in self.centroid_distances] == pairs,
            "w_histograms": [(h.i, h.j) for h in histograms] == pairs[: len(histograms)],
            "feature_tests": {test.feature for test in self.feature_tests} <= features,
            "importance": {test.feature for test in self.importance} <= features,
            "stepwise": {step.feature for step in self.stepwise or []} <= features,
        }
        for name, agrees in agreements.items():
            require(agrees, f"analysis.{name}", "name the model's own classes, terms and features")

        d = min(p, k - 1)
        check_shapes(self, "analysis", pooled_covariance=(p, p), pooled_correlation=(p, p))
        check_shapes(
            canonical,
            "analysis.canonical",
            **dict.fromkeys(("eigenvalues", "shares", "correlations", "constants"), (d,)),
            **dict.fromkeys(("coefficients", "standardized_coefficients", "structure"), (d, p)),
            centroids=(k, d),
            tests=(d if canonical.tests else 0,),
        )
        matrices = [self.pooled_covariance, self.pooled_correlation]
        matrices += [row.covariance for row in self.class_statistics if row.standard_deviations]
        require(all(matrices) or not any(matrices), "analysis", "have every covariance, or none")
        for row in self.class_statistics:
            field = "analysis.class_statistics"
            check_shapes(row, field, means=(p,), standard_deviations=(p,), covariance=(p, p))
            require(row.count > 0 and row.prior > 0, field, "have counts and priors above 0")
        for function in self.classification_functions:
            check_shapes(function, "analysis.classification_functions", coefficients=(p,))
        if self.box_m:
            check_shapes(self.box_m, "analysis.box_m", log_determinants=(k,))
        for case in self.misclassified:
            field = "analysis.misclassified"
            check_shapes(case, field, posteriors=(k,), distances=(k,))
            require({case.actual, case.decided or case.actual} <= {*classes}, field, "name classes")
        if scatter := self.scatter:
            check_shapes(
                scatter, "analysis.scatter", y=(len(scatter.x),), classes=(len(scatter.x),)
            )
            fits = scatter.classes and max(scatter.classes) < k
            require(fits, "analysis.scatter.classes", "be positions in `classes`")
            require(
                (scatter.x_label + scatter.y_label).isprintable(), "analysis.scatter", "be legible"
            )
        for histogram in histograms:
            bins, field = (len(histogram.edges) - 1,), "analysis.w_histograms"
            check_shapes(histogram, field, counts_i=bins, counts_j=bins)
            fits = any(histogram.counts_i) and any(histogram.counts_j)
            require(
                fits and sorted(histogram.edges) == histogram.edges, field, "have rows and rise"
            )
        for name, performance in self.validation or []:
            if isinstance(performance, Performance):
                performance.check(classes, f"analysis.validation.{name}")
        if self.baseline:
            self.baseline.check(document)
        if self.credit:
            self.credit.bands.check()


def as_count(value: float) -> Count:
    """Whole counts are shown without a decimal point."""
    return int(value) if float(value).is_integer() and value < 2**53 else float(value)
