"""The statistics stored beside a model.

Vectors and matrices follow the analysis's `classes` and `terms`. Counts are sums of case weights.
"""

from typing import Literal

from pydantic import Field

from wscore.model.baseline import Baseline
from wscore.model.checks import check_shapes, require
from wscore.model.credit.schemas import CreditAnalysis
from wscore.model.document import Matrix, ModelDocument
from wscore.model.validation import Count, Validation
from wscore.schema import Amount, Large, Schema, Share
from wscore.stats.results import BoxM, FTest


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

    def check(self, k: int, p: int) -> None:
        d = min(p, k - 1)
        check_shapes(
            self,
            "analysis.canonical",
            **dict.fromkeys(("eigenvalues", "shares", "correlations", "constants"), (d,)),
            **dict.fromkeys(("coefficients", "standardized_coefficients", "structure"), (d, p)),
            centroids=(k, d),
            tests=(d if self.tests else 0,),
        )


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

    def check(self, k: int) -> None:
        field = "analysis.scatter"
        check_shapes(self, field, y=(len(self.x),), classes=(len(self.x),))
        fits = self.classes and max(self.classes) < k
        require(fits, f"{field}.classes", "be positions in `classes`")
        require((self.x_label + self.y_label).isprintable(), field, "be legible")


class WHistogram(Schema):
    """W_ij among the rows of classes i and j. The outer bins take what lies beyond them."""

    i: str
    j: str
    edges: list[float]
    counts_i: list[Count]
    counts_j: list[Count]

    def check(self) -> None:
        bins, field = (len(self.edges) - 1,), "analysis.w_histograms"
        check_shapes(self, field, counts_i=bins, counts_j=bins)
        fits = any(self.counts_i) and any(self.counts_j) and sorted(self.edges) == self.edges
        require(fits, field, "have rows and rise")


class MisclassifiedCase(Schema):
    row: int
    """In the training data, counted from 1."""
    actual: str
    decided: str | None
    """Null on a tie."""
    posteriors: list[Share]
    distances: list[Large]
    """Squared Mahalanobis distances to each class."""

    def check(self, classes: list[str]) -> None:
        field = "analysis.misclassified"
        check_shapes(self, field, posteriors=(len(classes),), distances=(len(classes),))
        require({self.actual, self.decided or self.actual} <= {*classes}, field, "name classes")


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
        self._check_names(document)
        self.canonical.check(k, p)
        check_shapes(self, "analysis", pooled_covariance=(p, p), pooled_correlation=(p, p))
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
            case.check(classes)
        if self.scatter:
            self.scatter.check(k)
        for histogram in self.w_histograms:
            histogram.check()
        if self.validation:
            self.validation.check(classes)
        if self.baseline:
            self.baseline.check(document)
        if self.credit:
            self.credit.bands.check()

    def _check_names(self, document: ModelDocument) -> None:
        classes = document.classes
        features = {f.name for f in document.features} | {term.group for term in document.terms}
        pairs = [(i, j) for index, i in enumerate(classes, 1) for j in classes[index:]]
        histograms = self.w_histograms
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
