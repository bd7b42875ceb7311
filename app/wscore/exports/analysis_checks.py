"""Whether an imported analysis fits its model, as reports and monitoring take for granted."""

import numpy as np

from wscore.exports.requirements import check_shapes, require, rises
from wscore.model.analysis import Analysis, Performance
from wscore.model.baseline import Baseline
from wscore.model.credit.schemas import ScoreBands
from wscore.model.document import ModelDocument


def check_analysis(document: ModelDocument, analysis: Analysis) -> None:
    classes, k, p = document.classes, len(document.classes), len(document.terms)
    require(document.training, "analysis", "come with `document.training`")
    require(
        bool(analysis.credit) == bool(document.credit), "analysis.credit", "match `document.credit`"
    )
    features = {feature.name for feature in document.features}
    pairs = [(i, j) for index, i in enumerate(classes, 1) for j in classes[index:]]
    histograms, canonical = analysis.w_histograms, analysis.canonical
    agreements = {
        "classes": analysis.classes == classes,
        "terms": analysis.terms == [term.name for term in document.terms],
        "class_statistics": [row.label for row in analysis.class_statistics] == classes,
        "classification_functions": [f.label for f in analysis.classification_functions] == classes,
        "centroid_distances": [(d.i, d.j) for d in analysis.centroid_distances] == pairs,
        "w_histograms": [(h.i, h.j) for h in histograms] == pairs[: len(histograms)],
        "feature_tests": {test.feature for test in analysis.feature_tests} <= features,
        "importance": {test.feature for test in analysis.importance} <= features,
        "stepwise": {step.feature for step in analysis.stepwise or []} <= features,
    }
    for name, agrees in agreements.items():
        require(agrees, f"analysis.{name}", "name the model's own classes, terms and features")

    d = min(p, k - 1)
    check_shapes(analysis, "analysis", pooled_covariance=(p, p), pooled_correlation=(p, p))
    check_shapes(
        canonical,
        "analysis.canonical",
        **dict.fromkeys(("eigenvalues", "shares", "correlations", "constants"), (d,)),
        **dict.fromkeys(("coefficients", "standardized_coefficients", "structure"), (d, p)),
        centroids=(k, d),
        tests=(d if canonical.tests else 0,),
    )
    matrices = [analysis.pooled_covariance, analysis.pooled_correlation]
    matrices += [row.covariance for row in analysis.class_statistics]
    require(all(matrices) or not any(matrices), "analysis", "have every covariance, or none")
    for row in analysis.class_statistics:
        field = "analysis.class_statistics"
        check_shapes(row, field, means=(p,), standard_deviations=(p,), covariance=(p, p))
        require(row.count > 0 and row.prior > 0, field, "have counts and priors above 0")
    for function in analysis.classification_functions:
        check_shapes(function, "analysis.classification_functions", coefficients=(p,))
    if analysis.box_m:
        check_shapes(analysis.box_m, "analysis.box_m", log_determinants=(k,))
    if scatter := analysis.scatter:
        check_shapes(scatter, "analysis.scatter", y=(len(scatter.x),), classes=(len(scatter.x),))
        fits = scatter.classes and max(scatter.classes) < k
        require(fits, "analysis.scatter.classes", "be positions in `classes`")
        require((scatter.x_label + scatter.y_label).isprintable(), "analysis.scatter", "be legible")
    for histogram in histograms:
        bins, field = (len(histogram.edges) - 1,), "analysis.w_histograms"
        check_shapes(histogram, field, counts_i=bins, counts_j=bins)
        fits = any(histogram.counts_i) and any(histogram.counts_j)
        require(fits and sorted(histogram.edges) == histogram.edges, field, "have rows and rise")
    for name, performance in analysis.validation or []:
        if isinstance(performance, Performance):
            _check_performance(performance, classes, f"analysis.validation.{name}")
    if analysis.baseline:
        _check_baseline(document, analysis.baseline)
    if analysis.credit:
        _check_bands(analysis.credit.bands)


def _check_performance(measured: Performance, classes: list[str], field: str) -> None:
    k = len(classes)
    check_shapes(measured, field, confusion=(k, k), class_error_rates=(k,))
    two_class = [measured.auc, measured.gini, measured.ks, measured.brier, measured.roc]
    if measured.positive_class is not None or two_class != [None] * 5:
        fits = k == 2 and None not in two_class and measured.positive_class in classes
        require(fits, field, "have all the measures for two classes, or none")
    if roc := measured.roc:
        points = (max(len(roc.true_positive_rates), 2),)
        check_shapes(roc, f"{field}.roc", false_positive_rates=points, true_positive_rates=points)


def _check_baseline(document: ModelDocument, baseline: Baseline) -> None:
    levels = {feature.name: feature.levels for feature in document.features if feature.used}
    require(baseline.features.keys() == levels.keys(), "analysis.baseline", "cover used features")
    watched = [(baseline.score, None), (baseline.classes, document.classes)]
    for distribution, names in [*watched, *((baseline.features[n], levels[n]) for n in levels)]:
        edges, shares = distribution.edges, distribution.shares
        fits = (edges is None) != (names is None) and rises(edges or [])
        fits &= len(shares) == (len(names) if names else len(edges or []) + 1) + 1
        require(fits and np.isclose(sum(shares), 1), "analysis.baseline", "share out every bin")


def _check_bands(bands: ScoreBands) -> None:
    field = "analysis.credit.bands"
    count = (len(bands.edges) + 1,)
    check_shapes(bands, field, w=count)
    require(rises(bands.edges) and np.allclose(sorted(bands.w), bands.w), field, "rise")
    require(all(bands.groups.values()), f"{field}.groups", "each hold a group")
    for tally in [
        bands.everyone,
        *(t for column in bands.groups.values() for t in column.values()),
    ]:
        check_shapes(tally, field, good=count, bad=count)
        require(
            sum(tally.good + tally.bad) + tally.good_referred + tally.bad_referred,
            field,
            "hold rows",
        )
