"""Per-chunk work, here or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from wscore.errors import Unavailable

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CONNECT_SECONDS = 5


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

    try:
        client = Client(scheduler, set_as_default=False, timeout=_CONNECT_SECONDS)
    except OSError as error:
        raise _no_cluster("does not answer") from error
    with client:
        # Enough to keep every worker busy, without holding the whole table in memory.
        most_in_flight = 2 * sum(client.nthreads().values())
        if not most_in_flight:
            raise _no_cluster("has no workers")
        in_flight: deque[Any] = deque()
        for chunk in chunks:
            # Sent inside the task, not scattered, so that it outlives the loss of a worker.
            in_flight.append(client.submit(partial(step, chunk), pure=False))
            if len(in_flight) >= most_in_flight:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()


def _no_cluster(reason: str) -> Unavailable:
    return Unavailable(
        f"The Dask cluster {reason}. Start it, or unset WSCORE_DASK_SCHEDULER.",
        code="cluster_unavailable",
    )
