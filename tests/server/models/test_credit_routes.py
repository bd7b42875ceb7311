import polars as pl
import pytest

from tests.model.loans import COSTS, RISKY, TYPICAL, applicants, loans, train_on
from wscore.model.credit.schemas import CreditColumns

ROWS, _ = loans(2000)
CUTOFFS = {"approve": 0.08, "decline": 0.3}


@pytest.fixture(scope="module")
def model(sqlite_api):
    return train_on(sqlite_api, ROWS, reason_wording={"debt_ratio": "Debt is high"})


def derive(api, model, **changes):
    made = api.post(f"{model}/derive", json=changes)
    assert made.status_code == 201, made.text
    return f"/v1/models/{made.json()['id']}"


def score(api, model, applicant):
    return api.post(f"{model}/score", json={"features": applicant}).raise_for_status().json()


def test_a_batch_has_each_single_answer_in_columns_and_null_for_a_bad_row(sqlite_api, model):
    rows = [RISKY, TYPICAL | {"home": "boat"}, TYPICAL | {"income": 1e9}]
    columns = sqlite_api.post(f"{model}/score/batch", json={"rows": rows}).json()["credit"]
    CreditColumns.model_validate(columns)
    parts = columns.pop("contributions")
    assert {values[1] for values in [*columns.values(), *parts.values()]} == {None}
    for row in (0, 2):
        block = {name: values[row] for name, values in columns.items()}
        block["contributions"] = {name: values[row] for name, values in parts.items()}
        assert block == score(sqlite_api, model, rows[row])["credit"]


def test_a_protected_age_of_999_is_referred_with_its_points_unchanged(sqlite_api):
    rows = [row | {"sex": int(row["sex"] == "f")} for row in loans(600)[0]]
    model = train_on(sqlite_api, rows, protected=["age", "sex"])
    usual, new_code, absurd = (
        score(sqlite_api, model, TYPICAL | more)["credit"]
        for more in ({}, {"sex": 9}, {"age": 999})
    )
    assert usual == new_code
    assert (usual["outcome"], absurd["outcome"]) == ("approve", "refer")
    assert absurd["points"] == usual["points"]


def test_a_protected_column_never_changes_the_answer(sqlite_api, model):
    blocks = [score(sqlite_api, model, RISKY | more)["credit"] for more in ({}, {"sex": "f"})]
    assert blocks[0] == blocks[1]


@pytest.mark.parametrize(
    "changes",
    [
        {"cutoffs": CUTOFFS, "points": {"base": 200, "to_double": 40}},
        {"costs": COSTS, "population_bad_rate": 0.05},
    ],
)
def test_a_derived_model_decides_as_if_trained_that_way(sqlite_api, model, changes):
    derived, retrained = derive(sqlite_api, model, **changes), train_on(sqlite_api, ROWS, **changes)
    assert model.endswith(sqlite_api.get(derived).json()["derived_from"])
    batch = {"rows": applicants(ROWS[:200])}
    parent, ours, theirs = (
        sqlite_api.post(f"{path}/score/batch", json=batch).json()
        for path in (model, derived, retrained)
    )
    assert (ours["w"], ours["class"]) == (parent["w"], parent["class"])
    assert ours["credit"]["outcome"] == theirs["credit"]["outcome"] != parent["credit"]["outcome"]
    assert ours["credit"]["points"] == pytest.approx(theirs["credit"]["points"])
    assert "Debt is high" in str(score(sqlite_api, derived, RISKY)["credit"]["reasons"])
    ours, theirs = (
        sqlite_api.get(f"{path}/analysis").json()["credit"]["at_cutoffs"]
        for path in (derived, retrained)
    )
    assert ours == pytest.approx(theirs, abs=0.015)


def test_null_takes_an_option_back_to_its_default(sqlite_api, model):
    changed = derive(sqlite_api, model, population_bad_rate=0.01, cutoffs=CUTOFFS)
    restored = derive(sqlite_api, changed, population_bad_rate=None, cutoffs=None)
    before, after = (sqlite_api.get(path).json()["credit"] for path in (model, restored))
    assert after["approve_below"] == pytest.approx(before["approve_below"])
    assert after["calibration"]["log_odds"] == pytest.approx(before["calibration"]["log_odds"])


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"cutoffs": {"approve": 0.4, "decline": 0.2}}, "approve"),
        ({"cutoffs": {"approve": 600, "decline": 560}}, "points"),
        ({"costs": COSTS}, "cutoffs"),
        ({"points": {"base": 700}}, "new scale"),
        ({"costs": {"bad": {"good": 0}}, "cutoffs": None}, "each mistake"),
        ({"costs": {"poor": {"good": 5}}, "cutoffs": None}, "poor"),
        ({"reason_wording": {"salary": "Low"}}, "salary"),
        ({"population_bad_rate": 5}, "population_bad_rate"),
    ],
)
def test_a_wrong_or_unclear_change_is_refused(sqlite_api, model, changes, named):
    parent = derive(sqlite_api, model, cutoffs={"unit": "points", "approve": 560, "decline": 520})
    refused = sqlite_api.post(f"{parent}/derive", json=changes)
    assert refused.status_code == 422
    assert named in refused.json()["detail"]


def test_the_scorecard_needs_a_credit_model(sqlite_api, model):
    rows = sqlite_api.get(f"{model}/scorecard").json()["rows"]
    homes = {row["bin"]: row["points"] for row in rows if row["feature"] == "home"}
    assert homes["rent"] < 0 < homes["own"]
    plain = train_on(sqlite_api, ROWS, bad_class=None)
    assert "credit" not in score(sqlite_api, plain, TYPICAL)
    for refused in (
        sqlite_api.get(f"{plain}/scorecard"),
        sqlite_api.post(f"{plain}/derive", json={}),
    ):
        assert (refused.status_code, refused.json()["code"]) == (409, "not_a_credit_model")


def test_features_that_binning_flattens_are_not_called_constant(sqlite_api):
    rows = [{"x": x, "y": "ab"[x % 2]} for x in range(6)]
    request = {"rows": rows, "target": "y", "encoding": "woe"}
    refusal = sqlite_api.post("/v1/models", json=request).json()
    assert refusal["code"] == "no_features" and "'x' fell into one bin" in refusal["detail"]
    assert sqlite_api.post("/v1/models", json=request | {"encoding": "plain"}).is_success


def test_a_scorecard_with_rules_is_entered_scored_and_replayed(sqlite_api):
    api, young = sqlite_api, {"feature": "age", "below": 25, "outcome": "decline", "text": "Young"}
    trained = train_on(api, loans(600)[0], folds=2, protected=["age", "sex"])
    derived = api.post(f"{trained}/derive", json={"rules": [young], "unseen": "refer"}).json()
    card = api.get(f"/v1/models/{derived['id']}/scorecard").json()
    entered = api.post("/v1/models/from-scorecard", json=card).json()
    rows = [TYPICAL, TYPICAL | {"age": 20}, TYPICAL | {"late_payments": None}]
    for model in (f"/v1/models/{each['id']}" for each in (derived, entered)):
        singles = [api.post(f"{model}/score", json={"features": row}).json() for row in rows]
        batch = api.post(f"{model}/score/batch", json={"rows": rows}).json()
        assert batch["credit"]["outcome"] == ["approve", "decline", "refer"]
        for name in ("outcome", "reasons", "note"):
            assert [answer["credit"][name] for answer in singles] == batch["credit"][name]
        file = {"file": ("loans.csv", pl.DataFrame(rows).write_csv())}
        scored = api.post(f"{model}/score/file", files=file)
        assert pl.read_csv(scored.content)["outcome"].to_list() == batch["credit"]["outcome"]
        ids = [answer["decision_id"] for answer in (*singles, batch)]
        for decision_id in (*ids, scored.headers["x-decision-id"]):
            assert api.post(f"/v1/decisions/{decision_id}/replay").json()["identical"]
