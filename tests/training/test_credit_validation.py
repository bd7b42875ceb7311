"""`evaluate`, `holdout`, and the findings about a credit model."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2
from sklearn.metrics import brier_score_loss, roc_auc_score

import wscore
from tests.model.loans import COSTS, loans
from wscore.errors import Invalid
from wscore.training.evaluation import evaluate

ROWS, _ = loans(2400)
DAYS = [date(2022, 1, 1) + timedelta(days=number // 3) for number in range(len(ROWS))]
DATED = [row | {"applied": str(day)} for row, day in zip(ROWS, DAYS, strict=True)]
FROM_2024 = {"column": "applied", "from": "2024-01-01"}
EARLY = DAYS.index(date(2024, 1, 1))


def train(rows, **options):
    usual = {"bad_class": "bad", "protected": ["sex"], "folds": 3}
    return wscore.train(rows, "status", **usual | options)


@cache
def held_out():
    return train(DATED, holdout=FROM_2024, costs=COSTS, cutoffs={"approve": 0.1, "decline": 0.3})


def findings(model):
    return {finding.code: finding.message for finding in model.analysis.findings}


def test_evaluate_measures_the_lending_decision_and_skips_an_unseen_level():
    model, (rows, _) = held_out(), loans(1500, seed=1)
    table = wscore.read_table([*rows, rows[0] | {"home": "boat"}])
    found, scored = evaluate(model.document, table, None, None), model.score(rows)
    is_bad, outcome = scored["status"].to_numpy() == "bad", scored["outcome"].to_numpy()
    probability = scored["probability_of_default"].to_numpy()
    approved, declined = outcome == "approve", outcome == "decline"

    assert (found.rows, found.skipped_rows, found.refused_rows) == (1500, 1, 1)
    assert [(fault.field, fault.row) for fault in found.refusals] == [("home", 1501)]
    assert found.errors == (approved & is_bad).sum() + (declined & ~is_bad).sum()
    assert found.undecided == (outcome == "refer").sum() > 100
    assert found.confusion[0] == [(declined & is_bad).sum(), (approved & is_bad).sum()]
    assert found.credit.error_rate == pytest.approx(found.error_rate)
    wrong = approved[is_bad].mean(), declined[~is_bad].mean()
    assert found.balanced_accuracy == pytest.approx(1 - np.mean(wrong))
    assert found.credit.bad_rate == pytest.approx(is_bad[approved].mean())
    assert found.mean_cost == pytest.approx(np.mean(5 * approved * is_bad + ~approved * ~is_bad))
    assert found.brier == pytest.approx(brier_score_loss(is_bad, probability))
    assert found.auc == pytest.approx(roc_auc_score(is_bad, probability))
    assert found.auc_interval[0] < found.auc < found.auc_interval[1]

    bands = np.array([(b.share, b.predicted, b.observed) for b in found.credit.calibration]).T
    expected, seen = (1500 * bands[0] * np.array([rate, 1 - rate]) for rate in bands[1:])
    statistic = ((seen - expected) ** 2 / expected).sum()
    assert found.credit.calibration_test.p_value == pytest.approx(chi2.sf(statistic, len(bands.T)))


def test_the_holdout_only_validates():
    model = held_out()
    alone = train(DATED[:EARLY], costs=COSTS, cutoffs={"approve": 0.1, "decline": 0.3})
    assert (model.document.rule, model.document.credit) == (
        alone.document.rule,
        alone.document.credit,
    )
    later = evaluate(alone.document, wscore.read_table(DATED[EARLY:]), None, None)
    assert model.analysis.validation.holdout == later
    assert model.document.validation.holdout_auc == later.auc


def test_a_sound_model_gets_no_warning_and_no_figure_that_bins_flatter():
    assert findings(held_out()) == {}
    assert held_out().analysis.validation.leave_one_out is None


def test_the_report_compares_the_groups_that_applicants_named():
    # Those who leave the column empty are made the least approved.
    rows = [row | {"sex": None} if row["late_payments"] > 1 else row for row in ROWS]
    assert "the least approved, “f”" in train(rows).report()


def test_a_holdout_by_year_leaves_the_year_out_and_finds_a_model_that_has_aged():
    random = np.random.default_rng(0)
    rows = [row | {"year": 2020 + number // 600} for number, row in enumerate(ROWS)]
    rows[1800:] = [row | {"status": str(random.choice(["bad", "good"]))} for row in rows[1800:]]
    model = train(rows, holdout={"column": "year", "from": 2023})
    assert "year" not in [feature.name for feature in model.document.features if feature.used]
    assert findings(model).keys() == {"worse_on_holdout", "poorly_calibrated"}


def test_ambiguous_dates_are_refused_until_their_order_is_given(tmp_path):
    rows = [row | {"applied": f"01/{n % 12 + 1:02}/2023"} for n, row in enumerate(ROWS[:600])]
    pl.DataFrame(rows).write_csv(file := tmp_path / "loans.csv")
    holdout = {"column": "applied", "from": "2023-10-01"}
    for data in (rows, file):
        with pytest.raises(Invalid, match="day or the month first"):
            train(data, holdout=holdout)
    model = train(file, holdout=holdout, read={"day_first": True})
    assert model.analysis.validation.holdout.rows == 150


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"from": "01/02/2024"}, "day or the month first"),
        ({"from": "soon"}, "is no date"),
        ({"from": 2024}, "must be a date"),
        ({"from": "2030-01-01"}, "0 to validate on"),
        ({"from": "2001-01-01"}, "0 labelled rows to train on"),
        ({"column": "home"}, "read as text"),
    ],
)
def test_a_holdout_that_cannot_be_is_refused(change, named):
    with pytest.raises(Invalid, match=named):
        train(DATED, holdout=FROM_2024 | change)


@pytest.mark.parametrize(("bad", "good"), [(0.97, 0.02), (0.4, 0), (0.7, 0.02), (0, 0.6)])
def test_a_leak_is_named(bad, good):
    random = np.random.default_rng(0)
    chances = {"bad": bad, "good": good}
    rows = [row | {"calls": int(random.random() < chances[row["status"]])} for row in ROWS]
    assert findings(train(rows))["possible_leak"].startswith("'calls' ")


def test_a_proxy_is_named_and_a_field_of_many_levels_is_none():
    random = np.random.default_rng(0)
    rows = []
    for row in ROWS:
        chances = [0.5, 0.3, 0.2] if row["status"] == "bad" else [0.8, 0.08, 0.12]
        race, branch = random.choice(3, p=chances), random.integers(150)
        branch = f"b{branch // 2 if row['status'] == 'bad' else branch}"
        rows.append(row | {"white": int(race == 0), "black": int(race == 1), "branch": branch})
    found = train(rows, protected=["black", "sex"]).analysis.findings
    (message,) = (finding.message for finding in found if finding.code == "possible_proxy")
    assert message.startswith("'white' ")
    assert "protected 'black': it picks out the group '1'" in message
