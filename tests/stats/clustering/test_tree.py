from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from wscore.stats.clustering import agglomerate, cuts
from wscore.stats.clustering.fit import cluster
from wscore.stats.clustering.plan import CENTRE_LINKAGES, Plan, memory_needed, rows_that_fit

DATA = Path(__file__).parents[2] / "data"
LINKAGES = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]


@pytest.fixture(autouse=True)
def small_final_matrix(monkeypatch):
    """Let small data go through both phases of complete linkage."""
    monkeypatch.setattr(agglomerate, "MATRIX_CLUSTERS", 20)


def tree_of(matrix, linkage, metric="euclidean"):
    plan = Plan("hierarchical", 1, standardize=False, linkage=linkage, metric=metric)
    result = cluster(matrix, plan)
    return cuts.in_row_order(result.partition.tree, result.rows.order)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "manhattan", "cosine", "mahalanobis"]
)
def test_trees_equal_scipys(linkage, metric):
    matrix = np.random.default_rng(1).normal(size=(200, 4)) * [1, 2, 3, 4] + 1
    if linkage not in CENTRE_LINKAGES or metric in ("euclidean", "mahalanobis"):
        expected = hierarchy.linkage(
            pdist(matrix, metric.replace("manhattan", "cityblock")), linkage
        )
    else:
        metric, expected = "sqeuclidean", hierarchy.linkage(matrix, linkage) ** [1, 1, 2, 1]
    np.testing.assert_allclose(tree_of(matrix, linkage, metric), expected, rtol=1e-9)


@pytest.mark.parametrize("linkage", ["single", "complete", "ward"])
@pytest.mark.parametrize(
    "shape", [(2, 1), (65, 1), (1500, 2), (900, 9), (700, 3), (300, 50), (300, 130)]
)
def test_linear_memory_trees_equal_scipys_at_any_shape(linkage, shape):
    matrix = np.random.default_rng(2).lognormal(size=shape)
    np.testing.assert_allclose(tree_of(matrix, linkage), hierarchy.linkage(matrix, linkage), 1e-8)


@pytest.mark.parametrize("linkage", ["complete", "ward"])
@pytest.mark.parametrize(("levels", "terms"), [(2, 9), (6, 2), (5, 4)])
def test_with_heavy_ties_every_merge_joins_a_closest_pair(linkage, levels, terms):
    matrix = np.random.default_rng(3).integers(levels, size=(250, terms)).astype(float)
    apart = np.full((499, 499), np.inf)
    apart[:250, :250] = squareform(pdist(matrix)) + np.diag([np.inf] * 250)
    sizes = np.ones(499)
    for new, (a, b, height, size) in enumerate(tree_of(matrix, linkage), start=250):
        a, b = int(a), int(b)
        assert height == pytest.approx(apart[a, b]) and height == pytest.approx(apart.min())
        if linkage == "complete":
            merged = np.maximum(apart[a], apart[b])
        else:  # Lance and Williams
            sides = (sizes + sizes[a]) * apart[a] ** 2 + (sizes + sizes[b]) * apart[b] ** 2
            merged = np.sqrt((sides - sizes * height**2) / (sizes + size))
        apart[new] = apart[:, new] = merged
        apart[[a, b]] = apart[:, [a, b]] = np.inf
        sizes[new] = size


@pytest.mark.parametrize(
    ("linkage", "heights"),
    [("single", [5.37319, 17.76548, 18.96616]), ("complete", [31.84696, 37.01709, 52.91505])],
)
def test_the_cars_last_heights(linkage, heights):
    cars = np.loadtxt(DATA / "cars.csv", delimiter=",", skiprows=1, usecols=range(1, 6))
    assert tree_of(cars, linkage, "sqeuclidean")[-3:, 2] == pytest.approx(heights, abs=1e-5)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_all_row_orders_of_tied_data_give_one_partition(linkage):
    values = np.loadtxt(DATA / "linkage_ties.csv", delimiter=",", skiprows=1, usecols=1)
    found = set()
    for order in permutations(values):
        labels = cluster(np.array(order)[:, None], Plan("hierarchical", 3, linkage=linkage)).labels
        found.add(tuple(labels[np.argsort(order)]))
    assert len(found) == 1


@pytest.mark.parametrize("linkage", LINKAGES)
def test_cuts_give_exactly_k_and_agree_with_scipy_by_height(linkage):
    rng = np.random.default_rng(4)
    tied = tree_of(rng.integers(3, size=(40, 2)).astype(float), linkage)
    for k in range(1, 41):
        assert set(cuts.cut(tied, k)) == set(range(k))
    tree = tree_of(rng.normal(size=(40, 3)), linkage)
    for height in tree[::4, 2]:
        labels = cuts.cut(tree, cuts.clusters_at(tree, height))
        assert adjusted_rand_score(labels, hierarchy.fcluster(tree, height, "distance")) == 1


def test_close_rows_in_many_terms_keep_their_digits():
    matrix = np.random.default_rng(5).normal(size=(40, 150))
    matrix[20:] = matrix[:20] + 1e-7 * matrix[20:]
    np.testing.assert_allclose(tree_of(matrix, "ward"), hierarchy.linkage(matrix, "ward"), 1e-6)


def test_complete_linkage_of_points_on_a_line_needs_no_hull():
    matrix = np.random.default_rng(6).normal(size=(900, 1)) * [1, 0]
    np.testing.assert_allclose(tree_of(matrix, "complete"), hierarchy.linkage(matrix, "complete"))


def test_memory_estimates():
    average = Plan("hierarchical", linkage="average")
    rows = rows_that_fit(average, 5, 2**30)
    assert memory_needed(average, rows, 5) <= 2**30 < memory_needed(average, rows + 1, 5)
    assert rows < 12_000 < 100_000 < rows_that_fit(Plan("hierarchical"), 5, 2**30)
