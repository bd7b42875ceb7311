"""Postgres as a bank runs it: behind a pooler, on several hosts, in any encoding."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from tests import proxies, servers
from tests.server.jobs.support import job, small_clustering
from tests.servers import free_port, wscore
from tests.shortcuts import bank_model, ok, score
from wscore.errors import Conflict, Invalid
from wscore.server.db.database import Database
from wscore.server.db.migrate import migrate


def ask(address, question):
    with closing(Database(address)) as db:
        return db.first(text(question))[0]


@pytest.mark.parametrize(
    "address",
    [
        "postgres://wscore@127.0.0.1:{port}/postgres",
        "postgresql+psycopg://wscore:p%40ss%2F@127.0.0.1:{port}/postgres",
        "postgresql://wscore@127.0.0.1:{closed},127.0.0.1:{port}/postgres",
        "postgresql:///postgres?host=127.0.0.1,127.0.0.1&port={closed},{port}&user=wscore",
        "host=127.0.0.1 port={port} user=wscore dbname=postgres",
    ],
)
def test_the_connection_strings_of_libpq_are_taken(postgres, address):
    assert ask(address.format(port=postgres.port, closed=free_port()), "SELECT user") == "wscore"


@pytest.mark.parametrize("password", ["hun/ter2", "hun@ter2", "hun%ter2", "hun ter2"])
def test_a_password_that_breaks_the_url_is_not_repeated(password):
    with pytest.raises(Invalid, match="percent-encode") as refusal:
        Database(f"postgresql://wscore:{password}@127.0.0.1/postgres")
    assert "hun" not in refusal.value.detail and "ter2" not in refusal.value.detail


@pytest.mark.slow
def test_of_several_hosts_the_one_that_takes_writes_is_used(postgres):
    with servers.postgres() as standby:
        standby.execute("ALTER DATABASE postgres SET default_transaction_read_only = on")
        hosts = f"127.0.0.1:{standby.port},127.0.0.1:{postgres.port}"
        assert ask(f"postgresql://wscore@{hosts}/postgres", "SHOW port") == str(postgres.port)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused(postgres, encoding):
    url = postgres.new_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with closing(Database(url)) as db, pytest.raises(Conflict, match=encoding):
        migrate(db)


@pytest.mark.slow
def test_behind_pgbouncer_in_transaction_mode(postgres, start_server, tmp_path):
    with proxies.pgbouncer(postgres) as port:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        server = start_server(WSCORE_DATABASE_URL=url)
        api = server.client
        model = bank_model(api)

        def score_and_read(_):
            decision = score(api, model, [0, 1, 0, 5, 4])["decision_id"]
            assert ok(api.get(f"/v1/decisions/{decision}"))["model_id"] == model
            assert [each["id"] for each in ok(api.get("/v1/models"))["items"]] == [model]

        with ThreadPoolExecutor(6) as clients:
            list(clients.map(score_and_read, range(120)))
        assert job(server, small_clustering(api))["status"] == "succeeded"
        assert len(api.get("/v1/decisions/export").text.splitlines()) == 120
        backup = wscore(server.data_dir, "backup", tmp_path / "backup", WSCORE_DATABASE_URL=url)
        assert backup.returncode == 0, backup.stderr
        server.stop()
    assert '"level":"error"' not in server.log.read_text()
