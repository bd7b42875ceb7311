import numpy as np
import pytest
from numba.extending import is_jitted
from scipy.stats import multivariate_normal
from sklearn import metrics
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from wscore.errors import Invalid
from wscore.stats.clustering import (
    breathing,
    distances,
    evidence,
    gaps,
    hartigan,
    neighbours,
    profiles,
    tree,
    views,
)
from wscore.stats.clustering.fit import cluster
from wscore.stats.clustering.plan import Plan
from wscore.stats.clustering.space import canonical_order
from wscore.stats.clustering.warm import warm

PLANS = [
    Plan("kmeans", 5),
    Plan("mixture", 3),
    Plan("density"),
    *(Plan("hierarchical", 5, linkage=name) for name in ["single", "complete", "average", "ward"]),
]
FOUR_GROUPS = make_blobs(400, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)


@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: f"{plan.method}-{plan.linkage}")
def test_row_order_units_and_offsets_change_nothing(plan):
    rng = np.random.default_rng(0)
    matrix = rng.integers(7, size=(300, 3)).astype(float)
    matrix[rng.random(matrix.shape) < 0.01] = np.nan
    matrix = np.unique(np.nan_to_num(matrix, nan=-1), axis=0)
    matrix[matrix < 0] = np.nan
    labels, order = cluster(matrix, plan).labels, rng.permutation(len(matrix))
    assert np.array_equal(cluster(matrix[order], plan).labels, labels[order])
    assert np.array_equal(cluster(matrix * [1e90, 0.1, 1] + [0, 0, 1e12], plan).labels, labels)
    assert np.array_equal(cluster(matrix * 1e-200, plan).labels, labels)


def test_the_canonical_order_is_lexicographic():
    matrix = np.random.default_rng(1).choice([-2.5, -1, -0.0, 0, 1e-300, 256], size=(500, 3))
    assert np.array_equal(canonical_order(matrix), np.lexsort(matrix.T[::-1]))


@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "mixture", "density"])
def test_clear_groups_are_counted_and_found(method):
    result = cluster(FOUR_GROUPS[0], Plan(method))
    assert result.partition.k == 4
    assert metrics.adjusted_rand_score(result.labels, FOUR_GROUPS[1]) > 0.95
    assert result.sizes.tolist() == np.bincount(result.labels)[1:].tolist()
    assert result.centers[0] == pytest.approx(FOUR_GROUPS[0][result.labels == 1].mean(axis=0))


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("shape", [(300, 1), (300, 2), (100, 40)])
def test_data_without_groups_is_one_cluster(method, law, shape):
    result = cluster(getattr(np.random.default_rng(2), law)(size=shape), Plan(method, max_k=6))
    assert result.partition.k == 1
    assert [entry.k for entry in result.partition.evidence] == [2, 3, 4, 5, 6]


def test_the_evidence_equals_scikit_learns():
    iris = load_iris().data
    entry = cluster(iris, Plan("kmeans", standardize=False)).partition.evidence[1]
    labels = cluster(iris, Plan("kmeans", 3, standardize=False)).labels
    assert entry.within_ss == pytest.approx(78.851441)
    assert entry.silhouette == pytest.approx(metrics.silhouette_score(iris, labels))
    assert entry.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(iris, labels))


def test_density_agrees_with_the_public_hdbscan():
    noise = np.random.default_rng(3).uniform(-4, 4, (30, 2))
    matrix = np.vstack([make_moons(600, noise=0.05, random_state=0)[0], noise])
    labels = cluster(matrix, Plan("density", standardize=False, min_cluster_size=12)).labels
    expected = HDBSCAN(12, copy=True).fit_predict(matrix)
    assert np.array_equal(labels == 0, expected == -1) and (labels == 0).any()
    assert metrics.adjusted_rand_score(labels, expected) == 1


def test_memberships_are_those_of_scikit_learns_mixture():
    matrix = make_blobs([600, 300], centers=[[0, 0], [4, 1]], random_state=0)[0] * [1, 50]
    result = cluster(matrix, Plan("mixture", 2))
    peer = GaussianMixture(2, tol=1e-8, random_state=0).fit(matrix)
    larger = peer.weights_.argmax()
    density = multivariate_normal(peer.means_[larger], peer.covariances_[larger]).pdf(matrix)
    expected = peer.weights_[larger] * density / np.exp(peer.score_samples(matrix))
    ours = result.partition.mixture.memberships(result.rows.space.place(matrix))
    assert ours[:, 0] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "mixture"])
def test_identical_rows_are_one_cluster(method):
    result = cluster(np.full((6, 2), 0.1), Plan(method))
    assert result.sizes.tolist() == [6] and result.within_ss == 0


def test_what_cannot_be_computed_is_refused():
    with pytest.raises(Invalid, match="Row 2 is 0"):
        cosine = Plan("hierarchical", 2, standardize=False, linkage="single", metric="cosine")
        cluster(np.array([[1.0, 2], [0, 0], [3, 1]]), cosine)
    with pytest.raises(Invalid, match="too small"):
        cluster(np.eye(3) * 1e-200, Plan("kmeans", 2, standardize=False))


def test_warming_compiles_each_kernel_for_the_one_signature_that_jobs_use():
    modules = [breathing, distances, evidence, gaps, hartigan, neighbours, profiles, tree]
    kernels = [each for module in modules for each in vars(module).values() if is_jitted(each)]
    warm()
    compiled = [len(each.signatures) for each in kernels]
    for plan in [*PLANS, Plan("kmeans", 20), Plan("hierarchical"), Plan("mixture")]:
        cluster(np.asfortranarray(FOUR_GROUPS[0]), plan)
    assert [len(each.signatures) for each in kernels] == compiled


def test_profiles_equal_numpys_with_gaps_and_noise():
    rng = np.random.default_rng(4)
    matrix, clusters = rng.lognormal(size=(200, 11)) + 1e6, rng.integers(4, size=200)
    matrix[rng.random(matrix.shape) < 0.2] = np.nan
    found = profiles.describe(matrix, clusters, 3)
    for number in (1, 2, 3):
        assert found.means[number - 1] == pytest.approx(
            np.nanmean(matrix[clusters == number], 0), 1e-12
        )
        assert found.medians[number - 1] == pytest.approx(
            np.nanmedian(matrix[clusters == number], 0), 1e-12
        )
    assert found.deviation == pytest.approx(np.nanstd(matrix, 0, ddof=1))


def test_the_scatter_is_a_bounded_sample_on_principal_components_with_every_cluster(monkeypatch):
    monkeypatch.setattr(views, "SCATTER_ROWS", 50)
    matrix = np.vstack([load_iris().data, [30, 30, 30, 30]])
    result = cluster(matrix, Plan("kmeans", 4, standardize=False))
    scatter = views.scatter(result, seed=0)
    assert len(scatter.rows) <= 54 and set(result.labels[scatter.rows - 1]) == {1, 2, 3, 4}
    peer = PCA(2).fit(matrix[scatter.rows - 1])
    assert scatter.coordinates == pytest.approx(peer.transform(matrix[scatter.rows - 1]))
    assert scatter.centers == pytest.approx(peer.transform(result.centers))
    assert scatter.shares == pytest.approx(peer.explained_variance_ratio_)
