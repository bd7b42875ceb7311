from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tests.model.loans import TYPICAL, loans, train_on
from tests.shortcuts import bank_model, ok, problem, score, unique
from wscore.server.ids import id_after, new_id

VECTOR = [0, 1, 0, 5, 4]
ROWS, _ = loans(300)
FIELDS = list(TYPICAL)


def trained(api, rows=ROWS, **options):
    usual = {"encoding": "plain", "folds": 2, "features": FIELDS, "protected": []}
    return train_on(api, rows, **usual | options).rpartition("/")[2]


def new_alias(api, model):
    return ok(api.put(f"/v1/aliases/{unique('retail')}", json={"model_id": model}))["name"]


@pytest.fixture(scope="module")
def live(sqlite_api):
    return trained(sqlite_api)


def test_promotion_and_rollback_move_traffic_and_are_recorded(server):
    api, analyst, name = server.client, server.client_for("train"), unique("retail")
    first, second, third = (bank_model(api) for _ in range(3))
    for model in (first, second, third, third):
        ok(analyst.put(f"/v1/aliases/{name}", json={"model_id": model}))
        assert score(api, name, VECTOR)["model_id"] == model
    for model in (second, first):
        assert ok(api.post(f"/v1/aliases/{name}/rollback"))["model_id"] == model
        assert score(api, name, VECTOR)["model_id"] == model
    problem(api.post(f"/v1/aliases/{name}/rollback"), 409)

    history = ok(api.get(f"/v1/aliases/{name}/history"))["items"]
    assert [
        (c["action"], c["previous_model_id"], c["model_id"], c["key_name"]) for c in history
    ] == [
        ("rollback", second, first, "admin"),
        ("rollback", third, second, "admin"),
        ("promote", second, third, "test"),
        ("promote", first, second, "test"),
        ("promote", None, first, "test"),
    ]


def test_a_live_model_cannot_be_deleted_nor_a_deleted_one_promoted(api):
    model, path = bank_model(api), f"/v1/aliases/{unique('retail')}"
    ok(api.put(path, json={"model_id": model}))
    assert problem(api.delete(f"/v1/models/{model}"), 409)["code"] == "model_in_use"
    score(api, model, VECTOR)

    assert api.delete(path).status_code == 204
    problem(api.get(path), 404)
    assert api.delete(f"/v1/models/{model}").status_code == 204
    assert problem(api.put(path, json={"model_id": model}), 409)["code"] == "model_retired"
    assert ok(api.get(f"{path}/history"))["items"][0]["action"] == "delete"


def test_an_alias_cannot_pass_for_an_id(sqlite_api):
    model = bank_model(sqlite_api)
    for name in (model, "two words"):
        problem(sqlite_api.put(f"/v1/aliases/{name}", json={"model_id": model}), 422)


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"bad_class": "good"}, "bad_class", "would be 'good', not 'bad'"),
        ({"bad_class": None}, "bad_class", "would be unset"),
        ({"classes": ["good", "bad"]}, "classes", "would be 'good', 'bad'"),
        ({"features": [*FIELDS, "sex"]}, "sex", "would be required"),
        ({"features": FIELDS[1:]}, "income", "unknown field"),
        ({"features": FIELDS[::-1]}, "features", "another order"),
        ({"categorical": ["late_payments"]}, "late_payments", "would be a category"),
        ({"rows": [row for row in ROWS if row["home"] != "own"]}, "home", "refuse 'own'"),
        ({"rows": [row for row in ROWS if row["age"]]}, "age", "refuse a gap"),
    ],
)
def test_a_model_that_would_break_callers_is_refused(sqlite_api, live, change, field, words):
    path = f"/v1/aliases/{new_alias(sqlite_api, live)}"
    refused = problem(sqlite_api.put(path, json={"model_id": trained(sqlite_api, **change)}), 409)
    assert refused["code"] == "incompatible_model" and words in refused["detail"]
    assert [fault["field"] for fault in refused["errors"]] == [field]
    assert ok(sqlite_api.get(path))["model_id"] == live


def test_a_policy_may_take_more_but_not_less(sqlite_api, live):
    rule = {"feature": "home", "in": ["boat"], "outcome": "decline", "text": "No fixed address"}
    wider = {"unseen": "refer", "rules": [rule]}
    lenient = ok(sqlite_api.post(f"/v1/models/{live}/derive", json=wider))["id"]
    path = f"/v1/aliases/{new_alias(sqlite_api, live)}"
    ok(sqlite_api.put(path, json={"model_id": lenient}))
    refused = problem(sqlite_api.put(path, json={"model_id": live}), 409)
    assert {fault["message"] for fault in refused["errors"]} == {
        "'late_payments' would refuse a gap.",
        "'home' would refuse 'boat'.",
        "'home' would refuse a level that training never saw.",
        "'home' would refuse a gap.",
    }


def test_force_promotes_it_and_a_rollback_needs_none(sqlite_api, live):
    path, other = f"/v1/aliases/{new_alias(sqlite_api, live)}", bank_model(sqlite_api)
    for body, query in [({"force": True}, {}), ({}, {"force": True})]:
        forced = sqlite_api.put(path, json={"model_id": other} | body, params=query)
        assert ok(forced)["model_id"] == other
        assert ok(sqlite_api.post(f"{path}/rollback"))["model_id"] == live


def test_a_dropped_field_breaks_only_callers_who_send_vectors_of_used_fields(sqlite_api):
    old = trained(sqlite_api, protected=["sex"], features=None)
    new = trained(sqlite_api, protected=["sex", "income"], features=None)
    by_name, by_vector = new_alias(sqlite_api, old), new_alias(sqlite_api, old)
    score(sqlite_api, old, TYPICAL)
    ok(sqlite_api.put(f"/v1/aliases/{by_name}", json={"model_id": new}))
    score(sqlite_api, by_name, TYPICAL)
    score(sqlite_api, old, list(TYPICAL.values()))
    refused = problem(sqlite_api.put(f"/v1/aliases/{by_vector}", json={"model_id": new}), 409)
    assert "vectors" in refused["detail"]


def test_racing_promotions_leave_one_unbroken_history(api):
    models = [bank_model(api) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        for path in (f"/v1/aliases/{unique('race')}" for _ in range(8)):
            list(pool.map(lambda id_, path=path: ok(api.put(path, json={"model_id": id_})), models))
            history = ok(api.get(f"{path}/history"))["items"]
            assert sorted(change["model_id"] for change in history) == models
            assert history[0]["model_id"] == ok(api.get(path))["model_id"]
            assert all(a["previous_model_id"] == b["model_id"] for a, b in pairwise(history))


def test_a_change_sorts_after_one_from_a_replica_whose_clock_is_ahead():
    ahead = "1" + new_id()[1:]
    assert ahead < id_after(ahead) and len(id_after(ahead)) == 32
