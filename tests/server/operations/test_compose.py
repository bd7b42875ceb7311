from contextlib import closing

import pytest
import yaml

from tests.servers import ROOT
from tests.shortcuts import bank_model, score
from wscore.server.db.database import Database
from wscore.server.db.migrate import migrate

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())


def test_every_container_is_limited_in_memory_and_logs():
    for service in COMPOSE["services"].values():
        assert service["mem_limit"] and service["logging"]["options"]["max-size"]


@pytest.mark.slow
@pytest.mark.parametrize("made_by_superuser", [False, True])
def test_the_service_works_as_the_role_that_compose_makes(
    made_by_superuser, postgres, start_server, monkeypatch
):
    url = postgres.new_database()
    if made_by_superuser:
        with closing(Database(url)) as db:
            migrate(db)
    monkeypatch.setenv("SERVICE_PASSWORD", "it's secret")
    for _ in range(2):
        postgres.run("psql", url, input=COMPOSE["configs"]["role"]["content"].encode())
    server = start_server(WSCORE_DATABASE_URL=url.replace("wscore@", "service@"))
    score(server.client, bank_model(server.client), [0, 1, 0, 5, 4])
    assert "wscore_database_bytes" in server.client.get("/metrics").text
    with server.database() as db, db.read() as connection:
        assert connection.exec_driver_sql("SHOW is_superuser").scalar() == "off"
