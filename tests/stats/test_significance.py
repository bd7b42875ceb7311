import numpy as np
import pytest
from scipy import stats

from wscore.stats.moments import class_moments
from wscore.stats.significance import box_m, wilks_test
from wscore.stats.stepwise import select_groups


def wilks(x, labels):
    within = sum((labels == c).sum() * np.cov(x[labels == c].T, ddof=0) for c in set(labels))
    total = len(x) * np.cov(x.T, ddof=0)
    return np.linalg.det(np.atleast_2d(within)) / np.linalg.det(np.atleast_2d(total))


@pytest.mark.parametrize("k", [2, 3, 5])
def test_one_term_gives_the_analysis_of_variance(k):
    labels = np.arange(50) % k
    x = np.random.default_rng(k).normal(size=(50, 1)) + 0.3 * labels[:, None]
    test = wilks_test(np.log(wilks(x, labels)), 1, k, 50 - k)
    expected = stats.f_oneway(*(x[labels == label, 0] for label in range(k)))
    assert (test.f, test.p_value) == pytest.approx(tuple(expected))


def test_p_values_are_uniform_when_nothing_differs():
    random, labels = np.random.default_rng(0), np.arange(60) % 4
    samples = random.normal(size=(300, 60, 3))
    means = [wilks_test(np.log(wilks(x, labels)), 3, 4, 56).p_value for x in samples]
    covariances = [box_m(class_moments(x, labels, 4)).p_value for x in samples]
    assert stats.kstest(means, "uniform").pvalue > 0.01
    assert stats.kstest(covariances, "uniform").pvalue > 0.01


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_each_step_reports_the_lambda_of_the_model_it_leaves(direction):
    random, labels = np.random.default_rng(3), np.arange(400) % 2
    x = random.normal(size=(400, 6))
    x[:, 1:4] += labels[:, None]
    # The best single term, and useless once those that it sums are in.
    x[:, 0] = x[:, 1:4].sum(axis=1) + 0.6 * x[:, 0]
    groups = [np.array(group) for group in ([0], [1], [2, 3], [4, 5])]
    moments = class_moments(x, labels, 2)
    chosen, steps = select_groups(
        moments,
        moments.pooled,
        groups,
        direction=direction,
        passes=lambda move, to_enter: move.test.p_value < (0.2 if to_enter else 0.21),
    )
    inside = set(range(4)) if direction == "backward" else set()
    for step in steps:
        inside ^= {step.move.group}
        terms = np.concatenate([groups[group] for group in inside])
        assert step.wilks_lambda == pytest.approx(wilks(x[:, terms], labels))
    assert chosen == inside == ({0, 1, 2} if direction == "forward" else {1, 2})
