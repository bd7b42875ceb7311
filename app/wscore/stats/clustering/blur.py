"""Take the steps out of discrete columns. Whole numbers, flags and levels leave empty stretches
between their values, which would pass for gaps between groups."""

import numpy as np

from wscore.stats.arrays import Bools, Floats
from wscore.stats.clustering.recoding import FEW_VALUES
from wscore.stats.clustering.space import Rows

# Two equal normal curves merge into one hump once their deviation is half their distance.
DEVIATION_PER_STEP = 0.7
# A pile, such as the zeros among amounts, is a value that this share of the rows hold, and this
# many times as many as hold the next value.
PILE_SHARE, PILE_FACTOR = 0.05, 3


def step_of(column: Floats) -> float:
    """The usual distance between neighbouring values, or 0 unless most values are repeats."""
    distinct = np.unique(column)
    return float(np.median(np.diff(distinct))) if 1 < len(distinct) <= len(column) / 2 else 0.0


def in_piles(column: Floats) -> Bools:
    """All of a column with few values."""
    distinct, counts = np.unique(column, return_counts=True)
    beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    piles = counts >= np.maximum(PILE_SHARE * len(column), PILE_FACTOR * beside)
    return np.isin(column, distinct[piles]) | (len(distinct) <= FEW_VALUES)


def blurred_points(rows: Rows, rng: np.random.Generator) -> Floats:
    values = rows.values.copy()
    for j in np.flatnonzero(rows.category < 0):
        column = values[:, j]
        # Filled with the mean, gaps would pile up like a group.
        if len(known := column[~(gaps := np.isnan(column))]):
            column[gaps] = rng.choice(known, gaps.sum())
            column += _noise(column, rng)
    for levels in rows.categories():
        # Each level becomes a ray from the origin, where all of them meet.
        values[:, levels] *= rng.random((len(values), 1))
    return rows.space.place(values)


def _noise(column: Floats, rng: np.random.Generator) -> Floats:
    piled, step = in_piles(column), step_of(column)
    if piled.all():
        # Ratings often gather at both ends. Values that skip steps keep their gap.
        is_scale = np.ptp(column) < FEW_VALUES * step
        step = max(step, column.std()) if is_scale else step
        return rng.normal(0, DEVIATION_PER_STEP * step, len(column))
    noise = rng.normal(0, DEVIATION_PER_STEP * step, len(column)) if step else np.zeros(len(column))
    if piled.any():
        noise[piled] += (np.median(column[~piled]) - column[piled]) * rng.random(piled.sum())
    return noise
