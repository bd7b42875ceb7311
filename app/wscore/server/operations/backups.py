"""A backup is one SQLite file, whichever database it came from or goes back into."""

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select
from sqlalchemy.exc import DatabaseError

from wscore.errors import Conflict, Invalid
from wscore.server.db.database import Database
from wscore.server.db.migrate import REVISION, migrate, revision
from wscore.server.db.tables import facts, metadata
from wscore.server.operations import checksums

_BATCH_BYTES = 8 << 20
_ROW_BYTES = 1_000
_REMOVE_WHEN_INPUT_ENDS = 'trap "" HUP INT TERM; read line; command -p rm -rf -- "$0"'


def back_up(db: Database, path: Path) -> None:
    """One moment of the database, taken while it serves. The file appears only when whole."""
    if path.exists():
        raise Conflict(f"{path} exists already; choose another name")
    with _draft_folder(path) as folder:
        draft = folder / "backup"
        with db.read() as source:
            if db.is_sqlite:
                source.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            else:
                _copy_from_postgres(source, draft)
        checksums.seal(draft)
        draft.rename(path)
    # The new name is on disk only once its folder is.
    os.fsync(parent := os.open(path.parent, os.O_RDONLY))
    os.close(parent)


@contextmanager
def _draft_folder(beside: Path) -> Iterator[Path]:
    """It holds applicants' data, so a second process removes it however this one ends."""
    folder = beside.absolute().with_name(f"{beside.name}.{os.urandom(4).hex()}.partial")
    command = ["/bin/sh", "-c", _REMOVE_WHEN_INPUT_ENDS, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        folder.mkdir(0o700)
        yield folder


def _copy_from_postgres(source: Connection, path: Path) -> None:
    source.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    if revision(source) != REVISION:
        raise Conflict("the database is of another version of wscore; back it up with that one")
    with closing(Database.at(path)) as backup:
        migrate(backup)
        with backup.read() as target:
            # One file that reads from anywhere, and no second copy of the rows in a log.
            target.exec_driver_sql("PRAGMA journal_mode = DELETE")
        with backup.write() as target:
            _copy(source, target)


def restore(db: Database, path: Path, scratch: Path) -> bool:
    """Into a database that holds nothing yet, in one transaction. `path` is left as it is.

    Returns whether the backup had a checksum.
    """
    if not path.is_file():
        raise Invalid(f"{path} is not a file")
    if (intact := checksums.matches(path)) is False:
        raise Invalid(f"{path} is damaged, or is not a wscore backup: its checksum does not match")
    with (
        _draft_folder(scratch / "restore") as folder,
        closing(_open_up_to_date(path, folder)) as backup,
        backup.read() as source,
        db.write() as target,
    ):
        source.exec_driver_sql("BEGIN")
        stored = (table for table in metadata.sorted_tables if table is not facts)
        if any(target.execute(select(1).select_from(t).limit(1)).first() for t in stored):
            raise Conflict("the database holds data already; restore into a new one")
        target.execute(delete(facts))
        _copy(source, target)
    return bool(intact)


def _open_up_to_date(path: Path, scratch: Path) -> Database:
    """The backup itself, or an upgraded copy of one that an earlier version made."""
    backup = Database.at(path)
    try:
        with backup.read() as connection:
            found = revision(connection)
            page_size = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
            structure = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
    except DatabaseError as error:
        raise Invalid(f"{path} is not a whole wscore backup: {error.orig}") from error
    except Conflict:
        found = ""
    if not found:
        raise Invalid(f"{path} is not a wscore backup")
    if structure != "ok":
        raise Invalid(f"{path} is damaged: SQLite's integrity check fails")
    # SQLite notices missing pages, but reads the lost end of a last page as zeros.
    if path.stat().st_size % page_size:
        raise Invalid(f"{path} is not a whole wscore backup: it was cut short")
    if found == REVISION:
        return backup
    backup.close()
    with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(scratch / "db")) as new:
        old.backup(new)
    migrate(upgraded := Database.at(scratch / "db"))
    return upgraded


def _copy(source: Connection, target: Connection) -> None:
    for table in metadata.sorted_tables:
        for batch in _batches(source, table):
            target.execute(insert(table), batch)


def _batches(source: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    """Rows are fetched a few at a time and gathered by size, since one may be a whole batch."""
    batch: list[dict[str, Any]] = []
    size = 0
    for row in source.execute(select(table).execution_options(yield_per=8)):
        batch.append(row._asdict())
        size += _ROW_BYTES + sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
