"""From the design matrix to *points*: rows in canonical order, in the space that is clustered."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wscore.errors import Invalid
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.clustering.outliers import extremes
from wscore.stats.clustering.plan import Plan
from wscore.stats.clustering.recoding import Recoding, Terms, fit_recoding

# Standard scores are rounded to this, about 1e-12. A change of units then gives the same points
# bit for bit, and so cannot break a tie between distances another way.
GRID = 2.0**-40
# Below this spread, squared distances would underflow.
LEAST_SPREAD = 1e-100
# Few enough to stay in the processor's cache.
BLOCK_CELLS = 50_000


@dataclass(frozen=True)
class Space:
    """The map from recoded values to the clustered space."""

    low: Floats  # (p,), subtracted first, so that a large offset costs no digits
    mean: Floats  # (p,), above `low`; it fills the gaps
    deviation: Floats  # (p,), 1 for a constant column
    scaled: Bools  # (p,), the columns to standardise
    whitener: Floats | None = None  # (p, rank), for the Mahalanobis metric
    on_sphere: bool = False  # for the cosine metric

    def place(self, matrix: Floats) -> Floats:
        """(n, p) values, with NaN for a gap, to points."""
        points = matrix - self.low
        np.copyto(points, self.mean, where=np.isnan(points))
        if self.scaled.any():
            points -= self.mean * self.scaled
            points /= np.where(self.scaled, self.deviation * GRID, 1.0)
            np.rint(points, out=points, where=True if self.scaled.all() else self.scaled)
            points *= np.where(self.scaled, GRID, 1.0)
        if self.whitener is not None:
            points = np.vecmat(points, self.whitener)  # row by row: equal rows stay equal
        if self.on_sphere:
            points += self.low * ~self.scaled
            lengths = np.linalg.norm(points, axis=1, keepdims=True)
            np.divide(points, lengths, out=points, where=lengths > 0)
        return points

    def standard_scores(self, matrix: Floats) -> Floats:
        return (matrix - self.low - self.mean) / self.deviation

    def check_directions(self, points: Floats, rows: Ints) -> None:
        if self.on_sphere and len(zero := rows[~points.any(axis=1)]):
            row = int(zero.min()) + 1
            message = (
                f"Row {row} is 0 in every {'standardised ' * bool(self.scaled.any())}feature, so "
                "it has no direction for the cosine `metric`. Remove it, or choose another metric."
            )
            raise Invalid.at("metric", message, row=row)


@dataclass(frozen=True)
class Rows:
    """The data in canonical order."""

    order: Ints  # (n,), the row that each point came from
    values: Floats  # (n, p), recoded
    category: Ints  # (p,), as in `Terms`; -1 also for a flag
    points: Floats  # (n, q)
    recoding: Recoding
    space: Space
    wild: Ints  # (m, 2), the row as it came in and the term of each wild cell

    @cached_property
    def kinds(self) -> int:
        """How many distinct points there are."""
        return len(distinct(self.points)[1])

    def categories(self) -> list[Ints]:
        """The columns of each category's values."""
        numbers = np.unique(self.category[self.category >= 0])
        return [np.flatnonzero(self.category == number) for number in numbers]

    def place(self, matrix: Floats) -> Floats:
        return self.space.place(self.recoding.apply(matrix))

    def take(self, positions: Ints) -> "Rows":
        values, points = self.values[positions], self.points[positions]
        return replace(self, order=self.order[positions], values=values, points=points)


def prepare(matrix: Floats, plan: Plan, terms: Terms | None = None) -> Rows:
    """Recode, order and place the rows, and refuse a plan that they cannot meet."""
    terms = terms or Terms.numbers(matrix.shape[1])
    recoding, wild = fit_recoding(matrix, terms, plan)
    values = recoding.apply(matrix)
    order = canonical_order(values)
    values = np.ascontiguousarray(values).take(order, axis=0)
    category = terms.category[recoding.kept]
    numeric = category < 0
    numeric[recoding.flags], category[recoding.flags] = False, -1
    space = _fit_space(values, numeric, plan)
    if plan.method == "density" and len(wild):  # there a wild row is noise, and stays where it is
        recoding = recoding.without_fences()
        order = canonical_order(values := recoding.apply(matrix))
        values = values[order]
    rows = Rows(order, values, category, space.place(values), recoding, space, wild)
    space.check_directions(rows.points, order)
    _check_counts(plan, len(order), rows.kinds)
    return rows


def _check_counts(plan: Plan, rows: int, kinds: int) -> None:
    k = plan.k if plan.initial_centers is None else len(plan.initial_centers)
    most, what = (rows, "rows") if plan.method == "hierarchical" else (kinds, "distinct rows")
    if k is not None and k > most:
        message = f"`k` is {k}, but there are {most} {what}. Ask for at most {most} clusters."
        raise Invalid.at("k", message, code="too_many_clusters")
    if (plan.min_cluster_size or 0) > rows:
        message = f"`min_cluster_size` must not exceed the number of rows, {rows}."
        raise Invalid.at("min_cluster_size", message)


def _fit_space(matrix: Floats, numeric: Bools, plan: Plan) -> Space:
    """`matrix` is in canonical order. Only `numeric` columns are standardised."""
    low, high = extremes(matrix)
    spread = high - low
    if not plan.standardize and 0 < spread.max() < LEAST_SPREAD:
        raise Invalid.at("standardize", "The values are too small to square. Set `standardize`.")
    spread[spread == 0] = 1.0
    blocks = np.array_split(matrix, 1 + matrix.size // BLOCK_CELLS)
    counts, sums, _ = np.sum([_sums((block - low) / spread) for block in blocks], axis=0)
    mean = sums / counts
    squares = np.sum([_sums((block - low) / spread - mean) for block in blocks], axis=0)[2]
    deviation = np.sqrt(squares / np.maximum(counts - 1, 1))
    deviation[deviation == 0] = 1.0
    # The Mahalanobis distance is the same in any units, and standard ones condition it best.
    scaled = numeric & (plan.standardize or plan.metric == "mahalanobis")
    space = Space(low, mean * spread, deviation * spread, scaled, None, plan.metric == "cosine")
    if plan.metric != "mahalanobis":
        return space
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(space.place(matrix), rowvar=False)))
    if variances[-1] == 0:  # all rows are the same
        return space
    kept = variances > 1e-12 * variances[-1]
    return replace(space, whitener=axes[:, kept] / np.sqrt(variances[kept]))


def _sums(values: Floats) -> Floats:
    """Each column's count, sum and sum of squares, with its gaps set to 0 in `values`."""
    gaps, counts = np.isnan(values), np.full(values.shape[1], len(values))
    if gaps.any():
        values[gaps], counts = 0.0, counts - gaps.sum(axis=0)
    return np.array([counts, np.einsum("ij->j", values), np.einsum("ij,ij->j", values, values)])


def canonical_order(matrix: Floats) -> Ints:
    """Sort the rows by their values, so that nothing later depends on the order they came in."""
    first = np.nan_to_num(matrix[:, 0], nan=np.inf)
    order = np.argsort(first)
    same = first[order[1:]] == first[order[:-1]]
    tied = np.r_[same, False] | np.r_[False, same]
    rows = np.sort(order[tied])
    # As big-endian bytes with the sign folded in, rows sort in one pass, not one per column.
    values = matrix[rows] + 0.0
    values[np.isnan(values)] = np.inf
    bits = values.view(np.int64)
    bits ^= (bits >> 63) | np.int64(-(2**63))
    keys = bits.byteswap(inplace=True).view(f"S{8 * matrix.shape[1]}").ravel()
    order[tied] = rows[np.argsort(keys, kind="stable")]
    return order


def distinct(points: Floats) -> tuple[Floats, Ints]:
    """Each run of equal points once, and the length of each run."""
    starts = np.flatnonzero(np.r_[True, (points[1:] != points[:-1]).any(axis=1)])
    counts = np.diff(starts, append=len(points))
    return (points if len(starts) == len(points) else points[starts]), counts


def sample_rows(rows: int, most: int, seed: int) -> Ints:
    """At most `most` positions out of `rows`, in rising order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
