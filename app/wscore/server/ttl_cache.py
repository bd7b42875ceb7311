"""A cache whose entries are never more than a second old.

That alone makes a revoked key or a moved alias take effect on every replica within a second, with
no messages between them. Entries in use are renewed ahead of time, so requests do not wait.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from wscore.errors import Unavailable

Value = TypeVar("Value")

_RENEW_AFTER = 0.5
_EXPIRE_AFTER = 0.9
_GIVE_UP_AFTER = 5
# Keys and models in use have threads of their own, which no slow query or unknown key can take.
RENEWING_THREADS = 3
_RENEWING = ThreadPoolExecutor(RENEWING_THREADS, "renewing")


class TtlCache(Generic[Value]):
    def __init__(self, load: Callable[[str], Value]) -> None:
        """`load` runs in a thread. What it raises reaches the caller and is not kept."""
        self._load = load
        self._entries: dict[str, tuple[float, Value]] = {}
        self._loading: dict[str, asyncio.Task[Value]] = {}

    def cached(self, name: str) -> Value:
        """Raises KeyError if the value would have to be waited for."""
        loaded_at, value = self._entries[name]
        age = time.monotonic() - loaded_at
        if age > _RENEW_AFTER:
            if age > _EXPIRE_AFTER:
                raise KeyError(name)
            self._renew(name)
        return value

    async def get(self, name: str) -> Value:
        with suppress(KeyError):
            return self.cached(name)
        try:
            async with asyncio.timeout(_GIVE_UP_AFTER):
                return await asyncio.shield(self._renew(name))
        except TimeoutError:
            raise Unavailable(
                "The database does not answer. Try again shortly.", code="database_unavailable"
            ) from None

    def forget(self) -> None:
        """After a change made by this process, which its next request must see."""
        self._entries, self._loading = {}, {}

    def _renew(self, name: str) -> asyncio.Task[Value]:
        if name not in self._loading:
            task = asyncio.create_task(self._fetch(name, self._entries, self._loading))
            # Nobody awaits a renewal made ahead of time; its error must not count as lost.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._loading[name] = task
        return self._loading[name]

    async def _fetch(
        self,
        name: str,
        entries: dict[str, tuple[float, Value]],
        loading: dict[str, asyncio.Task[Value]],
    ) -> Value:
        started = time.monotonic()
        try:
            threads = _RENEWING if name in entries else None
            value = await asyncio.get_running_loop().run_in_executor(threads, self._load, name)
        finally:
            del loading[name]
        # Entries stand in order of age, so the expired ones are at the front.
        entries.pop(name, None)
        while entries and started - entries[oldest := next(iter(entries))][0] > _EXPIRE_AFTER:
            del entries[oldest]
        entries[name] = (started, value)
        return value
