"""Per-chunk work, here or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import call
from typing import Any, TypeVar

import polars as pl

from wscore.errors import Unavailable
from wscore.tabular.parquet_chunks import ParquetChunks
from wscore.tabular.prefetch import map_ahead
from wscore.tabular.table import Table

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CONNECT_SECONDS = 5


def map_chunks(
    step: Callable[[Chunk], Result], chunks: Iterable[Chunk], scheduler: str | None = None
) -> Iterator[Result]:
    """`step` of each chunk, in order. `step` is a top-level function, or a partial of one."""
    if scheduler is None:
        return map(step, chunks)
    return _on_cluster(scheduler, lambda _: (partial(step, chunk) for chunk in chunks))


def map_table(
    steps: Iterable[Callable[[pl.DataFrame], Result]],
    table: Table,
    names: Sequence[str],
    scheduler: str | None,
) -> Iterator[Result]:
    """The first step of the first chunk of these columns, the second of the second, and so on.

    Workers that can reach a stored table read its chunks themselves. Others are sent the rows.
    """

    def with_rows() -> Iterator[Callable[[], Result]]:
        return (
            partial(step, frame) for frame, step in zip(table.chunks(names), steps, strict=False)
        )

    def tasks(client: Any) -> Iterator[Callable[[], Result]]:
        stored = table.chunks
        if not isinstance(stored, ParquetChunks) or stored.load_elsewhere is None:
            return with_rows()
        if not all(client.run(_can_load, stored.load_elsewhere).values()):
            return with_rows()
        read = stored.reader(stored.load_elsewhere, names)
        numbered = zip(range(stored.count), steps, strict=False)
        return (partial(_read_and_apply, read, index, step) for index, step in numbered)

    return _on_cluster(scheduler, tasks) if scheduler else map_ahead(call, with_rows(), 2)


def _can_load(load: Callable[[int], bytes]) -> bool:
    try:
        return bool(load(0))
    except Exception:
        # The worker has no database, or another one.
        return False


def _read_and_apply(
    read: Callable[[int], pl.DataFrame], index: int, step: Callable[[pl.DataFrame], Result]
) -> Result:
    return step(read(index))


def _on_cluster(
    scheduler: str, tasks_for: Callable[[Any], Iterable[Callable[[], Result]]]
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
        for task in tasks_for(client):
            # Rows go inside the task, not scattered, so that they outlive the loss of a worker.
            in_flight.append(client.submit(task, pure=False))
            if len(in_flight) >= most_in_flight:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()


def _no_cluster(reason: str) -> Unavailable:
    return Unavailable(
        f"The Dask cluster {reason}. Start it, or unset WSCORE_DASK_SCHEDULER.",
        code="cluster_unavailable",
    )
