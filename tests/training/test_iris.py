"""Fisher's iris, against reference values from R's MASS and from NumPy."""

import numpy as np
import pytest
from pytest import approx

from tests.training.support import IRIS_CLASSES, findings_of, fit, iris, posteriors_of, scores_of


@pytest.fixture(scope="module")
def linear():
    return fit(iris(), classes=IRIS_CLASSES)


@pytest.mark.parametrize(
    ("j", "exact", "printed"),
    [
        (
            1,
            [-3.25236, -3.38723, 7.55509, 14.64488, -31.51571],
            [-3.246, -3.391, 7.553, 14.636, -31.523],
        ),
        (
            2,
            [-11.09832, -19.90259, 29.19718, 38.47752, -18.05985],
            [-11.076, -19.916, 29.187, 38.461, -18.093],
        ),
    ],
)
def test_w_functions(linear, j, exact, printed):
    rule = linear.document.rule.load()
    slopes = rule.weights[0] - rule.weights[j]
    function = [*slopes, rule.constants[0] - rule.constants[j] - slopes @ rule.center]
    assert function == approx(exact, abs=1e-5)
    assert function == approx(printed, abs=0.04)
    by_class = [[*f.coefficients, f.constant] for f in linear.analysis.classification_functions]
    assert np.subtract(by_class[0], by_class[j]) == approx(exact, abs=1e-5)


def test_misclassified_rows(linear):
    decided = np.array(IRIS_CLASSES)[scores_of(linear, iris()).argmax(axis=1)]
    assert (np.flatnonzero(decided != iris()["y"].to_numpy()) + 1).tolist() == [71, 84, 134]
    assert linear.analysis.validation.resubstitution.confusion == [
        [49, 1, 0],
        [2, 48, 0],
        [0, 0, 50],
    ]


@pytest.mark.parametrize(
    ("method", "errors", "posterior"), [("linear", 3, 0.7467717753), ("quadratic", 4, 0.6640558169)]
)
def test_leave_one_out_and_row_71(method, errors, posterior):
    trained = fit(iris(), classes=IRIS_CLASSES, method=method)
    assert trained.analysis.validation.leave_one_out.errors == errors
    assert trained.document.validation.leave_one_out_error_rate == errors / 150
    assert posteriors_of(trained, iris())[70, 0] == approx(posterior, abs=1e-9)


def test_canonical_functions(linear):
    canonical = linear.analysis.canonical
    assert canonical.eigenvalues == approx([32.1919292, 0.2853910], abs=1e-7)
    assert canonical.shares == approx([0.9912126, 0.0087874], abs=1e-7)
    assert canonical.correlations == approx([0.98482089, 0.47119702], abs=1e-8)
    assert canonical.coefficients[0] == approx([0.8293776, 1.5344731, -2.2012117, -2.8104603])
    x, labels = iris().drop("y").to_numpy(), np.repeat([2, 1, 0], 50)
    z = x @ canonical.coefficients[0] + canonical.constants[0]
    centroids = np.array(canonical.centroids)[:, 0]
    assert centroids == approx([z[labels == label].mean() for label in range(3)])
    within = x - np.array([c.means for c in linear.analysis.class_statistics])[labels]
    assert canonical.structure[0] == approx(np.corrcoef(z - centroids[labels], within.T)[0, 1:])
    standardized = canonical.coefficients[0] * within.std(axis=0, ddof=3)
    assert canonical.standardized_coefficients[0] == approx(standardized)
    np.testing.assert_allclose(linear.analysis.pooled_correlation, np.corrcoef(within.T))


def test_tests_of_means_and_covariances(linear):
    analysis = linear.analysis
    assert analysis.wilks_lambda == approx(0.02343863, abs=1e-8)
    tests = [(test.chi_square, test.df) for test in analysis.canonical.tests]
    assert tests == [approx((546.1153, 8), abs=1e-4), approx((36.5297, 3), abs=1e-4)]
    assert analysis.box_m.statistic == approx(146.66325, abs=1e-5)
    assert analysis.box_m.chi_square == approx(140.94305, abs=1e-5)
    assert analysis.feature_tests[2].f == approx(1180.161, abs=1e-3)
    assert findings_of(linear) == {"means_differ", "unequal_covariances"}


def test_centroid_distances_give_hotellings_f(linear):
    analysis, pair = linear.analysis, linear.analysis.centroid_distances[0]
    gap = np.subtract(analysis.class_statistics[0].means, analysis.class_statistics[1].means)
    assert pair.squared_distance == approx(gap @ np.linalg.solve(analysis.pooled_covariance, gap))
    assert (pair.test.df1, pair.test.df2) == (4, 144)
    assert pair.test.f == approx(25 * pair.squared_distance * 144 / (147 * 4))


def test_stepwise_order_and_f_to_enter(linear):
    steps = fit(iris(), stepwise=True).analysis.stepwise
    order = ["petal_length", "sepal_width", "petal_width", "sepal_length"]
    assert [step.feature for step in steps] == order
    assert [step.f for step in steps] == approx([1180.161, 43.035, 34.569, 4.721], abs=1e-3)
    assert steps[-1].wilks_lambda == approx(0.02343863, abs=1e-8)
    least = linear.analysis.importance[-1]
    assert (least.feature, least.f) == ("sepal_length", approx(4.721, abs=1e-3))


@pytest.mark.parametrize(
    ("stepwise", "left_out"),
    [
        ({"f_to_enter": 5}, ["sepal_length"]),
        ({"direction": "backward", "p_to_remove": 0.005}, ["sepal_length"]),
        (
            {"direction": "forward", "f_to_enter": 50, "forced": ["Sepal_Length"]},
            ["sepal_width", "petal_width"],
        ),
    ],
)
def test_stepwise_thresholds_and_forced_features(stepwise, left_out):
    features = fit(iris(), stepwise=stepwise).document.features
    assert [feature.name for feature in features if not feature.used] == left_out
