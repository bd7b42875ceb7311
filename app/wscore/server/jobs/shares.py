"""Sharing queue places, slots and the event loop among keys, so that none shuts another out."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from wscore.errors import Unavailable
from wscore.server.db.pacing import rest_after


def is_within_share(own: int, taken: int, places: int) -> bool:
    """A key may take one more place while it holds fewer than are free: at most half of them."""
    return own < places - taken


class Places:
    """Places in a queue. A key that has used up its share is refused."""

    def __init__(self, count: int) -> None:
        self._count = count
        self.held: Counter[str] = Counter()

    @contextmanager
    def hold(self, key_id: str) -> Iterator[None]:
        if not is_within_share(self.held[key_id], self.held.total(), self._count):
            raise Unavailable(
                "This key has too many heavy requests open. Try again when some have ended.",
                code="overloaded",
            )
        self.held[key_id] += 1
        try:
            yield
        finally:
            self.held -= Counter([key_id])


class Slots:
    """A free slot goes to the waiting key that holds the fewest; equal keys take turns.

    `spare` more slots are only for keys that hold none.
    """

    def __init__(self, count: int, spare: int = 0) -> None:
        self._count, self._spare = count, spare
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        self.held: Counter[str] = Counter()

    @asynccontextmanager
    async def hold(self, key_id: str) -> AsyncIterator[None]:
        await self.acquire(key_id)
        try:
            yield
        finally:
            self.release(key_id)

    async def acquire(self, key_id: str) -> None:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key_id, deque()).append(granted)
        self._hand_out()
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release(key_id)
            raise

    def release(self, key_id: str) -> None:
        self.held -= Counter([key_id])
        self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting:
            key_id = min(self._waiting, key=self.held.__getitem__)
            if self.held.total() >= self._count + (0 if self.held[key_id] else self._spare):
                return
            queue = self._waiting.pop(key_id)
            granted = queue.popleft()
            if queue:
                self._waiting[key_id] = queue
            if not granted.cancelled():
                self.held[key_id] += 1
                granted.set_result(None)


class Turns:
    """Work that holds the event loop for milliseconds runs one piece at a time, with the loop's
    other work in between. While applicants are being scored, a longer rest follows each piece."""

    def __init__(self, is_scoring: Callable[[], bool]) -> None:
        self._is_scoring = is_scoring
        self._slot = Slots(1)

    async def take(self, key_id: str, least_rest: float = 0) -> None:
        """The turn lasts until the caller next waits for anything."""
        await self._slot.acquire(key_id)
        loop = asyncio.get_running_loop()
        loop.call_soon(self._end, key_id, least_rest, time.perf_counter())

    def _end(self, key_id: str, least_rest: float, began: float) -> None:
        rest = rest_after(time.perf_counter() - began) if self._is_scoring() else 0
        asyncio.get_running_loop().call_later(max(rest, least_rest), self._slot.release, key_id)
