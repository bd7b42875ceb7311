"""An alias through its changes, and its figures month by month."""

from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.model.loans import TYPICAL, applicants, train_on
from tests.reports.support import MARKUP, fetch
from tests.server.keys.test_limits import key_with
from tests.server.monitoring.support import (
    LIVE,
    POORER,
    ROWS,
    backdate,
    derive,
    get,
    id_of,
    post_outcomes,
    promote,
    score,
    score_batch,
    score_file,
)
from tests.shortcuts import ok, problem, slow_on_postgres, unique

CUTOFFS = {"approve": 0.1, "decline": 0.3}


def share(outcomes, outcome):
    return pytest.approx(np.mean(np.array(outcomes) == outcome))


@slow_on_postgres
def test_an_alias_keeps_its_history_while_the_score_is_the_same(api):
    first = train_on(api, ROWS)
    alias = promote(api, first)
    early = score_batch(api, alias, applicants(LIVE))
    post_outcomes(api, early["decision_id"], LIVE)
    pages = ["drift", "performance", f"comparison?challenger={id_of(first)}"]
    before = [ok(api.get(f"{alias}/{page}")) for page in pages]

    reworded = derive(api, first, reason_wording={"income": "Low income"})
    promote(api, reworded, alias)
    # The first model goes on serving someone else.
    score(api, first, TYPICAL)
    for page, earlier in zip(pages, before, strict=True):
        ids = {"model_id": id_of(reworded), "model_ids": [id_of(reworded), id_of(first)]}
        assert earlier["applicants"] == 1000 and ok(api.get(f"{alias}/{page}")) == earlier | ids
    assert get(api, f"{reworded}/drift")["applicants"] == 0

    promote(api, train_on(api, ROWS[:1000]), alias)
    score(api, alias, TYPICAL)
    assert get(api, f"{alias}/drift")["applicants"] == 1

    # Back to the first score, with other cut-offs: each applicant keeps the outcome given.
    promote(api, derive(api, first, cutoffs=CUTOFFS), alias)
    late = score_batch(api, alias, applicants(POORER))
    post_outcomes(api, late["decision_id"], POORER)
    outcomes = np.array(early["credit"]["outcome"] + late["credit"]["outcome"])
    is_bad = np.array([row["status"] == "bad" for row in LIVE + POORER])
    found = get(api, f"{alias}/performance")
    assert (found["applicants"], found["referral_rate"]) == (2000, share(outcomes, "refer"))
    wrong = np.where(is_bad, outcomes == "approve", outcomes == "decline")
    assert found["error_rate"] == pytest.approx(wrong.mean())
    assert found["bad_rate"] == pytest.approx(is_bad[outcomes == "approve"].mean())
    newest = get(api, f"{alias}/drift", limit=1000)
    assert (newest["complete"], newest["features"]["income"]["status"]) == (False, "major")


@slow_on_postgres
def test_an_outcome_counts_once_however_many_of_an_aliases_models_scored_the_applicant(api):
    first = train_on(api, ROWS)
    alias, loan = promote(api, first), unique("loan")
    book = [row | {"loan": f"{loan}-{n}"} for n, row in enumerate(applicants(LIVE[:30]))]

    def send(model, rows):
        ok(api.post(f"{model}/score/batch", json={"rows": rows, "reference_column": "loan"}))

    send(alias, book)
    promote(api, reworded := derive(api, first, reason_wording={"income": "Low income"}), alias)
    send(alias, book[:20])
    # A later decision that is no part of the alias takes nobody away from it.
    send(derive(api, first, cutoffs=CUTOFFS), book)
    outcomes = [{"reference": row["loan"], "class": "good"} for row in book]
    assert ok(api.post("/v1/outcomes", json={"outcomes": outcomes}))["recorded"] == 80
    counts = [get(api, f"{each}/performance")["applicants"] for each in (alias, first, reworded)]
    assert counts == [30, 30, 20]
    assert sum(month["outcomes"] for month in get(api, f"{alias}/monitoring")["months"]) == 30
    assert get(api, f"{alias}/performance", limit=25)["applicants"] == 25


def test_a_limited_key_monitors_only_what_came_through_its_alias(sqlite_server):
    api = sqlite_server.client
    model = train_on(api, ROWS)
    mine, other = promote(api, model), promote(api, model)
    for alias, count in [(mine, 3), (other, 5), (model, 7)]:
        decision = score_batch(api, alias, applicants(LIVE[:count]))["decision_id"]
        post_outcomes(api, decision, LIVE[:count])
        problem(api.post(f"{alias}/score", json={"features": []}), 422)
    auditor = key_with(sqlite_server, ["audit"], aliases=[id_of(mine)])
    for path in (mine, model):
        assert get(auditor, f"{path}/performance")["applicants"] == 3
        assert get(auditor, f"{path}/drift")["applicants"] == 3
        assert get(auditor, f"{path}/monitoring")["months"][-1]["volume"] == 4


@slow_on_postgres
def test_each_month_has_its_own_figures(server, api):
    model = derive(api, train_on(api, ROWS), cutoffs=CUTOFFS)
    assert get(api, f"{model}/monitoring")["months"] == []
    assert "No applicant" in fetch(api, f"{model}/monitoring/report").text
    calm, hard = (score_batch(api, model, applicants(rows)) for rows in (LIVE, POORER))
    december = backdate(server, calm["decision_id"], datetime(2023, 12, 31, 23, 59, tzinfo=UTC))
    backdate(server, hard["decision_id"], datetime(2024, 2, 1, tzinfo=UTC))
    post_outcomes(api, december, LIVE)
    outcomes = calm["credit"]["outcome"]
    for outcome in ("approve", "refer", "decline"):
        review = {"row": outcomes.index(outcome) + 1, "outcome": "approve", "reason": "Known to us"}
        ok(api.post(f"/v1/decisions/{december}/review", json=review))

    first, empty, last = get(api, f"{model}/monitoring")["months"]
    assert [month["month"] for month in (first, empty, last)] == ["2023-12", "2024-01", "2024-02"]
    assert [month["volume"] for month in (first, empty, last)] == [1000, 0, 1000]
    for month, answer in [(first, calm), (last, hard)]:
        assert month["approval_rate"] == share(answer["credit"]["outcome"], "approve")
        assert month["referral_rate"] == share(answer["credit"]["outcome"], "refer")
    assert (first["reviewed"], first["overrides"], first["override_rate"]) == (3, 1, 0.001)
    assert (first["status"], last["status"], last["worst_field"]) == ("stable", "major", "income")
    is_bad = [row["status"] == "bad" for row in LIVE]
    probability = calm["credit"]["probability_of_default"]
    assert first["observed_bad_rate"] == pytest.approx(np.mean(is_bad))
    assert first["predicted_bad_rate"] == pytest.approx(np.mean(probability))
    assert first["auc"] == pytest.approx(roc_auc_score(is_bad, probability))
    assert (last["outcomes"], last["observed_bad_rate"]) == (0, None)
    for group in first["protected"]["sex"]:
        own = [o for o, row in zip(outcomes, LIVE, strict=True) if row["sex"] == group["group"]]
        assert (group["applicants"], group["approval_rate"]) == (len(own), share(own, "approve"))

    sampled = get(api, f"{model}/monitoring", since="2024-01-15", limit=200)
    (month,) = sampled["months"]
    assert (month["volume"], month["applicants"], sampled["complete"]) == (1000, 200, False)

    report = fetch(api, f"{model}/monitoring/report")
    assert report.count("svg") == 6 and "Drift in 2024-02 Major" in report.text
    assert "The last stable month was 2023-12" in report.text
    assert report.tables["By month"][3][:4] == [
        "2023-12",
        "1,000",
        "0.0%",
        f"{first['approval_rate']:.1%}",
    ]


def test_groups_are_read_from_every_kind_of_request_and_stay_text(sqlite_api):
    model = train_on(sqlite_api, ROWS, protected=["sex", "age"])
    score_batch(sqlite_api, model, applicants(LIVE[:400]))
    score_file(sqlite_api, model, [row | {"sex": row["sex"].upper()} for row in LIVE[400:]])
    score_file(sqlite_api, model, [TYPICAL | {"sex": "NA"}])
    score(sqlite_api, model, TYPICAL | {"sex": "(missing)"})
    score(sqlite_api, model, TYPICAL)
    for name in MARKUP:
        score(sqlite_api, model, TYPICAL | {"sex": name})

    protected = get(sqlite_api, f"{model}/monitoring")["protected"]
    groups = {group["group"].lower(): group for group in protected["sex"]}
    women = sum(row["sex"] == "f" for row in LIVE)
    assert [groups[name]["applicants"] for name in ("f", "m", "(missing)")] == [
        women,
        1000 - women,
        3,
    ]
    ratio = groups["f"]["approval_rate"] / groups["m"]["approval_rate"]
    assert (groups["f"]["approval_ratio"], groups["m"]["approval_ratio"]) == (ratio, 1)
    assert groups[MARKUP[0]]["approval_ratio"] is None
    assert [group["group"][:5] for group in protected["age"]][::5] == ["under", "(miss"]

    report = fetch(sqlite_api, f"{model}/monitoring/report")
    assert all(name in report.text for name in MARKUP)
    assert not report.count("script") and not report.count("img")
    assert fetch(sqlite_api, f"{model}/monitoring/charts/groups.svg").count("svg") == 1
    refused = problem(sqlite_api.get(f"{model}/monitoring/charts/defaults.svg"), 409)
    assert refused["code"] == "chart_not_available"
