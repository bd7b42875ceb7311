"""How kernels are compiled, and how they share the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])
Item = TypeVar("Item")
Result = TypeVar("Result")

_threads = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def kernel(function: Function) -> Function:
    """Compile once, to disk. Sums may be reordered, which lets them use vector instructions."""
    liberties = {"contract", "reassoc", "nsz"}
    compiler = numba.njit(cache=True, nogil=True, fastmath=liberties, error_model="numpy")
    return cast(Function, compiler(function))


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in the order of `items`. `work` must not call this again."""
    batch = list(items)
    return map(work, batch) if len(batch) == 1 else _threads.map(work, batch)
