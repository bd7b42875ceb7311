"""Working ahead in threads. polars and the database drivers release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    pool, is_abandoned = ThreadPoolExecutor(threads), False
    try:
        yield pool
    except GeneratorExit:
        is_abandoned = True
        raise
    finally:
        # The garbage collector may close an abandoned generator in a thread that holds
        # `threading`'s own lock, where waiting for another thread would never end.
        pool.shutdown(wait=not is_abandoned)


def map_ahead(
    step: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, with up to `threads` results being made while the caller uses the last."""
    with _pool(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(step, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, none of which may be None."""
    with _pool(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
