"""Per-chunk work, here or on a Dask cluster.

A worker that can reach a stored table is given a run of consecutive chunks, and reads them itself.
Other workers are sent the rows of one chunk at a time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import chain, islice
from operator import call
from typing import Any, TypeVar

import polars as pl

from wscore.errors import Unavailable
from wscore.tabular.parquet_chunks import ParquetChunks
from wscore.tabular.prefetch import map_ahead
from wscore.tabular.table import ChangedChunks, Chunks, Table

Item = TypeVar("Item")
Result = TypeVar("Result")
Step = Callable[[pl.DataFrame], Result]
Merge = Callable[[Result, Result], Result]
Reader = Callable[[int], pl.DataFrame]

_CONNECT_SECONDS = 5
_FEWEST_RUNS = 16
# A run is what a lost worker repeats, and what a cancelled job leaves running: a few seconds.
_MOST_CHUNKS_IN_A_RUN = 32


def map_chunks(
    step: Callable[[Item], Result], chunks: Iterable[Item], scheduler: str | None
) -> Iterator[Result]:
    """`step` of each chunk, in order. `step` is a top-level function, or a partial of one."""
    if scheduler is None:
        yield from map(step, chunks)
    else:
        with _connected(scheduler) as client:
            yield from _results(client, (partial(step, chunk) for chunk in chunks))


def map_table(
    steps: Iterable[Step[Result]], table: Table, names: Sequence[str]
) -> Iterator[Result]:
    """The first step of the first chunk of these columns, the second of the second, and so on."""
    return chain.from_iterable(_runs(steps, table, names, None))


def reduce_table(
    merge: Merge[Result], steps: Iterable[Step[Result]], table: Table, names: Sequence[str]
) -> Result:
    """Merges the results of `map_table` within each run, then across runs.

    Runs depend on the table alone, so rounding is the same on any cluster and without one.
    """
    return reduce(merge, (reduce(merge, run) for run in _runs(steps, table, names, merge)))


def _runs(
    steps: Iterable[Step[Result]], table: Table, names: Sequence[str], merge: Merge[Result] | None
) -> Iterator[Iterable[Result]]:
    """The results of each run, which a worker that made them all has already merged."""
    chunk_count = _stored_count(table.chunks)
    length = min(1 + chunk_count // _FEWEST_RUNS, _MOST_CHUNKS_IN_A_RUN)
    with_rows = map(partial, steps, table.chunks(names))
    if table.scheduler is None:
        yield from _in_runs(map_ahead(call, with_rows, 2), length)
        return
    with _connected(table.scheduler) as client:
        if read := _workers_reader(client, table.chunks, names):
            runs = _in_runs(zip(range(chunk_count), steps, strict=False), length)
            yield from _results(client, (partial(_do_run, read, list(run), merge) for run in runs))
        else:
            yield from _in_runs(_results(client, with_rows), length)


def _in_runs(items: Iterator[Item], length: int) -> Iterator[Iterator[Item]]:
    """Each run must be used up before the next is asked for."""
    return (chain([first], islice(items, length - 1)) for first in items)


def _do_run(
    read: Reader, run: list[tuple[int, Step[Result]]], merge: Merge[Result] | None
) -> list[Result]:
    results = (step(read(index)) for index, step in run)
    return [reduce(merge, results)] if merge else list(results)


def _stored_count(chunks: Chunks) -> int:
    if isinstance(chunks, ChangedChunks):
        return _stored_count(chunks.source)
    return chunks.count if isinstance(chunks, ParquetChunks) else 0


def _workers_reader(client: Any, chunks: Chunks, names: Sequence[str]) -> Reader | None:
    """How a worker reads the chunk at an index. None unless every worker can."""
    if isinstance(chunks, ChangedChunks):
        read = _workers_reader(client, chunks.source, chunks.needed_for(names))
        return read and partial(_read_changed, read, chunks.change, names)
    if not isinstance(chunks, ParquetChunks) or (load := chunks.load_elsewhere) is None:
        return None
    return chunks.reader(load, names) if all(client.run(_can_load, load).values()) else None


def _read_changed(
    read: Reader, change: Step[pl.DataFrame], names: Sequence[str], index: int
) -> pl.DataFrame:
    return change(read(index))[list(names)]


def _can_load(load: Callable[[int], bytes]) -> bool:
    try:
        return bool(load(0))
    except Exception:
        # The worker has no database, or another one.
        return False


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(scheduler, set_as_default=False, timeout=_CONNECT_SECONDS)
    except OSError as error:
        raise _no_cluster("does not answer") from error
    with client:
        yield client


def _results(client: Any, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    # Enough to keep every worker busy, without holding the whole table in memory.
    most_in_flight = 2 * sum(client.nthreads().values())
    if not most_in_flight:
        raise _no_cluster("has no workers")
    in_flight: deque[Any] = deque()
    for task in tasks:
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
