"""Real servers on real databases. A test that takes `api` runs once on each database."""

import sys
from contextlib import closing

import pytest

from tests import servers
from wscore.server.db.database import Database
from wscore.server.db.migrate import migrate


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database_kind(request):
    return request.param


@pytest.fixture
def new_database(database_kind, request):
    """The settings for a new, empty database of each kind."""
    if database_kind == "sqlite":
        return {}
    return {"WSCORE_DATABASE_URL": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
def empty_db(new_database, tmp_path):
    url = new_database.get("WSCORE_DATABASE_URL")
    with closing(Database(url) if url else Database.at(tmp_path / "test.db")) as database:
        yield database


@pytest.fixture
def db(empty_db):
    """A private database with the tables, and no server."""
    migrate(empty_db)
    return empty_db


def _shared_server(folders, **settings):
    server = servers.Server(folders.mktemp("server") / "data", **settings).start()
    server.hold_to_its_document()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    yield from _shared_server(tmp_path_factory)


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres):
    yield from _shared_server(tmp_path_factory, WSCORE_DATABASE_URL=postgres.new_database())


@pytest.fixture
def server(database_kind, request):
    """Shared by all tests, so never assume that its lists are empty."""
    return request.getfixturevalue(f"{database_kind}_server")


@pytest.fixture
def api(server):
    """An httpx client with the admin key."""
    return server.client


@pytest.fixture(scope="session")
def sqlite_api(sqlite_server):
    """For tests in which the database plays no part."""
    return sqlite_server.client


@pytest.fixture
def start_server(tmp_path):
    """Starts private servers that share one data folder, and stops them after the test."""
    started = []

    def start(*arguments, **settings):
        started.append(servers.Server(tmp_path / "data", *arguments, **settings))
        return started[-1].start()

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def new_process(new_database, tmp_path):
    """Makes servers and workers, not yet started, on one new database of each kind.

    On Postgres each has a data folder of its own, as on separate machines.
    """
    made = []

    def make(*arguments, kind=servers.Server, **settings):
        folder = tmp_path / (f"data-{len(made)}" if new_database else "data")
        settings |= new_database | {"PYTHONPATH": str(servers.ROOT)}
        made.append(kind(folder, *arguments, **settings))
        made[-1].command[:1] = [sys.executable, "-m", "tests.server.jobs.command"]
        return made[-1]

    yield make
    for process in made:
        process.stop()
