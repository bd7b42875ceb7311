"""The tables of the analysis that follow from the moments alone."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from wscore.model.analysis import (
    Analysis,
    CanonicalAnalysis,
    CentroidDistance,
    ClassificationFunction,
    ClassStatistics,
    FeatureTest,
    FunctionTest,
    Importance,
)
from wscore.model.validation import as_count
from wscore.stats import significance
from wscore.stats.arrays import Floats, Ints
from wscore.stats.canonical import Canonical, canonical_functions
from wscore.stats.covariance import correlation, deviations, independent_terms, whitener
from wscore.stats.discriminant import Discriminant, squared_gaps
from wscore.stats.moments import Moments
from wscore.stats.results import BoxM
from wscore.stats.stepwise import Selection
from wscore.training.fitting import Fitted
from wscore.training.term_screening import term_groups, thin_indicators

MAX_MATRIX_NUMBERS = 500_000


def describe(fitted: Fitted, classes: list[str]) -> Analysis:
    fit, groups = fitted.discriminant, term_groups(fitted.terms)
    moments = fit.moments
    k, p = moments.means.shape
    shown = (k + 2) * p * p <= MAX_MATRIX_NUMBERS
    # The tests' distributions are those of a covariance that has not been shrunk.
    unshrunk, tests, overall = None, [], None
    if moments.freedom >= p and independent_terms(moments.pooled).all():
        unshrunk = canonical_functions(moments, whitener(moments.pooled))
        logs = significance.log_wilks(unshrunk.eigenvalues)
        overall = significance.wilks_test(logs[0], p, k, moments.freedom)
        tests = [
            FunctionTest(first_function=index + 1, wilks_lambda=np.exp(logs[index]), **vars(test))
            for index, test in enumerate(significance.bartlett_tests(moments, unshrunk.eigenvalues))
        ]
    return Analysis(
        classes=classes,
        terms=[term.name for term in fitted.terms],
        class_statistics=[
            ClassStatistics(
                label=classes[index],
                count=as_count(moments.counts[index]),
                prior=fit.priors[index],
                means=(moments.origin + moments.means[index]).tolist(),
                standard_deviations=deviations(covariance).tolist(),
                covariance=covariance.tolist() if shown else None,
            )
            for index, covariance in enumerate(moments.covariances)
        ],
        pooled_covariance=moments.pooled.tolist() if shown else None,
        pooled_correlation=correlation(moments.pooled).tolist() if shown else None,
        wilks_lambda=tests[0].wilks_lambda if tests else None,
        equal_means=overall,
        feature_tests=_feature_tests(moments, moments.pooled, groups, given_the_rest=False),
        box_m=_box_m(fitted),
        centroid_distances=_centroid_distances(fit, classes, unshrunk),
        canonical=_canonical(fit, tests),
        classification_functions=_classification_functions(fit, classes),
        importance=_importance(fit, groups),
        stepwise=fitted.steps,
    )


def _feature_tests(
    moments: Moments, pooled: Floats, groups: dict[str, Ints], *, given_the_rest: bool
) -> list[FeatureTest]:
    selection = Selection(moments, pooled, list(groups.values()), full=given_the_rest)
    moves = [selection.weigh(index) for index in range(len(groups))]
    return [
        FeatureTest(feature=name, wilks_lambda=np.exp(move.log_lambda), **vars(move.test))
        for name, move in zip(groups, moves, strict=True)
        if move is not None
    ]


def _importance(fit: Discriminant, groups: dict[str, Ints]) -> list[Importance]:
    tests = _feature_tests(fit.moments, fit.pooled, groups, given_the_rest=True)
    total = sum(1 - test.wilks_lambda for test in tests) or 1
    return [
        Importance(share=(1 - test.wilks_lambda) / total, **dict(test))
        for test in sorted(tests, key=lambda test: test.wilks_lambda)
    ]


def _box_m(fitted: Fitted) -> BoxM | None:
    """One rare gap or level must neither undo the test nor decide it."""
    moments = fitted.discriminant.moments
    thin = thin_indicators(fitted.terms, moments, ["missing", "level"])
    if not thin.any():
        return significance.box_m(moments)
    box = None if thin.all() else significance.box_m(moments.select(np.flatnonzero(~thin)))
    left_out = [term.name for term in compress(fitted.terms, thin)]
    return box and box.model_copy(update={"left_out": left_out})


def _centroid_distances(
    fit: Discriminant, classes: Sequence[str], unshrunk: Canonical | None
) -> list[CentroidDistance]:
    apart = squared_gaps((unshrunk or fit.canonical).centroids)
    return [
        CentroidDistance(
            i=classes[i],
            j=classes[j],
            squared_distance=apart[i, j],
            test=None
            if unshrunk is None
            else significance.centroid_test(fit.moments, i, j, apart[i, j]),
        )
        for i, j in zip(*fit.rule.pairs, strict=True)
    ]


def _canonical(fit: Discriminant, tests: list[FunctionTest]) -> CanonicalAnalysis:
    eigenvalues, coefficients = fit.canonical.eigenvalues, fit.canonical.coefficients
    scale = deviations(fit.pooled)
    return CanonicalAnalysis(
        eigenvalues=eigenvalues.tolist(),
        shares=(eigenvalues / (eigenvalues.sum() or 1)).tolist(),
        correlations=np.sqrt(eigenvalues / (1 + eigenvalues)).tolist(),
        tests=tests,
        coefficients=coefficients.tolist(),
        constants=(-coefficients @ fit.moments.center).tolist(),
        standardized_coefficients=(coefficients * scale).tolist(),
        structure=(coefficients @ fit.pooled / scale).tolist(),
        centroids=fit.canonical.centroids.tolist(),
    )


def _classification_functions(
    fit: Discriminant, classes: Sequence[str]
) -> list[ClassificationFunction]:
    factor = whitener(fit.pooled)
    whitened = (fit.moments.origin + fit.moments.means) @ factor.T
    constants = np.log(fit.priors) - np.vecdot(whitened, whitened) / 2
    return [
        ClassificationFunction(label=label, constant=constant, coefficients=row.tolist())
        for label, constant, row in zip(classes, constants, whitened @ factor, strict=True)
    ]
