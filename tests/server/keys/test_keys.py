import re
import stat

import pytest
from sqlalchemy import select

from tests.shortcuts import ok, problem
from wscore.server.db.tables import keys
from wscore.server.keys.service import ADMIN_KEY_FILE, admin_key
from wscore.server.settings import Settings


def test_a_key_is_shown_once_stored_hashed_and_revocable(server, api):
    made = ok(api.post("/v1/keys", json={"name": "form", "scopes": ["audit", "audit"]}))
    client = server.client_with(made["key"])
    assert made["scopes"] == ["audit"] and client.get("/v1/jobs").is_success
    listed = api.get("/v1/keys").text
    assert made["id"] in listed and made["key"] not in listed
    with server.database() as db:
        assert made["key"].removeprefix("wsk_") not in str(db.all(select(keys)))

    assert api.delete(f"/v1/keys/{made['id']}").status_code == 204
    problem(client.get("/v1/jobs"), 401)
    problem(api.delete("/v1/keys/unknown"), 404)


@pytest.mark.parametrize("header", ["", "Bearer", "Basic YTpi", "Bearer wsk_0", b"Bearer \xff"])
def test_a_wrong_key_is_refused(sqlite_api, header):
    refused = sqlite_api.get("/v1/jobs", headers={"Authorization": header})
    problem(refused, 401)
    assert refused.headers["www-authenticate"] == "Bearer"


def test_a_generated_admin_key_is_private_and_lasts(tmp_path):
    settings = Settings(data_dir=tmp_path, admin_key=None)
    assert re.fullmatch("wsk_[0-9a-f]{48}", key := admin_key(settings))
    assert admin_key(settings) == key
    assert stat.S_IMODE((tmp_path / ADMIN_KEY_FILE).stat().st_mode) == 0o600
