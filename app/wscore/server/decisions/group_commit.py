"""Group commit: whatever arrives while one group is being written goes into the next."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from wscore.errors import Problem, Unavailable
from wscore.server.db.database import Database
from wscore.server.decisions import record as records
from wscore.server.decisions.record import Record
from wscore.server.problem_details import as_problem, database_is_away

Item = TypeVar("Item")

MAX_WAITING = 4_096
MAX_WAITING_BYTES = 256 << 20
# A write this slow means trouble; newcomers are then turned away rather than left to hang.
_STUCK_SECONDS = 3


class Writer:
    """One thread with one connection, which writes every decision of this process."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._thread = ThreadPoolExecutor(1, "decisions")
        self._connection: Connection | None = None

    def write(self, group: Sequence[Record]) -> asyncio.Future[Sequence[Record | Problem]]:
        return asyncio.get_running_loop().run_in_executor(self._thread, self._write, group)

    def close(self) -> None:
        self._thread.submit(self._disconnect)
        self._thread.shutdown()

    def _write(self, group: Sequence[Record]) -> Sequence[Record | Problem]:
        return _sparing_neighbours(self._insert, group)

    def _insert(self, group: Sequence[Record]) -> Sequence[Record | Problem]:
        if self._connection is not None:
            try:
                return records.write(self._connection, group)
            except DBAPIError as error:
                self._disconnect()
                # A connection may have died while idle. Writing a record twice stores it once.
                if not error.connection_invalidated:
                    raise
        self._connection = self._db.engine.connect()
        return records.write(self._connection, group)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


class GroupCommitter(Generic[Item]):
    """Turns waiting items into records a group at a time, and answers once they are committed."""

    def __init__(
        self, writer: Writer, prepare: Callable[[Sequence[Item]], Sequence[Record | Problem]]
    ) -> None:
        self._writer, self._prepare = writer, prepare
        self._items: list[Item] = []
        self._futures: list[asyncio.Future[Record]] = []
        self._bytes = 0
        self._draining: asyncio.Task[None] | None = None
        self._group_began = 0.0

    def is_live(self) -> bool:
        return time.monotonic() - self._group_began < 0.5

    def submit(self, item: Item, size: int) -> asyncio.Future[Record]:
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
            self._group_began = time.monotonic()
        elif (
            len(self._items) >= MAX_WAITING
            or self._bytes > MAX_WAITING_BYTES
            or time.monotonic() - self._group_began > _STUCK_SECONDS
        ):
            raise Unavailable(
                "Decisions are arriving faster than the database records them. Try again shortly.",
                code="overloaded",
            )
        self._items.append(item)
        self._futures.append(future := self._draining.get_loop().create_future())
        self._bytes += size
        return future

    async def _drain(self) -> None:
        while self._items:
            items, futures = self._items, self._futures
            self._items, self._futures, self._bytes = [], [], 0
            self._group_began = time.monotonic()
            try:
                results = await self._commit(items)
            except Exception as error:
                results = [as_problem(error)] * len(items)
            for future, result in zip(futures, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Record):
                    future.set_result(result)
                else:
                    future.set_exception(result)
        self._draining = None

    async def _commit(self, items: list[Item]) -> list[Record | Problem]:
        prepared = _sparing_neighbours(self._prepare, items)
        kept = iter(await self._writer.write([r for r in prepared if isinstance(r, Record)]))
        return [next(kept) if isinstance(result, Record) else result for result in prepared]


def _sparing_neighbours(
    step: Callable[[Sequence[Item]], Sequence[Record | Problem]], items: Sequence[Item]
) -> Sequence[Record | Problem]:
    """`step` of all the items. If it fails, each half is tried, until the bad ones stand alone."""
    try:
        return step(items)
    except Exception as error:
        # With the database away, every try would only wait and fail again.
        if len(items) < 2 or database_is_away(error):
            return [as_problem(error)] * len(items)
    half = len(items) // 2
    return [*_sparing_neighbours(step, items[:half]), *_sparing_neighbours(step, items[half:])]
