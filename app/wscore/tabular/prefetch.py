"""Working ahead in threads. polars and the database drivers release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# With fewer, one stage's wait for the disk holds up all the others.
_MOST_WAITING = 3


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
        pool.shutdown(wait=not is_abandoned, cancel_futures=True)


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


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, made in a thread while the caller uses earlier ones. None may be None."""
    with _pool(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(_MOST_WAITING))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
