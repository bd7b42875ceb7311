"""Bringing the database up to date, once, however many processes start together."""

import time
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import OperationalError

from wscore.errors import Conflict
from wscore.server.db.database import Database

# Known here so that a normal start need not import Alembic. A test holds it to the newest file.
REVISION = "0002"
_POSTGRES_LOCK = 0x7773636F7265  # "wscore"
_PACKAGE = Path(__file__).parents[2]
_INSTALLED = _PACKAGE / "_migrations"
MIGRATIONS = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parents[1] / "migrations"


def migrate(db: Database) -> None:
    with db.read() as connection:
        if db.is_sqlite:
            _use_write_ahead_log(connection)
        if revision(connection) == REVISION:
            return

    from alembic import command
    from alembic.config import Config

    # Both databases change tables inside a transaction, so a failure changes nothing.
    with db.write() as connection:
        if not db.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})")
        if (found := revision(connection)) > REVISION:
            raise Conflict(
                f"the database has format {found}, newer than this version's {REVISION}; "
                "upgrade wscore"
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, REVISION)


def _use_write_ahead_log(connection: Connection, tries: int = 100) -> None:
    try:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    except OperationalError as error:
        # Unlike other statements, this one does not wait for a process that does the same.
        if not tries or "locked" not in str(error.orig):
            raise
        time.sleep(0.05)
        _use_write_ahead_log(connection, tries - 1)


def revision(connection: Connection) -> str:
    """The format of the tables, or "" in a database that has none."""
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or ""
