"""Keys that expire, and keys that are limited to aliases."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.server.keys.test_scopes import ADMITS
from tests.servers import wait_until
from tests.shortcuts import bank_model, ok, problem, score, unique

VECTOR = {"features": [0, 1, 0, 5, 4]}
SCOPES = ["score", "train", "audit", "review"]
FILE = {"file": ("rows.csv", b"x,y\n1,a\n2,a\n3,a\n7,b\n8,b\n9,b\n")}


def key_with(server, scopes, **limits):
    made = ok(server.client.post("/v1/keys", json={"name": "test", "scopes": scopes} | limits))
    return server.client_with(made["key"])


def live_alias(api):
    return ok(api.put(f"/v1/aliases/{unique('loans')}", json={"model_id": bank_model(api)}))


def test_a_key_stops_working_when_it_expires(server):
    end = datetime.now(UTC) + timedelta(seconds=1.5)
    client = key_with(server, ["score"], expires_at=end.isoformat())
    assert datetime.fromisoformat(ok(client.get("/v1/keys/me"))["expires_at"]) == end
    wait_until(lambda: datetime.now(UTC) > end)
    assert problem(client.get("/v1/keys/me"), 401)["code"] == "key_expired"
    assert problem(client.post("/v1/models/any/score", json=VECTOR), 401)["code"] == "key_expired"


@pytest.mark.parametrize(
    "wrong",
    [
        {"expires_at": "2020-01-01"},
        {"expires_at": "9999-12-31T23:59:59-12:00"},
        {"aliases": []},
        {"aliases": ["two words"]},
        {"aliases": ["0" * 32]},
        {"aliases": ["loans"], "scopes": ["admin"]},
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(sqlite_api, wrong):
    refused = sqlite_api.post("/v1/keys", json={"name": "test", "scopes": ["score"]} | wrong)
    assert next(iter(wrong)) in problem(refused, 422)["detail"]


def test_a_key_learns_its_scopes_and_the_aliases_that_it_may_use(sqlite_server):
    mine, other = (live_alias(sqlite_server.client)["name"] for _ in range(2))
    limited = ok(key_with(sqlite_server, ["score"], aliases=[mine, "later"]).get("/v1/keys/me"))
    assert (limited["scopes"], limited["usable_aliases"]) == (["score"], [mine])
    assert limited["aliases"] == ["later", mine]
    assert other in ok(sqlite_server.client_for("score").get("/v1/keys/me"))["usable_aliases"]
    assert ok(sqlite_server.client.get("/v1/keys/me"))["scopes"] == ["admin"]


def test_a_limited_key_scores_only_what_its_alias_names_now(server, api):
    mine, other = live_alias(api), live_alias(api)
    client = key_with(server, ["score"], aliases=[mine["name"]])

    def statuses(*models):
        return [client.post(f"/v1/models/{m}/score", json=VECTOR).status_code for m in models]

    assert statuses(mine["name"], mine["model_id"]) == [200, 200]
    assert statuses(other["name"], other["model_id"], "unknown") == [403, 403, 403]
    ok(api.put(f"/v1/aliases/{mine['name']}", json={"model_id": other["model_id"]}))
    assert statuses(mine["name"], mine["model_id"], other["model_id"]) == [200, 403, 200]


def test_no_route_lets_a_limited_key_reach_what_is_another_s(server, api):
    mine, other = live_alias(api), live_alias(api)
    client = key_with(server, SCOPES, aliases=[mine["name"]])
    dataset = ok(api.post("/v1/datasets", files=FILE))["id"]
    tree = {"dataset_id": dataset, "features": ["x"], "method": "hierarchical", "k": 2}
    job = ok(api.post("/v1/clusterings", json=tree))["id"]
    decision = score(api, other["name"], reference=(reference := unique("other")), **VECTOR)
    theirs = {
        "models": [other["name"], other["model_id"]],
        "aliases": [other["name"]],
        "decisions": [decision["decision_id"]],
        "datasets": [dataset],
        "clusterings": [job],
        "jobs": [job],
    }
    secrets = [reference, *(name for names in theirs.values() for name in names)]
    for (method, path), scopes in ADMITS.items():
        if scopes and (found := re.match(r"/v1/(\w+)/_", path)):
            for name in theirs[found[1]]:
                refused = client.request(method, path.replace("_", name, 1))
                assert problem(refused, 403)["code"] == "outside_aliases", path
        elif scopes and method == "GET":
            text = client.get(path).raise_for_status().text
            assert not [secret for secret in secrets if secret in text], path

    by_id = {"dataset_id": dataset, "target": "y"}
    problem(client.post("/v1/models", json=by_id), 403)
    problem(client.put(f"/v1/aliases/{mine['name']}", json={"model_id": other["model_id"]}), 403)
    challenge = {"challenger": other["model_id"]}
    problem(client.get(f"/v1/models/{mine['name']}/comparison", params=challenge), 403)
    for named in ({"reference": reference}, {"decision_id": decision["decision_id"]}):
        outcome = named | {"class": "low_risk"}
        problem(client.post("/v1/outcomes", json={"outcomes": [outcome]}), 422)
    file = {"file": ("outcomes.csv", f"reference,class\n{reference},low_risk\n")}
    assert ok(client.post("/v1/outcomes/from-file", files=file))["recorded"] == 0
    assert ok(client.get("/v1/decisions", params={"reference": reference}))["items"] == []


def test_a_limited_key_does_its_own_work(sqlite_server):
    api = sqlite_server.client
    alias = live_alias(api)
    name, client = alias["name"], key_with(sqlite_server, SCOPES, aliases=[alias["name"]])
    decision = score(api, name, **VECTOR)["decision_id"]
    assert [found["id"] for found in ok(client.get("/v1/decisions"))["items"]] == [decision]

    dataset = ok(client.post("/v1/datasets", files=FILE))["id"]
    model = ok(client.post("/v1/models", json={"dataset_id": dataset, "target": "y"}))["id"]
    listed = [found["id"] for found in ok(client.get("/v1/models"))["items"]]
    assert listed == [model, alias["model_id"]]
    ok(client.put(f"/v1/aliases/{name}", json={"model_id": model, "force": True}))
    assert ok(client.post(f"/v1/decisions/{decision}/replay"))["identical"]
    assert ok(client.post(f"/v1/aliases/{name}/rollback"))["model_id"] == alias["model_id"]
    ok(client.put(f"/v1/aliases/{name}", json={"model_id": bank_model(api)}))
