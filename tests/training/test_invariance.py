"""What must not change a model."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.training.support import fit, iris, loans, posteriors_of
from wscore.model.frame_inputs import raw_matrix
from wscore.model.scorer import Scorer

CHANGES = {
    "units": lambda f: f.with_columns(pl.col("income") * 1e9, pl.col("debt") * 1e-7),
    "offset": lambda f: f.with_columns(pl.col("income") + 1e8),
    "row order": lambda f: f.sample(fraction=1, shuffle=True, seed=1),
    "column order": lambda f: f.select(reversed(f.columns)),
}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "quadratic", "shrinkage": "auto"},
        {"method": "distance", "shrinkage": 0.2},
        {"stepwise": True, "shrinkage": "auto"},
    ],
)
def test_units_offsets_and_order_change_neither_posteriors_nor_validation(options):
    rows, probes = loans(), loans(20, seed=1).with_row_index()
    before = fit(rows, **options)
    for name, change in CHANGES.items():
        after = fit(change(rows), chunk_rows=150, **options)
        changed = posteriors_of(after, change(probes).sort("index"))
        assert_allclose(changed, posteriors_of(before, probes), atol=1e-8, err_msg=name)
        assert dict(after.document.validation) == pytest.approx(dict(before.document.validation))


@pytest.mark.parametrize("options", [{}, {"encoding": "woe"}])
def test_a_sample_does_not_depend_on_row_order(options):
    rows = loans(4000)
    first, second = (
        fit(frame, chunk_rows=700, validation_rows=1000, **options)
        for frame in (rows, rows.sort("y", "income"))
    )
    assert first.analysis.validation.sampled
    assert first.document.validation.rows == 1000
    assert dict(first.document.validation) == pytest.approx(dict(second.document.validation))
    assert_allclose(posteriors_of(first, rows), posteriors_of(second, rows), atol=1e-10)


def test_a_sample_of_repeated_rows_keeps_their_proportions():
    rows = loans(5000).select("region", "y")
    whole, sampled = (fit(rows, validation_rows=n).document.validation for n in (5000, 1000))
    assert sampled.resubstitution_error_rate == pytest.approx(
        whole.resubstitution_error_rate, abs=0.003
    )


def test_fisher_with_every_dimension_is_linear_and_with_fewer_is_not():
    linear = posteriors_of(fit(iris()), iris())
    assert_allclose(posteriors_of(fit(iris(), method="fisher", dimensions=2), iris()), linear)
    reduced = fit(iris(), method="fisher", dimensions=1)
    assert np.abs(posteriors_of(reduced, iris()) - linear).max() > 0.1
    assert "the canonical directions" in reduced.analysis.validation.leave_one_out_holds_fixed


@pytest.mark.parametrize("method", ["linear", "quadratic"])
def test_weights_equal_repeated_rows(method):
    times = np.random.default_rng(0).integers(4, size=400)
    rows, options = loans(), {"method": method, "priors": "proportional"}
    weighted = fit(rows.with_columns(n=times), weights="n", **options)
    repeated = fit(rows[np.repeat(np.arange(400), times)], **options)
    assert_allclose(posteriors_of(weighted, rows), posteriors_of(repeated, rows), atol=1e-10)
    first, second = weighted.analysis, repeated.analysis
    assert first.box_m.statistic == pytest.approx(second.box_m.statistic)
    assert first.validation.leave_one_out.confusion == second.validation.leave_one_out.confusion


@pytest.mark.parametrize("encoding", ["plain", "woe"])
def test_a_table_of_counts_is_validated_and_calibrated_as_its_rows_are(encoding):
    rows = loans(4000).select(pl.col("income", "debt") // 30, "region", "y")
    counts = rows.group_by(pl.all()).len("n")
    options = {"bad_class": "bad", "encoding": encoding, "calibration": "straight"}
    counted, listed = fit(counts, weights="n", **options), fit(rows, **options)
    assert counted.document.validation.auc == pytest.approx(
        listed.document.validation.auc, abs=0.01
    )
    raw, _ = raw_matrix(rows, listed.document.features)
    first, second = (
        Scorer(each.document).score(raw).credit.probability for each in (counted, listed)
    )
    assert_allclose(first, second, atol=0.01)


def test_unlabelled_rows_leave_no_mark():
    strays = pl.DataFrame({"income": [1e6, None], "region": ["south", None]})
    clean = fit(loans()).document
    mixed = fit(
        pl.concat([strays, loans()], how="diagonal").select(loans().columns), chunk_rows=2
    ).document
    assert mixed.training.unlabelled_rows == 2
    assert mixed.features == clean.features
    assert_allclose(mixed.rule.weights, clean.rule.weights)


def test_costs_change_the_class_and_not_the_posteriors():
    plain, costly = fit(loans()), fit(loans(), costs={"bad": {"good": 5}})
    posteriors = posteriors_of(plain, loans())
    assert_allclose(posteriors_of(costly, loans()), posteriors)
    measured = costly.analysis.validation.resubstitution
    (caught, missed), (refused, _) = measured.confusion
    assert caught + refused == (posteriors[:, 0] > 1 / 6).sum()
    assert measured.mean_cost == pytest.approx((5 * missed + refused) / 400)
