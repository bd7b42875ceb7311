import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from wscore.stats.covariance import automatic_shrinkage
from wscore.stats.discriminant import fit_discriminant
from wscore.stats.leave_one_out import leave_one_out_scores
from wscore.stats.moments import class_moments
from wscore.stats.rule import class_scores, posteriors

PRIORS = np.array([0.5, 0.2, 0.2, 0.1])


def synthetic(rows=60, p=5, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 4
    noise = random.normal(size=(rows, p)) @ random.normal(size=(p, p))
    return noise * (1 + labels[:, None] / 3) + random.normal(size=(4, p))[labels], labels


def fit(x, labels, method, weights=None, **options):
    return fit_discriminant(class_moments(x, labels, 4, weights), method, PRIORS, **options)


@pytest.mark.parametrize("method", ["linear", "fisher", "quadratic", "distance"])
def test_posteriors_follow_from_normal_densities(method):
    x, labels = synthetic()
    groups = [x[labels == label] for label in range(4)]
    pooled = np.mean([np.cov(group.T) for group in groups], axis=0)
    expected = np.empty((len(x), 4))
    for label, group in enumerate(groups):
        own = method in ("quadratic", "distance")
        normal = multivariate_normal(group.mean(axis=0), np.cov(group.T) if own else pooled)
        offset = -normal.logpdf(normal.mean) if method == "distance" else np.log(PRIORS[label])
        expected[:, label] = normal.logpdf(x) + offset
    scores = class_scores(fit(x, labels, method).rule, x)
    np.testing.assert_allclose(posteriors(scores), posteriors(expected), atol=1e-10)


def test_fisher_on_fewer_dimensions_measures_distance_on_scikit_learns_axes():
    x, labels = synthetic()
    z = LinearDiscriminantAnalysis(solver="eigen").fit(x, labels).transform(x)[:, :2]
    centroids = np.array([z[labels == label].mean(axis=0) for label in range(4)])
    scale = (z - centroids[labels]).std(axis=0, ddof=4)
    expected = np.log(PRIORS) - (((z[:, None] - centroids) / scale) ** 2).sum(axis=2) / 2
    scores = class_scores(fit(x, labels, "fisher", dimensions=2).rule, x)
    np.testing.assert_allclose(posteriors(scores), posteriors(expected), atol=1e-10)


@pytest.mark.parametrize("method", ["linear", "quadratic", "distance"])
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_equals_refitting(method, weighted):
    x, labels = synthetic()
    weights = np.random.default_rng(1).uniform(0.4, 3, len(x)) if weighted else np.ones(len(x))
    closed = leave_one_out_scores(fit(x, labels, method, weights), x, labels, weights)
    for row in range(0, len(x), 3):
        fewer = weights.copy()
        fewer[row] = max(fewer[row] - 1, 0)
        refitted = class_scores(fit(x, labels, method, fewer).rule, x[[row]])
        np.testing.assert_allclose(posteriors(closed[[row]]), posteriors(refitted), atol=1e-9)


@pytest.mark.parametrize("method", ["linear", "distance"])
def test_leave_one_out_with_shrinkage_equals_refitting_towards_the_same_target(method):
    x, labels = synthetic(rows=16, p=20)
    whole = fit(x, labels, method, shrinkage=0.3)
    closed = leave_one_out_scores(whole, x, labels)
    rest = class_moments(x[1:], labels[1:], 4)
    target = np.diag(whole.moments.pooled.diagonal())
    scatter, freedom = (rest.within, 12) if method == "linear" else (rest.scatters[0], 3)
    covariance = (0.7 * scatter + 0.3 * freedom * target) / (freedom - 1)
    gaps = x[0] - rest.origin - rest.means
    expected = -np.vecdot(gaps @ np.linalg.inv(covariance), gaps) / 2
    if method == "linear":
        np.testing.assert_allclose(closed[0], expected + np.log(PRIORS))
    else:
        assert closed[0, 0] == pytest.approx(expected[0])


def test_leave_one_out_skips_the_only_row_of_a_level():
    x, labels = synthetic()
    x[:, 0] = np.arange(len(x)) == 7
    scores = leave_one_out_scores(fit(x, labels, "linear"), x, labels)
    assert np.flatnonzero(np.isnan(scores[:, 0])).tolist() == [7]


@pytest.mark.parametrize("separate", [False, True])
def test_automatic_shrinkage_fades_as_rows_are_added(separate):
    few, many = (
        automatic_shrinkage(class_moments(*synthetic(rows, 30), 4), separate=separate)
        for rows in (20, 8000)
    )
    assert few > 0.4
    assert many < 0.03
