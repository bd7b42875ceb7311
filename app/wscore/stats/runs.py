"""The best way to cut a chain of bins into a few runs of neighbours."""

import numpy as np

from wscore.stats.arrays import Floats, Ints


def run_sums(values: Floats) -> Floats:
    """(m,) to (m + 1, m + 1), holding the sum of `values[i:j]` at [i, j]."""
    running = np.append(0, values.cumsum())
    sums: Floats = running - running[:, None]
    return sums


def explained(values: Floats, weights: Floats) -> Floats:
    """For each run, what its mean explains of the values' weighted squares."""
    return run_sums(values * weights) ** 2 / np.maximum(run_sums(weights), 1e-12)


def best_runs(worth: Floats, most: int) -> Ints:
    """Each bin's run, for the greatest total of `worth[i, j]` over runs from i to under j. Exact.

    A worth of -inf forbids a run. If that leaves no way to cut, all bins form one run.
    """
    size = len(worth) - 1
    # Rounded, so that noise never chooses between equals.
    worth = np.where(np.tri(size + 1, dtype=np.bool_), -np.inf, worth.round(9))
    best, totals, last_starts = worth[0], [worth[0, -1]], []
    for _ in range(min(most, size) - 1):
        longer = best[:, None] + worth
        best = longer.max(axis=0)
        totals.append(best[-1])
        last_starts.append(longer.argmax(axis=0))
    starts = [size]
    for last_start in reversed(last_starts[: np.argmax(totals)]):
        starts.insert(0, last_start[starts[0]])
    return np.searchsorted(starts, np.arange(size), "right")
