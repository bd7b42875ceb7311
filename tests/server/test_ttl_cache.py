import asyncio
from itertools import count
from types import SimpleNamespace

import pytest

from wscore.server import ttl_cache
from wscore.server.ttl_cache import TtlCache


@pytest.mark.parametrize(
    ("age", "at_once", "afterwards"), [(0.1, 1, 1), (0.6, 1, 2), (0.95, 2, 2)], ids=str
)
def test_an_entry_in_use_is_renewed_before_a_caller_has_to_wait(
    monkeypatch, age, at_once, afterwards
):
    clock, loads = SimpleNamespace(monotonic=lambda: 0.0), count(1)
    monkeypatch.setattr(ttl_cache, "time", clock)

    async def use():
        cache = TtlCache(lambda _: next(loads))
        await cache.get("name")
        clock.monotonic = lambda: age
        first = await cache.get("name")
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return first, await cache.get("name")

    assert asyncio.run(use()) == (at_once, afterwards)
