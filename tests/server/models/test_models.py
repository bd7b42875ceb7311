import numpy as np
import pytest

from tests.shortcuts import APPLICANT, bank_model, loans_model, ok, problem, score


@pytest.mark.parametrize("method", ["linear", "fisher", "quadratic", "distance"])
def test_the_written_functions_give_the_scored_w(sqlite_api, method):
    random = np.random.default_rng(1)
    x = random.normal(size=(90, 3)) * [1, 10, 0.1] + 5 + np.arange(90)[:, None] % 3
    rows = [dict(zip("abc", row, strict=True), y=index % 3) for index, row in enumerate(x)]
    body = {"rows": rows, "target": "y", "method": method, "priors": {"0": 0.2, "1": 0.3, "2": 0.5}}
    body = {key: value for key, value in body.items() if method != "distance" or key != "priors"}
    model = ok(sqlite_api.post("/v1/models", json=body))
    probe = {"a": 6.0, "b": -3.0, "c": 5.5}
    scored = score(sqlite_api, model["id"], probe)["w"]
    for function, w in zip(model["functions"], scored, strict=True):
        squares = function["quadratic"] or {}
        by_hand = (
            function["intercept"]
            + sum(value * probe[name] for name, value in function["coefficients"].items())
            + sum(q * probe[a] * probe[b] for a, row in squares.items() for b, q in row.items())
        )
        assert (function["i"], function["j"], pytest.approx(by_hand)) == tuple(w.values())


def test_a_model_is_listed_read_and_deleted(api):
    older, model = bank_model(api), bank_model(api, name="Bank")
    newest = ok(api.get("/v1/models?limit=1"))
    assert [(item["id"], item["name"]) for item in newest["items"]] == [(model, "Bank")]
    assert ok(api.get(f"/v1/models?cursor={newest['next_cursor']}"))["items"][0]["id"] == older
    assert ok(api.get(f"/v1/models/{model}"))["functions"][0]["intercept"] == -0.98855

    assert api.delete(f"/v1/models/{model}").status_code == 204
    assert ok(api.get("/v1/models?limit=1"))["items"][0]["id"] == older
    for response in (
        api.get(f"/v1/models/{model}"),
        api.delete(f"/v1/models/{model}"),
        api.post(f"/v1/models/{model}/score", json={"features": [0] * 5}),
    ):
        assert problem(response, 404)["code"] == "model_not_found"


def test_a_score_key_reads_the_inputs_but_not_the_coefficients(sqlite_server):
    model, front_end = loans_model(sqlite_server.client), sqlite_server.client_for("score")
    features = {f["name"]: f for f in ok(front_end.get(f"/v1/models/{model}/schema"))["features"]}
    assert list(features) == list(APPLICANT)
    assert features["housing"]["levels"] == ["family", "own", "rent"]
    assert features["years_employed"]["nullable"] and not features["age"]["nullable"]
    problem(front_end.get(f"/v1/models/{model}"), 403)
