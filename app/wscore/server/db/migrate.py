"""Bringing the database up to date, once, however many processes start together."""

import re
import time
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import OperationalError

from wscore.errors import Conflict
from wscore.server.db.database import Database

# Known here so that a normal start need not import Alembic. A test holds it to the newest file.
REVISION = "0002"
_POSTGRES_LOCK = 0x7773636F7265  # "wscore"
# Every version has these, and another program that uses Alembic does not.
_TELLTALE_TABLES = {"decisions", "blob_pieces"}
_PACKAGE = Path(__file__).parents[2]
_INSTALLED = _PACKAGE / "_migrations"
MIGRATIONS = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parents[1] / "migrations"


def migrate(db: Database) -> None:
    with db.read() as connection:
        found = revision(connection)
        if db.is_sqlite:
            _use_write_ahead_log(connection)
        else:
            _require_utf8(connection)
        if found == REVISION:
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


def _require_utf8(connection: Connection) -> None:
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
    if encoding != "UTF8":
        raise Conflict(
            f"the database's encoding is {encoding}, which cannot hold every name; make one with "
            "`createdb --encoding UTF8 --template template0`, and move any data with pg_dump"
        )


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
    tables = set(inspect(connection).get_table_names())
    if "alembic_version" not in tables:
        return ""
    versions = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalars().all()
    if not (tables >= _TELLTALE_TABLES and re.fullmatch(r"\d{4}", " ".join(versions))):
        raise Conflict(
            "the table alembic_version belongs to another program; "
            "give wscore a database or a schema of its own"
        )
    return str(versions[0])
