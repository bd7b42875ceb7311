from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from wscore.stats.bad_rates import TURNING_PRICE, bad_rates, following, log_likelihood
from wscore.stats.narrow_bins import level_bins, number_bins
from wscore.stats.penalised import Backfit, Lookup
from wscore.stats.runs import best_runs
from wscore.stats.scorecard import fit_scorecard
from wscore.stats.weight_of_evidence import weight_of_evidence


def woe(fields, is_bad, weights):
    return [weight_of_evidence(field, is_bad, weights) for field in fields]


def points(fields, is_bad, weights):
    return fit_scorecard(fields, is_bad, weights).fields


both_learners = pytest.mark.parametrize("learn", [woe, points])


def outcomes(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(float)


def encoded(learn, columns, is_bad, levels=None):
    fields = [level_bins(column, levels) if levels else number_bins(column) for column in columns]
    values = learn(fields, is_bad, np.ones(len(is_bad)))
    return [steps[field.codes] for steps, field in zip(values, fields, strict=True)]


def turns(values):
    steps = np.diff(values)
    return np.count_nonzero(np.diff(np.sign(steps[np.abs(steps) > 1e-9])))


def test_weight_of_evidence_is_the_log_ratio_of_good_and_bad_shares():
    level = np.repeat([0, 0, 1, 1, np.nan, np.nan], [9000, 1000, 5000, 5000, 1000, 4000])
    is_bad = np.repeat([0.0, 1, 0, 1, 0, 1], [9000, 1000, 5000, 5000, 1000, 4000])
    values = weight_of_evidence(level_bins(level, 2), is_bad, np.ones(len(level)))
    textbook = np.log(np.array([9, 5, 1]) / 15 / (np.array([1, 5, 4]) / 10))
    assert values == pytest.approx(textbook, abs=0.01)


def fixed_penalty(cells, count, constraints):
    return Lookup(cells, np.eye(count), constraints, np.ones(count), confidence=1e12)


def test_backfitting_without_constraints_is_ridge_logistic_regression():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 4, 500)
    second = (first + rng.integers(0, 3, 500)) % 4
    is_bad, weights = outcomes(rng, first / 2 - second), rng.uniform(0.5, 1.5, 500)
    lookups = [fixed_penalty(cells, 4, np.zeros((0, 4))) for cells in (first, second)]
    Backfit(is_bad, weights).sweep(lookups, 30)
    dummies = np.hstack([np.eye(4)[first], np.eye(4)[second]])
    peer = LogisticRegression(C=1, tol=1e-10).fit(dummies, is_bad, weights).coef_.reshape(2, 4)
    for lookup, expected in zip(lookups, peer, strict=True):
        assert np.diff(lookup.values) == pytest.approx(np.diff(expected), abs=1e-5)


def test_backfitting_finds_the_constrained_optimum():
    rng = np.random.default_rng(1)
    cells = rng.integers(0, 5, 400)
    is_bad, rising = outcomes(rng, np.array([-1, 1, 0, 2, 1])[cells]), np.diff(np.eye(5), axis=0)
    lookup = fixed_penalty(cells, 5, rising)
    Backfit(is_bad, np.ones(400)).sweep([lookup], 10)

    def loss(x):
        log_odds = x[5] + x[cells]
        return np.sum(np.logaddexp(0, log_odds) - is_bad * log_odds) + x[:5] @ x[:5] / 2

    walls = {"type": "ineq", "fun": lambda x: rising @ x[:5]}
    peer = minimize(loss, np.zeros(6), constraints=walls, tol=1e-12).x[:5]
    assert np.diff(lookup.values) == pytest.approx(np.diff(peer), abs=1e-4)
    assert np.isclose(np.diff(peer), 0, atol=1e-6).any()


@pytest.mark.parametrize("seed", range(5))
def test_the_runs_are_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    worth = np.where(rng.random((9, 9)) < 0.2, -np.inf, rng.normal(size=(9, 9)))
    every = [[0, *cuts, 8] for count in range(4) for cuts in combinations(range(1, 8), count)]
    best = max(every, key=lambda bounds: sum(worth[run] for run in pairwise(bounds)))
    assert np.bincount(best_runs(worth, 4)).tolist() == np.diff(best).tolist()


@both_learners
def test_bins_follow_a_steady_trend_but_turn_once_where_risk_does(learn):
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(-2, 2, 3000))
    steady, turning, waving = (
        encoded(learn, [x], outcomes(rng, risk))[0] for risk in (x, x**2 - 2, 2 * np.sin(4 * x))
    )
    assert np.diff(steady).max() <= 0 < steady[0] - steady[-1]
    assert turning[1500] > max(turning[0], turning[-1]) + 2
    assert turns(turning) == turns(waving) == 1


def test_chance_seldom_passes_for_a_turn():
    rng = np.random.default_rng(0)
    columns = np.sort(rng.normal(size=(60, 1000)))
    found = [turns(encoded(woe, [x], outcomes(rng, x / 5 - 1.5))[0]) for x in columns]
    assert sum(found) <= 1


def test_the_scorecard_does_not_count_a_repeated_field_twice():
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 20_000))
    truth = x + np.where(other > 0.5, 1.5, 0)
    parts = encoded(points, [x, x, other], outcomes(rng, truth - 1))
    assert np.std(sum(parts) + truth) < 0.2 * np.std(truth)
    assert max(len(set(part)) for part in parts) <= 12


def test_the_scorecard_does_not_overshoot_on_a_rare_outcome():
    rng = np.random.default_rng(3)
    flag = (np.arange(50_000) < 400).astype(float)
    [values] = encoded(points, [flag], outcomes(rng, 6 * flag - 6))
    assert 5.6 < values[-1] - values[0] < 6.3


@both_learners
def test_row_order_and_units_do_not_matter(learn):
    rng = np.random.default_rng(1)
    columns = rng.normal(size=(3, 2000)).round(1)
    is_bad, order = outcomes(rng, columns.sum(axis=0)), rng.permutation(2000)
    columns[0, ::9] = np.nan
    shuffled = encoded(learn, columns[:, order] * 1000 + 1e9, is_bad[order])
    assert np.allclose(np.array(encoded(learn, columns, is_bad))[:, order], shuffled, atol=1e-9)


@both_learners
def test_a_category_of_many_meaningless_levels_says_next_to_nothing(learn):
    rng = np.random.default_rng(2)
    level = rng.integers(0, 200, 5000).astype(float)
    [noise] = encoded(learn, [level], outcomes(rng, np.zeros(5000)), levels=200)
    [signal] = encoded(learn, [level], outcomes(rng, level % 2 * 2 - 1), levels=200)
    assert noise.std() < 0.1
    assert signal[level % 2 == 0].mean() > signal[level % 2 == 1].mean() + 1


@both_learners
def test_constant_and_empty_fields_are_flat(learn):
    is_bad = np.array([0.0, 1, 0, 1, 0])
    for values in encoded(learn, [np.ones(5), np.full(5, np.nan)], is_bad):
        assert not values.any()


@pytest.mark.parametrize("seed", range(20))
def test_a_field_turns_where_trying_every_shape_says_it_should(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=1000)
    is_bad = outcomes(rng, rng.normal() * x + rng.normal(scale=0.6) * x**2 - 1)
    # The last range is empty.
    rates = bad_rates(number_bins(x, [*np.linspace(-2, 2, 9), 9]), is_bad, np.ones(len(x)))
    bad, rows, steps = rates.bad[:-1], rates.rows[:-1], np.arange(10)

    def worth(signs):
        fitted = following(signs, bad / rows.clip(1), rows)
        return log_likelihood(bad, rows, fitted).sum() - TURNING_PRICE * (0 in signs)

    shapes = [way * np.sign(steps - turn) for turn in (-1, *steps) for way in (1, -1)]
    assert worth(rates.signs) == pytest.approx(max(map(worth, shapes)))
