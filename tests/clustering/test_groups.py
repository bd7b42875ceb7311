"""How many groups: none in noise, and the right number where there are some."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import wscore

DATA = Path(__file__).parents[1] / "data"
METHODS = ["kmeans", "hierarchical", "mixture", "density"]


def cluster(matrix, method="kmeans", **options):
    return wscore.cluster(pl.DataFrame(matrix), method, **options)


def around(rng, centers, size):
    centers = np.repeat(np.array(centers, float), size, axis=0)
    return centers + rng.normal(size=centers.shape)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["uniform", "coin_flips", "lognormal50"])
def test_noise_is_one_cluster(name, method):
    result = wscore.cluster(DATA / f"{name}.csv", method).result
    assert (result.k, result.real_groups) == (1, False)
    assert any("no real groups" in note for note in result.notes)


@pytest.mark.parametrize(
    ("name", "method", "sizes"),
    [
        *(("two_groups_one_typo", method, [300, 300]) for method in METHODS),
        *(("k_count_column", method, [150, 150, 150]) for method in METHODS),
        ("density_ties", "density", [250, 250]),
        ("mixture_parallel", "mixture", [200, 200]),
    ],
)
def test_groups_are_found_despite_a_typo_a_count_ties_or_a_poor_start(name, method, sizes):
    result = wscore.cluster(DATA / f"{name}.csv", method).result
    assert result.real_groups and result.sizes == pytest.approx(sizes, abs=3)
    assert result.outliers == ([1] if "typo" in name else [])


@pytest.mark.parametrize(
    "shape",
    [
        make_moons(300, noise=0.06, random_state=0),
        make_circles(300, factor=0.5, noise=0.04, random_state=0),
    ],
)
def test_density_parts_chains_and_rings(shape):
    found = cluster(shape[0], "density")
    assert found.result.k == 2 and adjusted_rand_score(found.labels(), shape[1]) > 0.9


def test_the_three_wines_are_found_though_they_touch():
    wine = load_wine()
    assert adjusted_rand_score(cluster(wine.data).labels(), wine.target) > 0.85


def test_the_bic_is_scikit_learns():
    table = pl.read_csv(DATA / "mixture_parallel.csv")
    scores = table.select((pl.all() - pl.all().mean()) / pl.all().std()).to_numpy()
    peer = GaussianMixture(2, n_init=20, init_params="random_from_data", tol=1e-6, random_state=0)
    bic = wscore.cluster(table, "mixture").result.evidence[0].bic
    assert bic == pytest.approx(peer.fit(scores).bic(scores), abs=1)


def test_crossing_components_are_kept_though_no_gap_parts_them():
    matrix = np.random.default_rng(0).normal(size=(400, 2)) * [3, 0.3]
    matrix[:200] = matrix[:200, ::-1].copy()
    result = cluster(matrix @ [[1, 1], [-1, 1]], "mixture").result
    assert (result.k, result.real_groups) == (2, False)


def test_unrelated_categories_and_piles_of_zeros_are_no_groups():
    rng = np.random.default_rng(0)
    table = {
        "region": rng.choice(["north", "south", "east"], 300),
        "debt": rng.lognormal(7, 0.4, 300) * (rng.random(300) < 0.6),
        "age": rng.integers(18, 70, 300),
    }
    assert not any(cluster(table, method).result.real_groups for method in METHODS)


def test_the_two_arms_of_a_curve_are_no_groups():
    matrix = np.random.default_rng(1).normal(size=(1000, 5))
    matrix[:, 1::2] = matrix[:, :1] ** 2 + 0.3 * matrix[:, 1::2]
    assert not cluster(matrix, max_k=5).result.real_groups


def test_categories_that_go_together_are_groups():
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1, 2], 80)
    answers = np.where(rng.random((6, 240)) < 0.9, kinds, rng.integers(3, size=(6, 240)))
    found = cluster({f"q{i}": np.array(list("abc"))[column] for i, column in enumerate(answers)})
    assert adjusted_rand_score(found.labels(), kinds) > 0.95


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_many_groups_need_no_max_k(method):
    matrix = around(np.random.default_rng(0), 10 * np.indices((5, 5)).reshape(2, -1).T, 12)
    assert cluster(matrix, method).result.sizes == [12] * 25


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "columns", "spread"), [("kmeans", 5, 15), ("hierarchical", 5, 15), ("kmeans", 15, 3)]
)
@pytest.mark.parametrize("seed", range(3))
def test_many_groups_of_unequal_sizes_are_all_found(method, columns, spread, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(8, 120, 30)
    matrix = around(rng, rng.normal(0, spread, (30, columns)), sizes)
    assert cluster(matrix, method).result.k == 30


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_coarse_split_through_one_of_many_groups_does_not_rule_them_out(seed):
    rng = np.random.default_rng(seed)
    assert cluster(around(rng, rng.normal(0, 1.6, (30, 30)), 50)).result.k == 30


def test_a_max_k_that_binds_is_pointed_out():
    matrix = around(np.random.default_rng(0), 12 * np.eye(4), 20)
    assert "Raise `max_k`" in " ".join(cluster(matrix, max_k=3).result.notes)


def test_without_groups_the_most_useful_split_is_shown_with_its_stability():
    line = np.random.default_rng(0).normal(size=(200, 1))
    result = cluster(line + np.random.default_rng(1).normal(0, 0.2, (200, 3))).result
    assert (result.k, result.suggestion.k) == (1, 2) and min(result.suggestion.stability) > 0.75
    assert "give `k`: 2" in result.notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_fifty_groups_are_counted(method):
    matrix = make_blobs(1500, 5, centers=50, center_box=(-40, 40), random_state=0)[0]
    assert cluster(matrix, method).result.sizes == [30] * 50


@pytest.mark.slow
def test_two_normal_groups_four_deviations_apart_are_found_from_100_rows():
    streams = np.random.default_rng(0).spawn(60)
    found = [cluster(around(rng, [[0, 0], [4, 0]], 50)).result.k == 2 for rng in streams]
    assert np.mean(found) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_groups_are_claimed_in_at_most_a_twentieth_of_noise(method):
    rng, shape = np.random.default_rng(0), (80, 3)
    laws = [rng.random, lambda size: rng.lognormal(size=size), lambda size: rng.poisson(1, size)]
    claims = [cluster(law(shape), method).result.real_groups for law in laws * 14]
    assert np.mean(claims) <= 0.05


@pytest.mark.slow
def test_an_unrelated_count_adds_no_groups():
    for rng in np.random.default_rng(0).spawn(8):
        matrix = around(rng, [[0, 0], [9, 0], [4, 8]], 80)
        assert cluster(np.column_stack([matrix, rng.poisson(1, 240)])).result.k == 3


def test_samples_of_one_table_agree_on_k():
    iris, rng = load_iris().data, np.random.default_rng(0)
    assert {cluster(rng.permutation(iris)[:135]).result.k for _ in range(3)} == {2}
