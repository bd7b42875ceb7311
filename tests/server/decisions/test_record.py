import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.shortcuts import APPLICANTS, bank_model, loans_model, ok, problem, score, unique

VECTOR = [0, 1, 0, 5, 4]


def found(api, **query):
    return [item["id"] for item in ok(api.get("/v1/decisions", params=query))["items"]]


def test_a_decision_reads_back_as_asked_and_answered(api):
    answer = score(api, bank_model(api), VECTOR, reference="wniosek 贷款 7")
    decision = ok(api.get(f"/v1/decisions/{answer['decision_id']}"))
    assert decision["request"] == {"features": VECTOR, "reference": "wniosek 贷款 7"}
    assert decision["response"] == answer


def test_a_front_end_reads_only_its_own_decisions(server):
    model = bank_model(server.client)
    mine, theirs = server.client_for("score"), server.client_for("score")
    path = f"/v1/decisions/{score(mine, model, VECTOR)['decision_id']}"
    ok(mine.get(path))
    ok(server.client_for("audit").get(path))
    problem(theirs.get(path), 404)


def test_search_and_export_by_model_reference_and_time(api):
    model, reference = bank_model(api), unique("loan")
    first = score(api, model, VECTOR, reference=reference)["decision_id"]
    between = datetime.now(UTC).isoformat()
    second = score(api, model, VECTOR)["decision_id"]
    third = ok(api.post(f"/v1/models/{model}/score/batch", json={"rows": [VECTOR]}))["decision_id"]

    assert found(api, model=model) == [third, second, first]
    assert found(api, reference=reference) == found(api, model=model, before=between) == [first]
    assert found(api, model=model, since=between) == [third, second]
    cursor = ok(api.get("/v1/decisions", params={"model": model, "limit": 2}))["next_cursor"]
    assert found(api, model=model, cursor=cursor) == [first]

    lines = api.get("/v1/decisions/export", params={"model": model}).text.splitlines()
    expected = [ok(api.get(f"/v1/decisions/{id_}")) for id_ in (first, second, third)]
    assert list(map(json.loads, lines)) == expected


def test_a_misspelt_filter_is_refused_rather_than_ignored(sqlite_api):
    assert "'reference'" in problem(sqlite_api.get("/v1/decisions?refrence=7"), 422)["detail"]
    problem(sqlite_api.post("/v1/decisions/erase", json={}), 422)


def test_erasure_by_reference_and_by_age(api):
    model, reference = bank_model(api), unique("loan")
    old = score(api, model, VECTOR)["decision_id"]
    score(api, model, VECTOR, reference=reference)
    between = datetime.now(UTC).isoformat()
    new = score(api, model, VECTOR)["decision_id"]
    assert ok(api.post("/v1/decisions/erase", json={"reference": reference})) == {"erased": 1}
    assert found(api, model=model) == [new, old]
    ok(api.post("/v1/decisions/erase", json={"before": between}))
    assert found(api, model=model) == [new]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("score", '{"features": [100000000000000000000, 1]}'),
        ("score", '\ufeff{"features":\r\n [-18446744073709551617, 1e-400]}'),
        ("score/batch", '{"columns": {"a": [100000000000000000000, NaN], "b": [1, 1e999]}}'),
        ("score/batch", f'{{"rows": [[{10**400}, 1], [{"[" * 190}{"]" * 190}, 1]]}}'),
    ],
    ids=["beyond 64 bits", "oddly spelled", "not finite", "huge and deep"],
)
def test_whatever_is_scored_can_be_read_listed_exported_and_replayed(api, route, body):
    model = bank_model(api, coefficients={"a": 1, "b": 1})
    answer = ok(api.post(f"/v1/models/{model}/{route}", content=body.encode()))
    read = ok(api.get(path := f"/v1/decisions/{answer['decision_id']}"))
    # JSON has no NaN or infinity, so those read back as null.
    strict = body.lstrip("\ufeff").replace("NaN", "null").replace("1e999", "null")
    assert (read["request"], read["response"]) == (json.loads(strict), answer)
    assert ok(api.get(path, params={"row": 1}))["id"] == read["id"]
    assert found(api, model=model) == [read["id"]]
    (line,) = api.get("/v1/decisions/export", params={"model": model}).text.splitlines()
    assert json.loads(line) == read
    assert ok(api.post(f"{path}/replay"))["identical"]


@pytest.mark.slow
def test_large_decisions_come_in_short_pages_and_the_export_in_steps(api):
    # A constant column is dropped, and may then be sent with any text.
    rows = [{"age": n, "padding": "x", "y": n % 2} for n in range(20)]
    model = ok(api.post("/v1/models", json={"rows": rows, "target": "y"}))["id"]
    made = []
    for _ in range(12):
        body = {"features": {"age": 30, "padding": "x" * 1_000_000}}
        made.append(ok(api.post(f"/v1/models/{model}/score", json=body))["decision_id"])
    page = ok(api.get("/v1/decisions", params={"model": model}))
    assert 1 < len(page["items"]) < 12 and page["items"][0]["request"] == body
    rest = found(api, model=model, cursor=page["next_cursor"])
    assert [item["id"] for item in page["items"]] + rest == made[::-1]

    export = api.get("/v1/decisions/export", params={"model": model})
    assert export.headers["transfer-encoding"] == "chunked"
    assert [json.loads(line)["id"] for line in export.text.splitlines()] == made
    (event,) = ok(api.get("/v1/events", params={"subject": model, "action": "decisions.export"}))[
        "items"
    ]
    assert event["details"]["exported"] == 12


def test_decisions_replay_exactly_after_their_model_is_retired(api):
    model = loans_model(api, bad_class="bad", method="quadratic", encoding="plain")
    single = score(api, model, APPLICANTS[0], canonical=True)
    many = ok(api.post(f"/v1/models/{model}/score/batch", json={"rows": [*APPLICANTS, {}]}))
    assert api.delete(f"/v1/models/{model}").status_code == 204

    assert ok(api.get(f"/v1/models/{model}"))["status"] == "retired"
    refused = api.post(f"/v1/models/{model}/score", json={"features": APPLICANTS[0]})
    assert problem(refused, 409)["code"] == "model_retired"
    for answer in (single, many):
        replay = ok(api.post(f"/v1/decisions/{answer['decision_id']}/replay"))
        assert (replay["identical"], replay["response"]) == (True, answer)


def test_a_replay_notices_a_changed_record(sqlite_server):
    answer = score(sqlite_server.client, bank_model(sqlite_server.client), VECTOR)
    forged = json.dumps(answer | {"class": "high_risk"}).encode()
    with sqlite3.connect(sqlite_server.data_dir / "wscore.db") as db:
        db.execute(
            "UPDATE decisions SET response = ? WHERE id = ?", (forged, answer["decision_id"])
        )
    replay = ok(sqlite_server.client.post(f"/v1/decisions/{answer['decision_id']}/replay"))
    assert (replay["identical"], replay["response"]) == (False, answer)


def test_retries_under_one_idempotency_key_make_one_decision(api):
    model, headers = bank_model(api), {"Idempotency-Key": unique("try")}

    def ask(spaces):
        body = json.dumps({"features": VECTOR}, indent=spaces)
        return api.post(f"/v1/models/{model}/score", content=body, headers=headers)

    with ThreadPoolExecutor(8) as pool:
        ids = {ok(response)["decision_id"] for response in pool.map(ask, range(16))}
    assert list(ids) == found(api, model=model)

    other = api.post(f"/v1/models/{model}/score", json={"features": [1] * 5}, headers=headers)
    assert problem(other, 422)["code"] == "idempotency_key_reused"
    api.delete(f"/v1/models/{model}")
    assert {ok(ask(0))["decision_id"]} == ids


def test_idempotency_covers_batches_and_is_private_to_a_key(server):
    model, headers = bank_model(server.client), {"Idempotency-Key": unique("try")}

    def ask(client):
        path = f"/v1/models/{model}/score/batch"
        return ok(client.post(path, json={"rows": [VECTOR]}, headers=headers))["decision_id"]

    assert ask(server.client) == ask(server.client) != ask(server.client_for("score"))
