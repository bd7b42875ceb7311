from functools import reduce

import numpy as np
import pytest

from wscore.stats.moments import class_moments, merge


def synthetic(rows=15_000, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    return random.normal(size=(rows, 4)) + labels[:, None], labels, random.uniform(0.1, 3, rows)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("count", [15_000, 500_001], ids=["one thread", "two threads"])
def test_weighted_moments_match_numpy(order, count):
    x, labels, weights = synthetic(count)
    moments = class_moments(np.asarray(x, order=order), labels, 3, weights)
    for label in range(3):
        rows, weight = x[labels == label], weights[labels == label]
        mean = np.average(rows, axis=0, weights=weight)
        scatter = np.cov(rows.T, aweights=weight, ddof=0) * weight.sum()
        np.testing.assert_allclose(moments.origin + moments.means[label], mean, atol=1e-12)
        np.testing.assert_allclose(moments.scatters[label], scatter, atol=1e-9)


def test_chunks_merge_to_the_whole_even_where_classes_are_absent_from_some():
    x, labels, weights = synthetic()
    parts = np.array_split(labels.argsort(), 7)
    merged = reduce(merge, (class_moments(x[p], labels[p], 3, weights[p]) for p in parts))
    whole = class_moments(x, labels, 3, weights)
    assert merged.rows.tolist() == np.bincount(labels).tolist()
    np.testing.assert_allclose(merged.centroids, whole.centroids, atol=1e-12)
    np.testing.assert_allclose(merged.scatters, whole.scatters, atol=1e-9)


def test_a_huge_offset_costs_no_digits_and_a_constant_has_no_spread():
    x, labels, _ = synthetic()
    x = (x * 10).round()
    x[:, 3] = 0.1
    plain, shifted = class_moments(x, labels, 3), class_moments(x + 1e13, labels, 3)
    np.testing.assert_allclose(shifted.scatters, plain.scatters, rtol=1e-12)
    np.testing.assert_allclose(shifted.means, plain.means, rtol=1e-12)
    assert not plain.scatters[:, 3].any()
