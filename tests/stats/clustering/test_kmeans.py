from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs

from wscore.errors import Invalid
from wscore.stats.clustering.fit import cluster
from wscore.stats.clustering.plan import Plan

DATA = Path(__file__).parents[2] / "data"
CARS = np.loadtxt(DATA / "cars.csv", delimiter=",", skiprows=1, usecols=range(1, 6))
NAMES = np.loadtxt(DATA / "cars.csv", delimiter=",", skiprows=1, usecols=0, dtype=str)
LEAST_D = {
    "cars": [80.659206, 58.667221, 40.158674, 28.068736, 21.594264],
    "iris": [
        *[152.347952, 78.851441, 57.228473, 46.446182, 39.039987],
        *[34.298230, 29.988944, 27.786092, 25.834055],
    ],
}


def kmeans(matrix, k=None, **options):
    return cluster(matrix, Plan("kmeans", k, standardize=False, **options))


@pytest.mark.parametrize(("name", "matrix"), [("cars", CARS), ("iris", load_iris().data)])
def test_every_seed_reaches_the_least_d(name, matrix):
    for k, least in enumerate(LEAST_D[name], start=2):
        found = [kmeans(matrix, k, seed=seed).within_ss for seed in range(20)]
        assert found == pytest.approx([least] * 20, abs=1e-6)


def test_the_best_three_groups_of_cars():
    labels = kmeans(CARS, 3).labels
    groups = {frozenset(NAMES[labels == number]) for number in (2, 3)}
    assert groups == {frozenset({"Eagle", "Isuzu"}), frozenset({"Corvette", "Porsche"})}


def test_lloyd_stays_at_the_lectures_local_optimum():
    printed = [
        [-0.39307, 0.29605, 0.27422, 0.19061, 0.44191],
        [0.93169, -0.78231, 0.09927, 0.28027, -0.87640],
        [-0.70597, 0.81378, -2.12984, -2.21984, 0.19503],
    ]
    result = kmeans(CARS, initial_centers=np.array(printed))
    assert result.within_ss == pytest.approx(60.18335, abs=1e-4)
    assert result.centers == pytest.approx(np.array(printed), abs=1e-4)
    assert result.sizes.tolist() == [13, 7, 2]


def test_lloyd_equals_scikit_learn():
    matrix = np.random.default_rng(0).normal(size=(500, 3))
    peer = KMeans(6, init=matrix[:6], n_init=1, tol=0).fit(matrix)
    assert kmeans(matrix, initial_centers=matrix[:6]).within_ss == pytest.approx(peer.inertia_)


def test_a_centre_that_attracts_nothing_still_gets_a_cluster():
    result = kmeans(CARS, initial_centers=np.array([[0.0] * 5, [0.0] * 5, [1e6] * 5]))
    assert result.sizes.min() > 0 and len(result.sizes) == 3


def test_duplicates_count_once_towards_k():
    matrix = np.loadtxt(DATA / "kmeans_duplicates.csv", skiprows=1)[:, None]
    assert kmeans(matrix, 3).centers.ravel().tolist() == [1, 5, 9]
    with pytest.raises(Invalid, match="3 distinct rows"):
        kmeans(matrix, 4)


def test_large_data_is_no_worse_than_ten_restarts_and_keeps_a_tiny_distant_group():
    matrix = np.vstack([make_blobs(70_000, 3, centers=4, random_state=0)[0], 900 + np.eye(3)])
    result = kmeans(matrix, 5)
    assert result.sizes[-1] == 3
    assert result.within_ss <= KMeans(5, n_init=10, random_state=0).fit(matrix).inertia_ * 1.000001


@pytest.mark.parametrize("side", [5, 10, 14])
def test_many_clusters_come_within_a_thousandth_of_the_optimum(side):
    grid = 6.0 * np.indices((side, side)).reshape(2, -1).T
    matrix = np.repeat(grid, 30, axis=0) + np.random.default_rng(0).normal(size=(30 * side**2, 2))
    least = KMeans(side**2, init=grid, n_init=1, tol=0).fit(matrix).inertia_
    assert max(kmeans(matrix, side**2, seed=seed).within_ss for seed in (0, 1)) < least * 1.001


@pytest.mark.parametrize("k", [16, 21, 22])
def test_nearly_as_many_clusters_as_rows_are_all_used(k):
    assert len(kmeans(CARS, k).sizes.nonzero()[0]) == k


def test_a_huge_outlier_does_not_spoil_the_other_clusters():
    matrix = np.vstack([load_iris().data, [1e13, 0, 0, 0]])
    assert kmeans(matrix, 6).within_ss == pytest.approx(LEAST_D["iris"][3], abs=1e-6)
