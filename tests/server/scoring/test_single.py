import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis
from sklearn.datasets import load_iris

from tests.shortcuts import (
    APPLICANT,
    APPLICANTS,
    LOANS,
    bank_model,
    loans_model,
    ok,
    problem,
    score,
)
from wscore.server.scoring.schemas import ScoreAnswer


@pytest.fixture(scope="module")
def loans(sqlite_api):
    return loans_model(sqlite_api)


def test_the_bank_applicant_is_low_risk(api):
    model = bank_model(api)
    answer = score(api, model, [0, 1, 0, 5, 4])
    assert answer["class"] == "low_risk"
    assert answer["w"] == [{"i": "high_risk", "j": "low_risk", "value": pytest.approx(-2.47743)}]
    assert answer["posteriors"]["high_risk"] == pytest.approx(1 / (1 + np.exp(2.47743)))
    assert (answer["model_id"], answer["distances"], answer["warnings"]) == (model, None, [])
    assert "credit" not in answer


def test_iris_row_71_has_the_posterior_of_r_and_the_distances_of_scipy(sqlite_api):
    x, y = load_iris(return_X_y=True)
    rows = [
        dict(zip("abcd", row, strict=True), y=int(label)) for row, label in zip(x, y, strict=True)
    ]
    model = ok(sqlite_api.post("/v1/models", json={"rows": rows, "target": "y"}))["id"]
    answer = score(sqlite_api, model, x[70].tolist(), canonical=True)
    ScoreAnswer.model_validate(answer)
    assert answer["posteriors"]["2"] == pytest.approx(0.7467717753, abs=1e-9)
    precision = np.linalg.inv(sum(np.cov(x[y == k].T) for k in range(3)) / 3)
    expected = [mahalanobis(x[70], x[y == k].mean(axis=0), precision) ** 2 for k in range(3)]
    assert list(answer["distances"].values()) == pytest.approx(expected, rel=1e-10)
    first = (x[70] - x.mean(axis=0)) @ [0.8293776, 1.5344731, -2.2012117, -2.8104603]
    assert answer["canonical"][0] == pytest.approx(first, abs=1e-6)


def test_names_vectors_and_letter_case_give_one_answer(sqlite_api, loans):
    shouted = dict(reversed(APPLICANT.items())) | {"housing": " OWN "}
    answers = [score(sqlite_api, loans, f) for f in (APPLICANT, list(APPLICANT.values()), shouted)]
    assert answers[0]["w"] == answers[1]["w"] == answers[2]["w"]


def test_a_dropped_feature_may_be_sent_or_left_out(sqlite_api):
    rows = [{"fee": 0.1, "x": x, "y": "ab"[x > 3]} for x in range(8)]
    model = ok(sqlite_api.post("/v1/models", json={"rows": rows, "target": "y"}))["id"]
    forms = ({"x": 2}, {"x": 2, "fee": 9}, {"x": 2, "fee": None}, [2], [0.1, 2])
    assert len({score(sqlite_api, model, form)["w"][0]["value"] for form in forms}) == 1


@pytest.mark.parametrize(
    "text",
    ["NaN", "Infinity", "-Infinity", "1e999", "1e200", "9" * 400, "true", '"41"', "null", "[1]"],
)
def test_what_is_no_number_is_refused_by_name(sqlite_api, loans, text):
    body = json.dumps({"features": APPLICANT | {"age": "@"}}).replace('"@"', text)
    refusal = problem(sqlite_api.post(f"/v1/models/{loans}/score", content=body), 422)
    assert [fault["field"] for fault in refusal["errors"]] == ["age"]


@pytest.mark.parametrize(
    ("body", "fields", "remedy"),
    [
        ({"features": APPLICANT | {"housing": "tent"}}, ["housing"], "'family', 'own', 'rent'"),
        ({"features": APPLICANT | {"agee": 1}}, ["agee"], "'age'"),
        ({"features": {k: v for k, v in APPLICANT.items() if k != "age"}}, ["age"], "absent"),
        ({"features": APPLICANT | {"age": None, "purpose": 3}}, ["age", "purpose"], "gaps"),
        ({"features": [1, 2]}, ["features"], "8 values"),
        ({"features": APPLICANT, "refrence": "a"}, ["refrence"], "refrence"),
        ({"features": APPLICANT, "reference": "a\0"}, ["reference"], "reference"),
        (APPLICANT, ["features"], "`features`"),
    ],
)
def test_bad_requests_name_the_field_and_the_remedy(sqlite_api, loans, body, fields, remedy):
    refusal = problem(sqlite_api.post(f"/v1/models/{loans}/score", json=body), 422)
    assert [fault["field"] for fault in refusal["errors"]] == fields
    assert remedy in refusal["detail"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b"[" * 100_000])
def test_what_is_not_json_is_refused(sqlite_api, loans, body):
    refusal = problem(sqlite_api.post(f"/v1/models/{loans}/score", content=body), 422)
    assert refusal["code"] == "invalid_json"


def test_a_gap_is_accepted_where_training_saw_one(sqlite_api, loans):
    given = score(sqlite_api, loans, APPLICANT)
    withheld = score(sqlite_api, loans, APPLICANT | {"years_employed": None})
    assert withheld["posteriors"]["bad"] > given["posteriors"]["bad"]


def test_a_value_outside_the_training_range_is_pointed_out(sqlite_api, loans):
    assert score(sqlite_api, loans, APPLICANT | {"age": 999})["warnings"] == [
        "'age' is outside the range seen in training."
    ]


def test_a_distance_that_overflows_is_refused(sqlite_api):
    rows = [{"x": x * 1e-70, "y": "ab"[x > 3]} for x in range(8)]
    model = ok(sqlite_api.post("/v1/models", json={"rows": rows, "target": "y"}))["id"]
    response = sqlite_api.post(f"/v1/models/{model}/score", json={"features": [1e99]})
    assert problem(response, 422)["errors"][0]["field"] == "x"
    rows = {"columns": {"x": [1e-70, 1e99, 6e-70]}}
    answer = ok(sqlite_api.post(f"/v1/models/{model}/score/batch", json=rows))
    assert (answer["class"], answer["errors"][0]["row"]) == (["a", None, "b"], 2)


def test_requests_that_arrive_together_each_get_their_own_answer(api):
    models = [loans_model(api), loans_model(api, bad_class="bad", encoding="woe")]
    work = [(model, applicant) for applicant in APPLICANTS for model in models]

    def ask(item):
        return score(api, *item) | {"decision_id": None}

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, work)) == list(map(ask, work))


def test_an_absurd_age_is_never_approved_even_if_age_adds_nothing(sqlite_api):
    rows = [row | {"age": 30 + index % 2} for index, row in enumerate(LOANS + LOANS[::-1])]
    model = loans_model(sqlite_api, rows=rows, bad_class="bad", encoding="woe")
    assert not ok(sqlite_api.get(f"/v1/models/{model}/schema"))["features"][0]["used"]
    answers = [score(sqlite_api, model, APPLICANT | {"age": age}) for age in (31, 999)]
    assert [answer["credit"]["outcome"] for answer in answers] == ["approve", "refer"]
