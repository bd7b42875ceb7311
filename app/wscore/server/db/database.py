"""Connections to SQLite or Postgres."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Executable, Row, Table, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

from wscore.server.db import postgres
from wscore.server.ids import new_id

Result = TypeVar("Result")

MAX_CONNECTIONS = 16
_DISK_FULL = "53100"
_BUSY_SECONDS = 10
_BUSY_TIMEOUT = f"busy_timeout = {_BUSY_SECONDS * 1000}"
_POLL_SECONDS = 0.0002
_PAGE_BYTES = 16_384
_CHECKPOINT_TRIES = 50
_DURABLE = "synchronous = FULL"
_SQLITE_PRAGMAS = (
    _BUSY_TIMEOUT,
    # Large pages make batches and blobs cheaper to write. The size is fixed at creation.
    f"page_size = {_PAGE_BYTES}",
    "wal_autocheckpoint = 512",
    _DURABLE,
    # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
    "fullfsync = ON",
    "foreign_keys = ON",
    # Erased decisions must not linger in free pages.
    "secure_delete = ON",
    "journal_size_limit = 67108864",
)


class Database:
    """Single statements commit by themselves; `write` makes a transaction of several."""

    def __init__(
        self,
        address: str | URL,
        local_folder: Path | None = None,
        while_locked: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        """The processes that name the same `local_folder` pace their bulk writes together.

        `while_locked` is entered around each write that takes SQLite's lock.
        """
        self.local_folder = local_folder
        self.is_sqlite = str(address).startswith("sqlite:")
        self.engine = create_engine(
            address if self.is_sqlite else "postgresql+psycopg://",
            connect_args={} if self.is_sqlite else postgres.connect_arguments(str(address)),
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_pre_ping=not self.is_sqlite,
            pool_size=4,
            max_overflow=MAX_CONNECTIONS - 4,
            pool_timeout=5,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        event.listen(self.engine, "handle_error", self._note_full_disk)
        self._was_full = False
        self._while_locked = while_locked if self.is_sqlite else nullcontext

    @classmethod
    def at(cls, path: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(path)))

    def read(self) -> AbstractContextManager[Connection]:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Keep it short: on SQLite every decision waits while it is open."""
        with self._while_locked(), self.engine.connect() as connection:
            # Taking SQLite's lock at once avoids a deadlock between two readers that then write.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            yield connection
            connection.exec_driver_sql("COMMIT")
        # On an exception, the pool rolls back as it takes the connection in.

    def connect_ahead(self) -> Connection:
        """A connection of its own for `ahead_of_others`."""
        connection = self.engine.connect()
        if self.is_sqlite:
            # So that closing it does not hand it, with this setting, to someone else.
            connection.detach()
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
        return connection

    @staticmethod
    def ahead_of_others(write: Callable[[], Result]) -> Result:
        """Take SQLite's lock as soon as it is free. `write` must be safe to repeat.

        SQLite's own wait sleeps up to 100 ms at a time, during which others take the lock again.
        """
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                return write()
            except OperationalError as error:
                code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
                if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(_POLL_SECONDS)

    def all(self, statement: Executable) -> list[Row[*tuple[Any, ...]]]:
        with self.read() as connection:
            return list(connection.execute(statement))

    def first(self, statement: Executable) -> Row[*tuple[Any, ...]] | None:
        return next(iter(self.all(statement)), None)

    def execute(self, statement: Executable) -> int:
        """Run one statement and return the number of rows that it changed."""
        with self._while_locked(), self.read() as connection:
            return connection.execute(statement).rowcount

    def execute_unsynced(self, statement: Executable, values: dict[str, Any] | None = None) -> int:
        """For a write that matters only once a later commit has taken it to the disk too. SQLite's
        lock is then not held while the disk works."""
        with self._while_locked(), self.read() as connection, ExitStack() as afterwards:
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
                afterwards.callback(connection.exec_driver_sql, f"PRAGMA {_DURABLE}")
            return connection.execute(statement, values).rowcount

    def upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that has the `on_conflict_*` methods."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def checkpoint(self) -> None:
        """Copy as much of SQLite's write-ahead log into the database as needs no waiting."""
        if self.is_sqlite:
            # It syncs the log, and a commit's own sync waits for that one.
            with self._while_locked(), self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()

    def forget_deleted(self) -> bool:
        """Empty SQLite's log, which holds the old pages of deleted rows. False if it is in use."""
        with self.read() as connection:
            # While a checkpoint waited for a reader, it would keep every writer out.
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                for _ in range(_CHECKPOINT_TRIES):
                    self.checkpoint()
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                        return True
                    time.sleep(0.005)
            finally:
                connection.exec_driver_sql(f"PRAGMA {_BUSY_TIMEOUT}")
        return False

    def allow_shrinking(self) -> None:
        """Rewrites SQLite's file, once. It then keeps a map of its pages, at a small cost."""
        if self.is_sqlite:
            with self.read() as connection:
                if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar_one():
                    connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
                    connection.exec_driver_sql("VACUUM")

    def shrink(self, most_bytes: int) -> bool:
        """Give some of SQLite's free pages back to the file system. False once none were left."""
        with self.read() as connection:
            free = "SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum"
            if not connection.exec_driver_sql(f"{free} WHERE auto_vacuum").scalar():
                return False
            # The statement frees one page at each step, and only a script is stepped to its end.
            driver: Any = connection.connection.driver_connection
            driver.executescript(f"PRAGMA incremental_vacuum({most_bytes // _PAGE_BYTES})")
            return True

    def check_room(self) -> None:
        """Raise while Postgres's disk is full: it goes on taking small updates, but no new rows."""
        if self._was_full:
            room = f"room_{new_id()}"
            with self.write() as connection:
                connection.exec_driver_sql(
                    f"CREATE TABLE {room} AS SELECT generate_series(1, 30000)"
                )
                connection.exec_driver_sql(f"DROP TABLE {room}")
            self._was_full = False

    def size_bytes(self) -> int:
        query = (
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            if self.is_sqlite
            else "SELECT pg_database_size(current_database())"
        )
        with self.read() as connection:
            return int(connection.exec_driver_sql(query).scalar_one())

    def _note_full_disk(self, context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == _DISK_FULL:
            self._was_full = True

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
