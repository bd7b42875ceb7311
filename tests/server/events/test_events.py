import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import DBAPIError

from tests.shortcuts import bank_model, loans_model, ok, problem, unique
from wscore.server.db.tables import keys
from wscore.server.keys import service
from wscore.server.keys.schemas import KeyCreate

FILE = {"file": ("rows.csv", b"x\n1\n2\n3\n7\n8\n9\n")}


def events(api, **query):
    return ok(api.get("/v1/events", params=query))["items"][::-1]


def test_each_act_is_kept_with_its_key(server, api):
    key = ok(api.post("/v1/keys", json={"name": "analyst", "scopes": ["train"]}))
    analyst, name = server.client_with(key["key"]), unique("retail")
    model = loans_model(analyst, bad_class="bad", encoding="plain")
    derived = ok(analyst.post(f"/v1/models/{model}/derive", json={}))["id"]
    exported = analyst.get(f"/v1/models/{model}/export").content
    imported = ok(analyst.post("/v1/models/import", content=exported))["id"]
    for promoted in (model, derived):
        ok(analyst.put(f"/v1/aliases/{name}", json={"model_id": promoted}))
    ok(analyst.post(f"/v1/aliases/{name}/rollback"))
    dataset = ok(analyst.post("/v1/datasets", files=FILE))["id"]
    analyst.get(f"/v1/datasets/{dataset}/rows").raise_for_status()
    for path in (f"aliases/{name}", f"models/{model}", f"datasets/{dataset}"):
        analyst.delete(f"/v1/{path}").raise_for_status()
    for _ in range(2):
        api.delete(f"/v1/keys/{key['id']}").raise_for_status()

    acts = events(api, key_id=key["id"])
    assert [(act["action"], act["subject"]) for act in acts] == [
        ("model.train", model),
        ("model.derive", derived),
        ("model.export", model),
        ("model.import", imported),
        ("alias.promote", name),
        ("alias.promote", name),
        ("alias.rollback", name),
        ("dataset.create", dataset),
        ("dataset.export", dataset),
        ("alias.delete", name),
        ("model.delete", model),
        ("dataset.delete", dataset),
    ]
    assert {act["key_name"] for act in acts} == {"analyst"}
    assert acts[5]["details"] == {"model_id": derived, "previous_model_id": model, "force": False}
    assert events(api, key_id=key["id"], since=acts[-2]["created_at"]) == acts[-2:]
    assert events(api, key_id=key["id"], action="model.export") == [acts[2]]

    made, revoked = events(api, subject=key["id"])
    assert (made["action"], made["details"]["scopes"]) == ("key.create", ["train"])
    assert (revoked["action"], revoked["key_name"]) == ("key.revoke", "admin")
    assert key["key"] not in str(made)


def test_a_refused_act_leaves_no_event(api):
    model = bank_model(api)
    ok(api.put(f"/v1/aliases/{unique('retail')}", json={"model_id": model}))
    problem(api.delete(f"/v1/models/{model}"), 409)
    assert [event["action"] for event in events(api, subject=model)] == ["model.train"]


def test_an_act_whose_event_cannot_be_written_does_not_happen(db):
    db.execute(text("DROP TABLE events"))
    with pytest.raises(DBAPIError):
        service.create(db, KeyCreate(name="unseen", scopes=["admin"]))
    assert db.all(select(keys)) == []
