"""What each cluster is like, in the original units."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.compiled import in_parallel, kernel

COLUMNS_AT_ONCE = 8


@dataclass(frozen=True)
class Profiles:
    """Gaps count in none of these. A cluster with only gaps in a column has NaN there."""

    counts: Ints  # (k, p), of the values that are no gaps
    means: Floats  # (k, p)
    medians: Floats  # (k, p)
    gaps: Ints  # (p,), in all rows
    mean: Floats  # (p,), of all rows
    deviation: Floats  # (p,), of all rows; 1 for a constant column

    def filled_means(self, sizes: Ints) -> Floats:
        """The means when each gap takes the mean of all rows, as it does in the clustering."""
        shares = self.counts / sizes[:, None]
        return np.where(shares > 0, self.means * shares, 0) + self.mean * (1 - shares)


def describe(matrix: Floats, clusters: Ints, k: int, left_out: Ints | None = None) -> Profiles:
    """`clusters` count from 1, with 0 for noise. The cells `left_out` (m, 2) take the median of
    their cluster or, if it has no other value, the nearest value of any cluster."""
    order = np.argsort(clusters.astype(np.int16), kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    ends = np.cumsum(np.bincount(clusters, minlength=k + 1))
    wild = np.empty((0, 2), np.int64) if left_out is None else left_out

    def summary(start: int) -> list[tuple[Ints, Floats, Floats, float, float]]:
        columns = _gather(matrix, places, start, min(start + COLUMNS_AT_ONCE, matrix.shape[1]))
        return [
            _column(column, ends, places[wild[wild[:, 1] == term, 0]])
            for term, column in enumerate(columns, start)
        ]

    blocks = in_parallel(summary, range(0, matrix.shape[1], COLUMNS_AT_ONCE))
    counts, means, medians, mean, deviation = map(
        np.array, zip(*(column for block in blocks for column in block), strict=True)
    )
    gaps = len(matrix) - counts.sum(axis=1)
    return Profiles(counts.T[1:], means.T[1:], medians.T[1:], gaps, mean, deviation)


def _column(values: Floats, ends: Ints, wild: Ints) -> tuple[Ints, Floats, Floats, float, float]:
    """`values` lie cluster by cluster, and are overwritten."""
    wild = _set_aside(values, ends, wild)
    gaps = np.isnan(values).any()
    for start, end in pairwise([0, *ends.tolist()]):
        values[start:end].sort()
    starts = np.r_[0, ends[:-1]]
    counts = _known_counts(values, ends) if gaps else ends - starts
    # Sorted, a cluster's values come before its gaps. An empty one reads a neighbour's, unused.
    lower, upper = (values.take(starts + (counts - i) // 2, mode="clip") for i in (1, 0))
    medians = np.where(counts > 0, lower / 2 + upper / 2, np.nan)
    lowest = values[starts[counts > 0]].min()
    spread = values[(starts + counts - 1)[counts > 0]].max() - lowest or 1.0
    offsets, squares = _moments(values, starts, counts, medians, spread)
    # A wild value counts as its cluster's median, and so adds nothing to either sum.
    counts += np.bincount(ends.searchsorted(wild, "right"), minlength=len(ends))
    offsets /= np.maximum(counts, 1)
    means = medians + offsets * spread
    above = np.nan_to_num(means - lowest) / spread
    mean = counts @ above / counts.sum()
    scatter = squares.sum() + counts @ ((above - mean) ** 2 - offsets**2)
    deviation = np.sqrt(max(scatter, 0) / max(counts.sum() - 1, 1)) * spread or 1.0
    return counts, means, medians, lowest + mean * spread, deviation


def _set_aside(values: Floats, ends: Ints, wild: Ints) -> Ints:
    """Make gaps of the wild values, and return their places. Those that are all that their cluster
    has are pulled in instead."""
    if not len(wild):
        return wild
    given, values[wild] = values[wild], np.nan
    alone = _known_counts(values, ends)[ends.searchsorted(wild, "right")] == 0
    values[wild[alone]] = given[alone].clip(np.nanmin(values), np.nanmax(values))
    others: Ints = wild[~alone]
    return others


def _known_counts(values: Floats, ends: Ints) -> Ints:
    """How many of each cluster's values are no gaps."""
    counts: Ints = np.diff(np.r_[0, np.cumsum(~np.isnan(values))][np.r_[0, ends]])
    return counts


@kernel
def _gather(matrix: Floats, places: Ints, start: int, end: int) -> Floats:
    columns = np.empty((end - start, len(matrix)))
    for i in range(len(matrix)):
        for term in range(start, end):
            columns[term - start, places[i]] = matrix[i, term]
    return columns


@kernel
def _moments(
    values: Floats, starts: Ints, counts: Ints, origins: Floats, unit: float
) -> tuple[Floats, Floats]:
    """For each stretch of values, the sum of their offsets from its origin, and of the squares."""
    sums, squares = np.empty(len(starts)), np.empty(len(starts))
    for j in range(len(starts)):
        total, square = 0.0, 0.0
        for value in values[starts[j] : starts[j] + counts[j]]:
            offset = (value - origins[j]) / unit
            total, square = total + offset, square + offset * offset
        sums[j], squares[j] = total, square
    return sums, squares
