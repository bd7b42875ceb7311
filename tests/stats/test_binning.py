from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import bernoulli

from wscore.stats import binning
from wscore.stats.binning import boosted_steps, narrow_bins, weight_of_evidence
from wscore.stats.binning_edges import bin_codes, bin_names, quantile_edges

both_learners = pytest.mark.parametrize("learn", [weight_of_evidence, boosted_steps])


def outcomes(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(float)


def encoded(learn, columns, is_bad, levels=None):
    fields = [narrow_bins(column, levels) for column in columns]
    values = learn(fields, is_bad, np.ones(len(is_bad)))
    return [steps[field.codes] for steps, field in zip(values, fields, strict=True)]


@pytest.mark.parametrize("seed", range(20))
def test_quantile_bins_are_never_empty_and_gaps_come_last(seed):
    rng = np.random.default_rng(seed)
    column = np.maximum(rng.normal(size=500), rng.normal()).round(seed % 4)
    column[:7] = np.nan
    edges = quantile_edges(column, 10)
    counts = np.bincount(bin_codes(column, edges))
    assert counts.min() > 0
    assert counts[-1] == 7
    assert len(counts) == len(bin_names(edges.tolist()))


def test_a_crowded_value_gets_a_bin_of_its_own():
    column = np.append(np.zeros(950), np.arange(1.0, 51))
    assert quantile_edges(column, 10).tolist() == [1.0]


def test_weight_of_evidence_is_the_log_ratio_of_good_and_bad_shares():
    level = np.repeat([0, 0, 1, 1, np.nan, np.nan], [9000, 1000, 5000, 5000, 1000, 4000])
    is_bad = np.repeat([0.0, 1, 0, 1, 0, 1], [9000, 1000, 5000, 5000, 1000, 4000])
    [values] = weight_of_evidence([narrow_bins(level, 2)], is_bad, np.ones(len(level)))
    textbook = np.log(np.array([9, 5, 1]) / 15 / (np.array([1, 5, 4]) / 10))
    assert values == pytest.approx(textbook, abs=0.01)


def test_bins_follow_a_steady_trend_but_turn_where_risk_does():
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(-2, 2, 3000))
    [steady] = encoded(weight_of_evidence, [x], outcomes(rng, x))
    [turning] = encoded(weight_of_evidence, [x], outcomes(rng, x**2 - 2))
    assert np.diff(steady).max() <= 0 < steady[0] - steady[-1]
    assert turning[1500] > max(turning[0], turning[-1]) + 2


@pytest.mark.parametrize("seed", range(5))
def test_the_partition_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(5, 40, 8).astype(float)
    bad = rng.binomial(rows.astype(int), rng.uniform(0.1, 0.9, 8)).astype(float)

    def worth(starts):
        size, seen = np.add.reduceat(rows, starts), np.add.reduceat(bad, starts)
        fit = seen @ bernoulli.logpmf(1, seen / size) + (size - seen) @ np.log1p(-seen / size)
        return fit - len(starts) if size.min() >= 30 else -np.inf

    every = [[0, *cuts] for count in range(8) for cuts in combinations(range(1, 8), count)]
    with np.errstate(divide="ignore", invalid="ignore"):
        assert binning._partition(bad, rows, 1, 30).tolist() == max(every, key=worth)


def test_boosting_does_not_count_a_repeated_field_twice():
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 20_000))
    truth = x + np.where(other > 0.5, 1.5, 0)
    total = sum(encoded(boosted_steps, [x, x, other], outcomes(rng, truth - 1)))
    assert np.std(total + truth) < 0.25 * np.std(truth)


def test_boosting_does_not_overshoot_on_a_rare_outcome():
    rng = np.random.default_rng(3)
    flag = (np.arange(50_000) < 400).astype(float)
    [values] = encoded(boosted_steps, [flag], outcomes(rng, 6 * flag - 6))
    assert 5 < values[-1] - values[0] < 6.2


@both_learners
def test_row_order_and_units_do_not_matter(learn):
    rng = np.random.default_rng(1)
    columns = rng.normal(size=(3, 2000)).round(1)
    is_bad, order = outcomes(rng, columns.sum(axis=0)), rng.permutation(2000)
    columns[0, ::9] = np.nan
    shuffled = encoded(learn, columns[:, order] * 1000 + 1e9, is_bad[order])
    assert np.array_equal(np.array(encoded(learn, columns, is_bad))[:, order], shuffled)


@both_learners
def test_a_category_of_many_meaningless_levels_says_nothing(learn):
    rng = np.random.default_rng(2)
    level = rng.integers(0, 200, 5000).astype(float)
    [noise] = encoded(learn, [level], outcomes(rng, np.zeros(5000)), levels=200)
    [signal] = encoded(learn, [level], outcomes(rng, level % 2 * 2 - 1), levels=200)
    assert np.ptp(noise) == 0
    assert signal[level % 2 == 0].mean() > signal[level % 2 == 1].mean() + 1


@both_learners
def test_constant_and_empty_fields_are_flat(learn):
    is_bad = np.array([0.0, 1, 0, 1, 0])
    for values in encoded(learn, [np.ones(5), np.full(5, np.nan)], is_bad):
        assert not values.any()
