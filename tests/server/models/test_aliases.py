from tests.shortcuts import bank_model, ok, problem, score, unique

VECTOR = [0, 1, 0, 5, 4]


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
