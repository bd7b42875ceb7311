"""What a clustering does with awkward columns, and how it describes its clusters."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score

import wscore
from wscore.errors import Invalid, TooLarge

DATA = Path(__file__).parents[1] / "data"
RNG = np.random.default_rng(0)
RICH = np.repeat([0, 1], [90, 60])
CLIENTS = pl.DataFrame(
    {
        "income": RNG.normal(3000 + 4000 * RICH, 400),
        "age": RNG.normal(30 + 20 * RICH, 3),
        "student": np.where(RNG.random(150) < 0.9 - 0.85 * RICH, "Yes", "No"),
        "bad": (RNG.random(150) < 0.3 - 0.25 * RICH).astype(int),
        "region": RNG.choice(["north", "south", "east"], 150),
    }
)
AMOUNTS = pl.DataFrame(np.exp(RNG.normal(size=(150, 2)) + 5 * RICH[:, None] * [0, 1]), ["a", "b"])


def test_each_cluster_has_medians_shares_a_profile_and_a_description():
    found = wscore.cluster(CLIENTS, "kmeans", k=2, profile=["bad", "region"])
    result, profile = found.result, found.result.profile
    assert result.features == ["income", "age", "student=No", "student=Yes"]
    for index in (0, 1):
        rows = CLIENTS.filter(found.labels() == index + 1)
        assert result.medians[index] == [*rows["income", "age"].median().row(0), None, None]
        assert result.centers[index][3] == approx((rows["student"] == "Yes").mean())
        means = dict(zip(profile.features, profile.means[index], strict=True))
        assert means["bad"] == approx(rows["bad"].mean())
        assert means["region=east"] == approx((rows["region"] == "east").mean())
    assert profile.overall[0] == approx(CLIENTS["bad"].mean())
    low = f"low income (mean {result.centers[0][0]:,.0f})"
    assert low in result.description[0] and "high age" in result.description[1]
    assert [line.count("student") for line in result.description] == [1, 1]
    assert "student=Yes" in result.description[0] and "student=No" in result.description[1]


@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "mixture"])
def test_real_clusters_are_stable_and_arbitrary_ones_are_not(method):
    real = wscore.cluster(CLIENTS["income", "age"], method, k=2).result
    noise = wscore.cluster(pl.DataFrame(RNG.normal(size=(150, 6))), method, k=4).result
    assert min(real.stability) > 0.95 and np.mean(noise.stability) < 0.65
    assert any("stability under" in note for note in noise.notes)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "mixture", "density"])
def test_a_flag_gives_the_same_clusters_however_it_is_written(method, standardize):
    rng = np.random.default_rng(1)
    x, flags = rng.normal(size=90).round(1) + 9 * (np.arange(90) < 30), rng.random(90) < 0.2
    options = {"standardize": standardize} | ({} if method == "density" else {"k": 4})
    answers = set()
    for no, yes in [(0, 1), ("no", "yes"), ("nein", "ja")]:
        column = [None, None, *(yes if flag else no for flag in flags[2:])]
        table = pl.DataFrame({"flag": column, "x": x})
        found = wscore.cluster(table, method, **options)
        answers.add((*found.labels(), *found.assign(table), found.result.within_ss))
    assert len(answers) == 1


@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "mixture"])
@pytest.mark.parametrize("typo", [3e6, -3e6])
def test_a_wild_value_sets_neither_the_scale_nor_a_cluster(method, typo):
    clean = CLIENTS["income", "age"]
    table = clean.with_columns(clean["income"].clone().scatter(4, typo))
    found, expected = (wscore.cluster(each, method, k=2) for each in (table, clean))
    assert found.result.outliers == [5] and "row 5 in 'income'" in " ".join(found.result.notes)
    assert (found.labels() != expected.labels()).sum() <= 1
    assert np.array(found.result.centers) == approx(np.array(expected.result.centers), rel=0.02)
    assert found.assign(table).tolist() == found.labels().tolist()


def test_with_the_units_and_k_given_a_wild_row_counts_as_it_is():
    table = pl.DataFrame({"x": [*range(0, 60, 2), 900]})
    result = wscore.cluster(table, "kmeans", k=2, standardize=False).result
    assert (result.centers, result.outliers) == ([[29], [900]], [31])


LONER = pl.DataFrame({"a": [*np.linspace(0, 1, 29), 500], "b": [*np.linspace(0, 1, 29), 2.5]})


def test_a_wild_value_alone_in_its_cluster_counts_as_the_nearest_ordinary_one():
    result = wscore.cluster(LONER, "hierarchical", linkage="single", k=2).result
    assert (result.sizes, result.centers[1], result.medians[1]) == ([29, 1], [1, 2.5], [1, 2.5])
    assert "high a" in result.description[1]


def test_a_wild_row_that_is_the_only_noise_is_not_called_a_gap():
    result = wscore.cluster(LONER, "density").result
    assert (result.noise, result.outliers) == (1, [30])
    assert not any("filled" in note for note in result.notes)


def test_a_cluster_of_one_row_is_not_stable():
    result = wscore.cluster(LONER, "hierarchical", linkage="single", k=2).result
    assert result.stability[0] > 0.95 and result.stability[1] == 0


def test_no_split_of_three_rows_can_be_relied_on():
    result = wscore.cluster([{"a": 1.5}, {"a": 2.0}, {"a": 9.0}], "kmeans").result
    assert "cannot be relied on" in " ".join(result.notes)


def test_of_splits_that_are_near_equals_the_smaller_is_suggested():
    cloud = pl.DataFrame(np.random.default_rng(1).normal(size=(300, 3)))
    result = wscore.cluster(cloud, "kmeans").result
    widths = {entry.k: entry.silhouette for entry in result.evidence}
    assert result.suggestion.k < max(widths, key=widths.get)
    assert widths[result.suggestion.k] > 0.85 * max(widths.values())


@pytest.mark.slow
def test_a_mixture_does_not_halve_one_of_many_small_groups():
    rng = np.random.default_rng(78)
    rng.normal(size=1000)
    matrix = np.repeat(rng.uniform(0, 60, (50, 5)), 15, axis=0) + rng.normal(size=(750, 5))
    assert wscore.cluster(pl.DataFrame(matrix), "mixture").result.sizes == [15] * 50


def test_the_report_names_a_flag_once_among_the_differences():
    table = CLIENTS.with_columns(student=pl.Series(np.where(RICH, "No", "Yes")))
    report = wscore.cluster(table, "kmeans", k=2).report()
    line = report.split("They differ most in")[1].split("</li>")[0]
    assert [line.count(name) for name in ("student", "income", "age", "=")] == [1, 1, 1, 0]
    anova = report.split("ANOVA")[1]
    assert "student=Yes" in anova and "student=No" not in anova


def test_a_small_distant_group_is_not_wild():
    matrix = np.random.default_rng(2).normal(size=(300, 2)) + 30 * (np.arange(300) < 12)[:, None]
    result = wscore.cluster(pl.DataFrame(matrix), "kmeans").result
    assert (result.sizes, result.outliers) == ([288, 12], [])


@pytest.mark.parametrize(
    ("transform", "by_hand"),
    [
        ("log", AMOUNTS.select(pl.all().log())),
        ("rank", pl.DataFrame(rankdata(AMOUNTS, axis=0) / 7)),
        ({"B": "log"}, AMOUNTS.with_columns(pl.col("b").log())),
    ],
)
def test_a_transform_equals_transforming_first_but_reports_the_original_units(transform, by_hand):
    found = wscore.cluster(AMOUNTS, "kmeans", k=3, transform=transform)
    assert found.labels().tolist() == wscore.cluster(by_hand, "kmeans", k=3).labels().tolist()
    assert found.result.medians[0] == list(AMOUNTS.filter(found.labels() == 1).median().row(0))
    assert found.assign(AMOUNTS).tolist() == found.labels().tolist()
    assert found.assign([{"a": 0, "b": -5}])[0] in (1, 2, 3)


def test_skew_gets_a_note_and_logarithms_then_find_the_groups():
    assert '"transform": "log"' in wscore.cluster(AMOUNTS, "kmeans", k=2).result.notes[-1]
    found = wscore.cluster(AMOUNTS, "kmeans", transform="log")
    assert adjusted_rand_score(found.labels(), RICH) > 0.9
    assert "transform" not in " ".join(found.result.notes)


def test_logarithms_take_zeros_and_debts_in_any_units():
    table = AMOUNTS.with_columns(pl.col("a") - 1, pl.col("b").floor())
    in_cents = wscore.cluster(table * 100, "kmeans", k=3, transform="log")
    assert (
        in_cents.labels().tolist()
        == wscore.cluster(table, "kmeans", k=3, transform="log").labels().tolist()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"transform": {"region": "log"}}, "only numbers"),
        ({"profile": ["salary"]}, "'salary'"),
        ({"features": ["age"], "profile": ["age"]}, "No column is left"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(Invalid, match=cause):
        wscore.cluster(CLIENTS, "kmeans", **options)


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine", "mahalanobis"])
def test_the_distances_between_rows_are_scipys(metric):
    cars = pl.read_csv(DATA / "cars.csv")
    options = {"linkage": "single", "metric": metric, "standardize": False, "k": 2}
    matrix, name = cars.drop("car").to_numpy(), metric.replace("manhattan", "cityblock")
    inverse = {"VI": np.linalg.inv(np.cov(matrix.T))} if metric == "mahalanobis" else {}
    distances = wscore.cluster(cars, "hierarchical", **options).distances()
    assert distances == approx(cdist(matrix, matrix, name, **inverse), abs=1e-9)


def test_distances_are_refused_for_a_large_table():
    with pytest.raises(TooLarge, match="at most 1,000"):
        wscore.cluster(pl.DataFrame({"x": np.arange(1001) ** 0.5}), "kmeans", k=1).distances()


@pytest.mark.parametrize("options", [{}, {"features": ["age"]}, {"ignore": ["client_id"]}])
@pytest.mark.parametrize("ids", [[f"C-{n}" for n in range(501, 521)], list(range(501, 521))])
def test_rows_are_named_from_the_files_own_column(ids, options):
    table = CLIENTS["income", "age"][:20].with_columns(client_id=pl.Series(ids))
    report = wscore.cluster(table, "hierarchical", k=2, **options).report()
    assert f">{ids[4]}<" in report and "Row 5" not in report
