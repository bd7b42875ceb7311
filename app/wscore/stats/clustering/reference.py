"""Synthetic data that is like the rows in all but having groups.

Each column keeps its skew, its steps and its piles of equal values, but has one hump. The columns
keep their rank correlations, through a Gaussian copula.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

from wscore.stats.arrays import Bools, Floats
from wscore.stats.clustering.blur import in_piles, step_of
from wscore.stats.clustering.space import Rows


def groupless(rows: Rows, copies: int, rng: np.random.Generator) -> list[Rows]:
    count = len(rows.values)
    blocks = [*np.flatnonzero(rows.category < 0)[:, None], *rows.categories()]
    keys = [rows.values[:, b].argmax(1) if len(b) > 1 else rows.values[:, b[0]] for b in blocks]
    # For each number or category, the values to draw from, in rising order.
    pools = [
        rows.values[np.argsort(key)][:, block] if len(block) > 1 else one_hump(key)[:, None]
        for block, key in zip(blocks, keys, strict=True)
    ]
    # A value that is no repeat stands for the stretch up to the next, lest draws repeat it.
    widths = [
        np.where(_is_single(pool), np.diff(pool, axis=0, append=pool[-1:]), 0) for pool in pools
    ]
    scores = np.column_stack([_normal_scores(key) for key in keys])
    mixing = np.linalg.qr(scores / np.sqrt(count), mode="r")
    drawn = []
    for _ in range(copies):
        shares = ndtr(rng.normal(size=(count, len(mixing))) @ mixing)
        fractions, places = np.modf(np.minimum(shares * count, count - 1))
        values = np.empty_like(rows.values)
        for j, place in enumerate(places.T.astype(np.int64)):
            values[:, blocks[j]] = pools[j][place] + widths[j][place] * fractions[:, [j]]
        points = _with_spread(rows.space.place(values), rows)
        drawn.append(replace(rows, values=values, points=points))
    return drawn


def one_hump(column: Floats) -> Floats:
    """The sorted values, moved so that they lie no more thinly anywhere than farther out."""
    column = np.sort(column)
    kept = in_piles(column) | np.isnan(column)
    if len(rest := column[~kept]) < 3:
        return column
    lower, upper = np.array_split(np.diff(rest), 2)
    spacings = (isotonic_regression(lower, increasing=False).x, isotonic_regression(upper).x)
    above_least = np.cumsum(np.concatenate([[0], *spacings]))
    if step := step_of(rest):
        above_least = np.rint(above_least / step) * step
    return np.sort(np.r_[rest[0] + above_least, column[kept]])


def _is_single(pool: Floats) -> Bools:
    """Which values equal neither neighbour, in a column of numbers that has no steps."""
    rises = np.diff(pool, axis=0, prepend=-np.inf, append=np.inf) > 0
    return rises[:-1] & rises[1:] & (pool.shape[1] == 1 and not step_of(pool[:, 0]))


def _normal_scores(column: Floats) -> Floats:
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(column))[places]
    scores -= scores.mean()
    standard: Floats = scores / (scores.std() or 1.0)
    return standard


def _with_spread(points: Floats, rows: Rows) -> Floats:
    """Standardised columns are standardised again, as they would be if these were the data."""
    if rows.space.whitener is None and not rows.space.on_sphere:
        spread = points.std(axis=0)
        again = rows.space.scaled & (spread > 1e-6)
        points[:, again] *= rows.points.std(axis=0)[again] / spread[again]
    return points
