"""Counts, means and scatter matrices by class: all that fitting and its tests need of the rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wscore.stats.arrays import Floats, Ints

# Rows of one class that are centred and multiplied at a time, so that they stay in the cache.
_BLOCK_ROWS, _BLOCK_CELLS = 4096, 100_000
_CELLS_FOR_TWO_THREADS = 2_000_000


@dataclass(frozen=True)
class Moments:
    rows: Ints  # (k,)
    counts: Floats  # (k,), the sum of the case weights
    origin: Floats  # (p,), a point among the data, so that a large offset costs no digits
    means: Floats  # (k, p), less the origin
    scatters: Floats  # (k, p, p), sums of squares and products about each class's mean

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def freedom(self) -> float:
        """Degrees of freedom within classes, n - k."""
        return self.total - len(self.counts)

    @cached_property
    def center(self) -> Floats:
        """The grand mean (p,)."""
        center: Floats = self.origin + self.counts @ self.means / self.total
        return center

    @cached_property
    def centroids(self) -> Floats:
        """Class means less the grand mean (k, p)."""
        return self.means - (self.center - self.origin)

    @cached_property
    def within(self) -> Floats:
        within: Floats = self.scatters.sum(axis=0)
        return within

    @cached_property
    def between(self) -> Floats:
        return self.centroids.T * self.counts @ self.centroids

    @cached_property
    def pooled(self) -> Floats:
        return self.within / self.freedom

    @property
    def covariances(self) -> Floats:
        """Each class's own covariance (k, p, p); zero for a class of one."""
        return self.scatters / np.where(self.counts > 1, self.counts - 1, np.inf)[:, None, None]

    def select(self, terms: Ints) -> "Moments":
        if np.array_equal(terms, np.arange(len(self.origin))):
            return self
        scatters = self.scatters[:, terms[:, None], terms]
        return Moments(self.rows, self.counts, self.origin[terms], self.means[:, terms], scatters)


def class_moments(design: Floats, labels: Ints, k: int, weights: Floats | None = None) -> Moments:
    """Moments of `design` (n, p) in one pass. Rows with a negative label are skipped."""
    of_rows, count = partial(_moments, design, labels, k, weights), len(design)
    if design.size < _CELLS_FOR_TWO_THREADS:
        return of_rows(0, count)
    # BLAS's own threads would share only the products, and leave the copying to one core.
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(of_rows, count // 2, count)
        return merge(of_rows(0, count // 2), second.result())


def _moments(
    design: Floats, labels: Ints, k: int, weights: Floats | None, first: int, end: int
) -> Moments:
    p = design.shape[1]
    rows, counts = np.zeros(k, np.int64), np.zeros(k)
    shifts, sums, products = np.zeros((k, p)), np.zeros((k, p)), np.zeros((k, p, p))
    # Each product is p by p whatever the block, so very wide rows need a tall block again.
    step = k * min(_BLOCK_ROWS, max(_BLOCK_CELLS // p, 2 * p))
    for start in range(first, end, step):
        for label in range(k):
            members = start + np.flatnonzero(labels[start : min(start + step, end)] == label)
            if not len(members):
                continue
            block = _gather(design, members)
            if not rows[label]:
                # A typical value keeps the squares small, and leaves a constant exactly zero.
                head = np.sort(block[:15], axis=0)
                shifts[label] = head[len(head) // 2]
            block -= shifts[label]
            weight = np.ones(len(members)) if weights is None else weights[members]
            rows[label] += len(members)
            counts[label] += weight.sum()
            sums[label] += weight @ block
            if weights is not None:
                block *= np.sqrt(weight)[:, None]
            products[label] += block.T @ block
    drifts = sums / np.where(rows > 0, counts, 1)[:, None]
    _add_outer_products(products, -sums, drifts)
    origin = shifts[rows.argmax()]
    return Moments(rows, counts, origin, shifts - origin + drifts, products)


def _add_outer_products(matrices: Floats, columns: Floats, rows: Floats) -> None:
    """One class at a time, since all at once could need hundreds of megabytes."""
    for matrix, column, row in zip(matrices, columns, rows, strict=True):
        matrix += column[:, None] * row


def _gather(design: Floats, members: Ints) -> Floats:
    """A copy of some rows, read along memory whichever way the matrix is laid out."""
    if design.flags.f_contiguous:
        # Nothing wraps, but NumPy's loop for this mode is twice as quick.
        return design.T.take(members, axis=1, mode="wrap").T
    return design.take(members, axis=0) if design.flags.c_contiguous else design[members]


def merge(first: Moments, second: Moments) -> Moments:
    """The moments of both sets of rows together (Chan, Golub and LeVeque's update)."""
    if not first.total:
        return second
    counts = first.counts + second.counts
    share = second.counts / np.where(counts > 0, counts, 1)
    gaps = (second.origin - first.origin) + second.means - first.means
    scatters = first.scatters + second.scatters
    _add_outer_products(scatters, gaps * (first.counts * share)[:, None], gaps)
    return Moments(
        rows=first.rows + second.rows,
        counts=counts,
        origin=first.origin,
        means=first.means + gaps * share[:, None],
        scatters=scatters,
    )
