"""What a validator checks in a credit model that was trained with no advice."""

import numpy as np
import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import wscore
from tests.model.loans import COSTS
from tests.training.scorecards import NUMBERS, applicants, rows_of, train, varied, ways, with_rows
from tests.training.support import DATA
from wscore.model.design import Design
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.rule import class_scores, distances

LOANS = applicants()
binned = pytest.mark.parametrize("encoding", ["auto", "woe"])


def design_of(model, frame):
    features, terms = model.document.features, model.document.terms
    return Design(features, terms).matrix(raw_matrix(frame, features)[0])


def ways_of(model, name):
    values = LOANS[name].unique().sort()
    points = model.score(varied(LOANS.head(12), name, values))["points"]
    return ways(points.to_numpy().reshape(12, -1))


def test_the_plain_discriminant_does_flip_signs_on_these_loans():
    assert ways_of(train(LOANS, encoding="plain"), "inquiries") == [1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "woe"},
        {"encoding": "woe", "shrinkage": "auto"},
        {"interactions": "auto"},
        {"interactions": [["debt", "inquiries"], ["age", "debt"], ["home", "accounts"]]},
        {"method": "fisher", "shrinkage": 0.3, "classes": ["good", "bad"]},
        {"stepwise": True, "interactions": "auto"},
    ],
    ids=str,
)
def test_no_field_scores_against_its_own_bad_rates(options):
    model = train(applicants(seed=len(str(options))), **options)
    found = {name: ways_of(model, name) for name in NUMBERS}
    assert (found["debt"], found["age"]) == ([-1], [1, -1])
    assert {*found["inquiries"], *found["accounts"]} <= {-1}
    homes = sorted(rows_of(model, "home").values(), key=lambda row: row.bad_rate)
    assert homes[0].points >= homes[1].points > homes[2].points


@binned
@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize(
    ("name", "cell", "row"),
    [
        ("home", None, "(missing)"),
        ("debt", None, "(missing)"),
        ("home", "castle", "castle"),
        ("age", -1, "-1 (code)"),
    ],
)
def test_what_is_too_rare_to_judge_scores_no_better_than_average(encoding, count, name, cell, row):
    model = train(with_rows(LOANS.head(600), count, "good", **{name: cell}), encoding=encoding)
    assert rows_of(model, name)[row].points < 1e-9


@binned
def test_a_rare_flag_earns_nothing_from_having_no_bad_loans(encoding):
    frame = with_rows(LOANS.with_columns(arrears=0), 18, "good", arrears=1)
    assert not rows_of(train(frame, encoding=encoding), "arrears")


def test_levels_count_where_all_of_them_are_small():
    rng = np.random.default_rng(0)
    dealer = np.repeat(np.arange(60), 15)
    bad = rng.random(900) < np.where(dealer % 2, 0.6, 0.05)
    frame = pl.DataFrame({"dealer": dealer, "y": np.where(bad, "bad", "good")})
    assert train(frame, categorical=["dealer"]).document.validation.auc > 0.75


@binned
@pytest.mark.parametrize(
    ("case", "name", "value"), [("special_code", "income", 9999999), ("rare_flag", "bankrupt", 1)]
)
def test_a_rare_code_or_flag_with_strong_evidence_counts(encoding, case, name, value):
    frame = pl.read_csv(DATA / f"{case}.csv")
    model = train(frame, encoding=encoding)
    [row] = [row for row in rows_of(model, name).values() if row.count == 15]
    assert row.low <= value
    assert row.points < -30
    declined = model.score(frame.filter(pl.col(name) == value))["outcome"] == "decline"
    assert declined.sum() >= (15 if encoding == "auto" else 13)


def test_the_tails_stay_within_what_the_rows_support_whatever_the_seed():
    frame = LOANS.head(1000).with_columns(
        y=pl.when(pl.col("debt") < 30).then(pl.lit("good")).otherwise("y")
    )
    models = [train(frame, seed=seed, folds=5) for seed in range(3)]
    chances = np.array([model.score(LOANS)["probability_of_default"] for model in models])
    assert 0.5 / 1000 < chances.min() < 2 / 1000
    assert (chances.max(axis=0) / chances.min(axis=0)).max() < 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "woe", "classes": ["good", "bad"]},
        {"encoding": "plain"},
        {"population_bad_rate": 0.05},
        {"method": "quadratic"},
        {"method": "distance"},
    ],
    ids=str,
)
def test_with_costs_the_class_is_the_outcome(options):
    model = train(LOANS, costs=COSTS, **options)
    scored = model.score(applicants(seed=1)).filter(pl.col("outcome") != "refer")
    assert 0.02 < (scored["class"] == "bad").mean() < 0.6
    assert (scored["class"] == "bad").equals(scored["outcome"] == "decline")


def test_w_is_the_discriminant_of_the_total_and_agrees_with_the_distances():
    model = train(LOANS, priors="proportional")
    design, rule = design_of(model, LOANS), model.document.rule.load()
    w = class_scores(rule, design) @ [1, -1]
    total = design.sum(axis=1, keepdims=True)
    peer = LinearDiscriminantAnalysis().fit(total, LOANS["y"] == "bad")
    assert w == pytest.approx(peer.decision_function(total), abs=0.02)
    priors = model.document.priors
    by_distance = distances(rule, design) @ [-0.5, 0.5] + np.log(priors["bad"] / priors["good"])
    assert w == pytest.approx(by_distance)


def test_a_dropped_copy_leaves_its_whole_effect_to_the_original():
    frame = LOANS.with_columns(renting=pl.col("home") == "rent").drop("home")
    once, twice = train(frame), train(frame.with_columns(copy=pl.col("renting")))
    assert not twice.document.features[-1].used
    assert twice.document.terms[-1].values == pytest.approx(
        once.document.terms[-1].values, abs=0.001
    )


@pytest.mark.parametrize("seed", range(3))
def test_with_no_signal_everyone_gets_about_the_overall_rate(seed, tmp_path):
    frame = applicants(600, seed).with_columns(y=applicants(600, seed + 10)["y"])
    train(frame, costs=COSTS, folds=5).save(tmp_path / "model.json")
    model = wscore.load(tmp_path / "model.json")
    assert model.document.validation.auc < 0.56
    chances = model.score(frame)["probability_of_default"].to_numpy()
    assert np.abs(chances - (frame["y"] == "bad").mean()).mean() < 0.03


@pytest.mark.parametrize("encoding", ["auto", "woe", "plain"])
def test_each_row_shows_its_evidence(encoding):
    frame = with_rows(LOANS, 30, "bad", debt=None).with_columns(n=pl.int_range(pl.len()) % 3 + 1)
    card = train(frame, encoding=encoding, weights="n").scorecard()
    cases = frame[np.repeat(np.arange(len(frame)), frame["n"])]
    bad, parts = (cases["y"] == "bad").to_numpy(), {}
    for row in card.rows:
        column = cases[row.feature].to_numpy()
        if row.kind == "range":
            inside = (column >= (row.low or -np.inf)) & (column < (row.high or np.inf))
        else:
            inside = column == row.bin if row.kind == "level" else np.isnan(column)
        assert (row.count, row.bad_rate) == pytest.approx((inside.sum(), bad[inside].mean()))
        good_share, bad_share = inside[~bad].mean(), inside[bad].mean()
        if good_share and bad_share:
            assert row.woe == pytest.approx(np.log(good_share / bad_share))
        parts.setdefault(row.feature, []).append((good_share - bad_share) * row.woe)
    values = {field.feature: field.information_value for field in card.fields}
    assert values["home"] == pytest.approx(sum(parts["home"]))
    assert values["debt"] > 1
