"""Per-chunk work, here or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


def map_chunks(
    step: Callable[[Chunk], Result], chunks: Iterable[Chunk], scheduler: str | None = None
) -> Iterator[Result]:
    """`step` of each chunk, in order. `step` is a top-level function, or a partial of one."""
    if scheduler is None:
        return map(step, chunks)
    return _on_cluster(step, chunks, scheduler)


def _on_cluster(
    step: Callable[[Chunk], Result], chunks: Iterable[Chunk], scheduler: str
) -> Iterator[Result]:
    from distributed import Client

    with Client(scheduler, set_as_default=False) as client:
        # Enough to keep every worker busy, without holding the whole table in memory.
        most_in_flight = 2 * max(sum(client.nthreads().values()), 1)
        in_flight: deque[Any] = deque()
        for chunk in chunks:
            in_flight.append(
                client.submit(step, client.scatter([chunk], hash=False)[0], pure=False)
            )
            if len(in_flight) >= most_in_flight:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()
