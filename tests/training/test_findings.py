"""What training says about awkward data, on synthetic tables."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import balanced_accuracy_score

from tests.training.support import (
    IRIS_CLASSES,
    findings_of,
    fit,
    iris,
    loans,
    notes_of,
    posteriors_of,
    scores_of,
)


def with_gaps(frame, column, rows):
    return frame.with_columns(frame[column].clone().scatter(rows, None))


@pytest.mark.parametrize("noise", [1e-7, 1e-4, 3e-3])
def test_a_near_copy_is_dropped_and_the_pair_is_named(noise):
    alone = fit(iris())
    jitter = np.random.default_rng(0).normal(0, noise, 150)
    trained = fit(iris().with_columns(copy=pl.col("petal_width") + jitter))
    assert "Dropped 'copy': collinear with 'petal_width'." in notes_of(trained)
    assert np.allclose(
        trained.analysis.canonical.standardized_coefficients,
        alone.analysis.canonical.standardized_coefficients,
    )
    ranked = [[entry.feature for entry in each.analysis.importance] for each in (trained, alone)]
    assert ranked[0] == ranked[1]


def test_a_column_with_variance_of_its_own_stays():
    jitter = np.random.default_rng(0).normal(0, 0.02, 150)
    trained = fit(iris().with_columns(copy=pl.col("petal_width") + jitter))
    assert all(feature.used for feature in trained.document.features)


def test_levels_that_nearly_add_up_to_one_are_all_kept():
    random = np.random.default_rng(0)
    region = ["a"] * 6 + random.choice(["b", "c"], 30_000).tolist()
    trained = fit(pl.DataFrame({"region": region, "y": random.choice(["x", "z"], len(region))}))
    assert trained.analysis.terms == ["region=b", "region=c"]


@pytest.mark.parametrize("rows", [[3], [3, 60, 120], list(range(8))])
@pytest.mark.parametrize("method", ["quadratic", "distance"])
def test_under_separate_covariances_a_few_gaps_are_only_filled(method, rows):
    gappy = with_gaps(iris(), "sepal_width", rows)
    trained = fit(gappy, method=method)
    assert "sepal_width=(missing)" in notes_of(trained)
    filled = gappy.fill_null(strategy="mean")
    assert posteriors_of(trained, gappy) == approx(
        posteriors_of(fit(filled, method=method), filled)
    )
    assert scores_of(trained, gappy)[rows].argmax(axis=1).tolist() == [row // 50 for row in rows]


def test_common_gaps_keep_their_indicator_under_quadratic():
    assert "debt=(missing)" in fit(loans(), method="quadratic").analysis.terms


def test_one_gap_leaves_box_m_nearly_as_it_was():
    box = fit(with_gaps(iris(), "sepal_width", [3])).analysis.box_m
    assert box.left_out == ["sepal_width=(missing)"]
    assert (box.statistic, box.df1) == (approx(146.66325, rel=0.02), 20)


def test_the_priors_are_named_when_a_good_model_errs_more_than_a_guess():
    random = np.random.default_rng(0)
    rare = random.random(3000) < 0.03
    frame = pl.DataFrame({"x": random.normal(2.3 * rare), "y": np.where(rare, "rare", "usual")})
    trained = fit(frame)
    (finding,) = (f for f in trained.analysis.findings if f.code == "priors_lower_accuracy")
    held_out = trained.analysis.validation.k_fold
    assert held_out.auc > 0.93 and f"{held_out.balanced_accuracy:.1%}" in finding.message
    assert trained.analysis.validation.resubstitution.balanced_accuracy == approx(
        balanced_accuracy_score(~rare, scores_of(trained, frame).argmax(axis=1))
    )
    assert "priors_lower_accuracy" not in findings_of(fit(frame, priors="proportional"))
    assert "priors_lower_accuracy" not in findings_of(fit(iris()))


def test_the_casewise_table_has_the_misclassified_irises():
    first, *rest = fit(iris(), classes=IRIS_CLASSES).analysis.misclassified
    assert [case.row for case in (first, *rest)] == [71, 84, 134]
    assert (first.actual, first.decided) == ("versicolor", "virginica")
    assert first.posteriors[0] == approx(0.7467717753)
    assert first.distances[1] - first.distances[0] == approx(
        2 * np.log(0.7467717753 / 0.2532282247)
    )


def test_casewise_rows_count_the_unlabelled_ones_too():
    unlabelled = iris().head(5).with_columns(y=pl.lit(None, pl.String))
    cases = fit(pl.concat([unlabelled, iris()]), chunk_rows=40).analysis.misclassified
    assert [case.row for case in cases] == [76, 89, 139]
