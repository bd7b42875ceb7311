"""Group commit: whatever arrives while one group is being written goes into the next."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Generic, Protocol, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from wscore.errors import Problem, Unavailable
from wscore.server.db.database import Database
from wscore.server.problem_details import as_problem, database_is_away
from wscore.server.record import records
from wscore.server.record.records import Record

Item = TypeVar("Item")
Results = Sequence[Record | Problem]
Done = Callable[[Results], object]

# As many as there may be connections, so that one key's cannot fill the queue.
MAX_WAITING = 8_192
MAX_WAITING_BYTES = 256 << 20
# After a write this slow, new decisions get 503 rather than wait.
_STUCK_SECONDS = 3
_GATHER_SECONDS = 0.001


class Waiter(Protocol):
    """A future, or whatever else takes the answer as one does."""

    def cancelled(self) -> bool: ...
    def set_result(self, record: Record, /) -> None: ...
    def set_exception(self, problem: BaseException, /) -> None: ...


class DecisionWriter:
    """One thread with one connection, which writes every decision of this process."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._connection: Connection | None = None
        # Much cheaper for each group than an executor, with its futures and locks.
        self._groups: SimpleQueue[tuple[Sequence[Record], Done] | None] = SimpleQueue()
        self._thread = Thread(target=self._serve, name="decisions", daemon=True)
        self._thread.start()

    def write(self, group: Sequence[Record], done: Done) -> None:
        """`done` is called on the event loop, with what to answer for each record."""
        loop = asyncio.get_running_loop()
        self._groups.put((group, lambda results: loop.call_soon_threadsafe(done, results)))

    def close(self) -> None:
        self._groups.put(None)
        self._thread.join()

    def _serve(self) -> None:
        for group, done in iter(self._groups.get, None):
            done(_sparing_neighbours(self._insert, group))
        self._disconnect()

    def _insert(self, group: Sequence[Record]) -> Results:
        if self._connection is not None:
            try:
                return self._db.ahead_of_others(partial(records.write, self._connection, group))
            except DBAPIError as error:
                self._disconnect()
                # A connection may have died while idle. Writing a record twice stores it once.
                if not error.connection_invalidated:
                    raise
        self._connection = self._db.connect_ahead()
        return self._db.ahead_of_others(partial(records.write, self._connection, group))

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


class GroupCommitter(Generic[Item]):
    """Turns waiting items into records a group at a time, and answers once they are committed."""

    def __init__(
        self, writer: DecisionWriter, prepare: Callable[[Sequence[Item]], Results]
    ) -> None:
        self._writer, self._prepare = writer, prepare
        self._items: list[Item] = []
        self._waiters: list[Waiter] = []
        self._bytes = 0
        self._is_busy = False
        self._group_began = 0.0
        # Called for the first item after a quiet spell.
        self.on_waking: Callable[[], object] = lambda: None

    def __len__(self) -> int:
        return len(self._items)

    def is_live(self) -> bool:
        return time.monotonic() - self._group_began < 0.5

    def submit(self, item: Item, size: int) -> asyncio.Future[Record]:
        future = asyncio.get_running_loop().create_future()
        self.add(item, size, future)
        return future

    def add(self, item: Item, size: int, waiter: Waiter) -> None:
        if not self._is_busy:
            if not self.is_live():
                self.on_waking()
            self._is_busy = True
            self._gather_soon()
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
        self._waiters.append(waiter)
        self._bytes += size

    def _gather_soon(self) -> None:
        self._group_began = time.monotonic()
        asyncio.get_running_loop().call_soon(self._gather, 1)

    def _gather(self, before: int) -> None:
        """A commit costs as much as several decisions, so a group waits while each round of the
        event loop brings it more. A lone caller does not wait."""
        is_young = time.monotonic() - self._group_began < _GATHER_SECONDS
        if len(self._items) > before and is_young:
            asyncio.get_running_loop().call_soon(self._gather, len(self._items))
        else:
            self._begin_group()

    def _begin_group(self) -> None:
        items, waiters = self._items, self._waiters
        self._items, self._waiters, self._bytes = [], [], 0
        self._group_began = time.monotonic()
        prepared = _sparing_neighbours(self._prepare, items)
        group = [result for result in prepared if isinstance(result, Record)]
        self._writer.write(group, partial(self._end_group, waiters, prepared))

    def _end_group(self, waiters: list[Waiter], prepared: Results, written: Results) -> None:
        self._is_busy = bool(self._items)
        if self._is_busy:
            self._gather_soon()
        kept = iter(written)
        for waiter, candidate in zip(waiters, prepared, strict=True):
            result = next(kept) if isinstance(candidate, Record) else candidate
            if waiter.cancelled():
                continue
            if isinstance(result, Record):
                waiter.set_result(result)
            else:
                waiter.set_exception(result)


def _sparing_neighbours(
    step: Callable[[Sequence[Item]], Results], items: Sequence[Item]
) -> Results:
    """`step` of all the items. If it fails, each half is tried, until the bad ones stand alone."""
    try:
        return step(items)
    except Exception as error:
        # With the database away, every try would only wait and fail again.
        if len(items) < 2 or database_is_away(error):
            return [as_problem(error)] * len(items)
    half = len(items) // 2
    return [*_sparing_neighbours(step, items[:half]), *_sparing_neighbours(step, items[half:])]
