"""Data as people really bring it."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from tests.training.support import findings_of, fit, iris, loans, notes_of, posteriors_of
from wscore.errors import Invalid

ROW = pl.int_range(pl.len())


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pl.DataFrame(values).with_columns(y=ROW % 2)


def test_terms_for_levels_and_gaps():
    trained = fit(loans())
    names = ["income", "debt", "debt=(missing)", "noise", "region=north", "region=west"]
    assert trained.analysis.terms == names
    assert "gaps in 'debt'" in notes_of(trained)


def test_two_columns_with_the_same_gaps_share_one_indicator():
    trained = fit(loans().with_columns(other=pl.col("debt") * 0 + pl.col("noise") ** 2))
    assert "Dropped 'other=(missing)'" in notes_of(trained)
    assert "other" in trained.analysis.terms


def test_a_constant_with_gaps_keeps_only_its_indicator():
    terms = fit(loans().with_columns(debt=pl.col("debt") * 0 + 0.1)).analysis.terms
    assert [name for name in terms if "debt" in name] == ["debt=(missing)"]


@pytest.mark.parametrize(("rare_rows", "pooled"), [(1, False), (8, True)])
def test_rare_levels_of_one_class_are_merged_and_still_accepted(rare_rows, pooled):
    region = pl.when(rare_rows > ROW).then(pl.format("a{}", ROW)).otherwise("region")
    rows = loans().sort("y").with_columns(region=region)
    trained = fit(rows)
    assert "rare levels 'a0'" in notes_of(trained)
    assert ("region=(rare)" in trained.analysis.terms) == pooled
    assert trained.analysis.validation.k_fold.rows == len(posteriors_of(trained, rows)) == 400


def test_integer_codes_are_pointed_out_and_can_be_declared():
    rows = loans().with_columns(grade=ROW % 3)
    assert "'grade' as amounts" in notes_of(fit(rows))
    assert fit(rows, categorical=["Grade"]).analysis.terms[-2:] == ["grade=1", "grade=2"]


def test_identifiers_and_empty_columns_are_dropped_by_name():
    rows = loans().with_columns(ID=ROW * 7, empty=None)
    trained = fit(rows)
    assert [f.name for f in trained.document.features if not f.used] == ["ID", "empty"]
    assert "'ID': it looks like a row identifier" in notes_of(trained)
    assert fit(rows, features=["ID", "income"]).analysis.terms == ["ID", "income"]


@pytest.mark.parametrize(
    ("leak", "code"),
    [
        (pl.format("remark {}", ROW * 2 // 3), "id_like_column"),
        (pl.format("{} {}", "y", ROW % 3), "perfect_separator"),
        (pl.col("income") + (pl.col("y") == "bad"), "perfect_separator"),
        (pl.when(y="bad").then("noise"), "perfect_separator"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"bad_class": "bad"}])
def test_hidden_leaks_and_free_text_are_refused_by_name(leak, code, options):
    with pytest.raises(Invalid, match=r"'leak'.*`ignore`") as refusal:
        fit(loans().with_columns(leak=leak), **options)
    assert refusal.value.code == code


def test_a_field_that_parts_the_whole_sample_is_refused_by_name():
    rows = loans(3000).with_columns(flag=pl.format("is {}", (pl.col("y") == "bad") ^ (ROW == 1)))
    with pytest.raises(Invalid, match=r"'flag'.*`ignore`"):
        fit(rows, bad_class="bad", validation_rows=1000, seed=1)


def test_a_field_that_parts_only_some_loans_is_not_refused(monkeypatch):
    monkeypatch.setattr("wscore.training.encoded_fit.SOME_ROWS", 10)
    rows = loans().with_columns(flag=pl.format("is {}", (pl.col("y") == "bad") ^ (ROW < 4)))
    assert "flag" in fit(rows, bad_class="bad").analysis.terms


@pytest.mark.parametrize("encoding", ["auto", "plain"])
def test_a_loss_that_only_bad_loans_have_is_refused_as_a_leak(encoding):
    loss = pl.when(ROW == 7).then(None).when(y="bad").then(100 + ROW).otherwise(0)
    with pytest.raises(Invalid, match=r"'loss'.*`ignore`") as refusal:
        fit(loans().with_columns(loss=loss), bad_class="bad", encoding=encoding)
    assert refusal.value.code == "perfect_separator"


@pytest.mark.parametrize(("label", "count"), [("godo", 1), ("Good.", 3)])
def test_a_typo_in_the_target_is_refused_unless_it_is_listed_as_a_class(label, count):
    rows = loans().with_columns(y=pl.when(count > ROW).then(pl.lit(label)).otherwise("y"))
    with pytest.raises(Invalid, match=f"'{label}' has only {count} of 400 rows.*`classes`"):
        fit(rows)
    assert fit(rows, classes=["bad", "good", label]).document.classes[2] == label


def test_classes_that_differ_by_a_sign_and_small_real_classes_are_kept():
    grades = pl.Series(["A", "A+", "A-"] * 132 + ["B"] * 4)
    assert len(fit(loans().with_columns(y=grades)).document.classes) == 4


def test_more_features_than_rows_need_shrinkage_and_then_keep_them_all():
    rows = noise(30, 60).with_columns(pl.exclude("y") + pl.col("y"))
    with pytest.raises(Invalid, match="`shrinkage`"):
        fit(rows)
    trained = fit(rows, shrinkage="auto")
    assert len(trained.document.terms) == 60
    assert trained.document.validation.auc > 0.95
    assert "means_not_tested" in findings_of(trained)


def test_k_fold_exposes_a_selection_that_leave_one_out_holds_fixed():
    trained = fit(noise(60, 100), stepwise={"direction": "forward", "f_to_enter": 5}, folds=5)
    validation = trained.analysis.validation
    assert validation.leave_one_out.auc > 0.8
    assert validation.k_fold.auc < 0.65
    assert "training_flatters" in findings_of(trained)


def test_classes_with_the_same_rows_have_equal_means_and_only_ties():
    rows = noise(50, 3)
    trained = fit(pl.concat([rows.with_columns(y=0), rows.with_columns(y=1)]))
    assert "means_do_not_differ" in findings_of(trained)
    assert trained.analysis.validation.resubstitution.undecided == 100


def test_stepwise_moves_a_category_and_a_gap_indicator_whole():
    trained = fit(loans(1000), stepwise=True)
    assert {step.feature: step.df1 for step in trained.analysis.stepwise} == {
        "income": 1,
        "debt": 2,
        "region": 2,
    }


def test_two_class_measures_match_scikit_learn():
    trained = fit(loans())
    bad, posterior = loans()["y"] == "bad", posteriors_of(trained, loans())[:, 0]
    measured = trained.analysis.validation.resubstitution
    assert measured.auc == pytest.approx(roc_auc_score(bad, posterior))
    assert measured.brier == pytest.approx(brier_score_loss(bad, posterior))
    curve = measured.roc.true_positive_rates, measured.roc.false_positive_rates
    assert np.trapezoid(*curve) == pytest.approx(measured.auc, abs=0.002)


def test_auto_follows_risk_that_is_not_a_straight_line():
    rows = noise(1000, 2).with_columns(y=pl.col("column_0").abs() + pl.col("column_1") / 3 > 1)
    trained = fit(rows.drop("column_1"), bad_class=True)
    assert trained.analysis.validation.encoding_aucs["boosted"] > 0.85
    assert trained.document.credit.bad_class == "true"


def test_a_category_of_hundreds_of_meaningless_levels_costs_little():
    rows = loans(2400).with_columns(branch=pl.format("b{}", ROW % 400))
    aucs = [fit(each, bad_class="bad").document.validation.auc for each in (rows, loans(2400))]
    assert aucs[0] == pytest.approx(aucs[1], abs=0.005)


def test_a_protected_column_changes_nothing_in_the_score():
    protected = fit(loans(), bad_class="bad", protected=["region"]).document
    without = fit(loans().drop("region"), bad_class="bad").document
    assert (protected.terms, protected.rule) == (without.terms, without.rule)


@pytest.mark.parametrize("method", ["linear", "quadratic"])
def test_chart_data(method):
    analysis = fit(iris(), method=method).analysis
    x, classes = np.array(analysis.scatter.x), np.array(analysis.scatter.classes)
    assert x[classes == 0].mean() == pytest.approx(analysis.canonical.centroids[0][0], abs=1e-4)
    assert [sum(h.counts_i) + sum(h.counts_j) for h in analysis.w_histograms] == [100] * 3


def test_a_category_that_is_constant_but_for_a_stray_row_is_dropped_by_name():
    stray = pl.when(ROW == 0).then(pl.lit("x")).otherwise(pl.lit("usual"))
    assert "Dropped 'kind'" in notes_of(fit(loans().with_columns(kind=stray)))


def test_a_forced_feature_outlasts_an_earlier_copy_of_it():
    rows = loans().with_columns(copy=pl.col("noise") * 2)
    assert "copy" in fit(rows, stepwise={"forced": ["copy"]}).analysis.terms


def test_a_column_named_like_another_columns_term_is_refused():
    with pytest.raises(Invalid, match="region=west"):
        fit(loans().rename({"noise": "region=west"}))
