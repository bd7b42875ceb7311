"""Supervised binning: one step function for each field, learnt from good and bad rows.

A field is first cut into narrow bins without regard to the outcome. The learners then give each
narrow bin a value, and neighbours with equal values are one step. Values are on the scale of
weight of evidence: log odds of being good, so a higher value is safer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc, logit

from wscore.stats.arrays import Floats, Ints
from wscore.stats.binning_edges import bin_codes, bin_sums, quantile_edges

NARROW_BINS = 64
LEAST_ROWS = 20
LEAST_SHARE = 0.01
MANY_LEVELS = 12
# Each bin's bad rate is pulled towards the overall rate as if by this many average rows.
PRIOR_ROWS = 10
# The log likelihood that a further bin must add, where risk runs one way and where it may turn;
# and the lead that turning bins need, since a steady trend is easier to defend and to trust.
STEADY_BIN_PRICE, FREE_BIN_PRICE, TURNING_PRICE = 0.5, 3.0, 8.0

BOOSTING_ROUNDS = 8
LEARNING_RATE = 0.5
RIDGE = 3.0
# After a round of steps below this, the curvature is no longer worth measuring again.
SETTLED_STEP = 0.5
# The chi-square that a boosting step must reach.
LEAST_GAIN = 8.0


@dataclass(frozen=True)
class NarrowBins:
    codes: Ints  # (n,), each row's bin; the last bin is for gaps
    count: int
    edges: Floats | None  # None for a category, whose bins are its levels

    def of_rows(self, rows: Ints) -> "NarrowBins":
        return NarrowBins(self.codes.take(rows), self.count, self.edges)


def narrow_bins(column: Floats, levels: int | None) -> NarrowBins:
    """`levels` is None for a number."""
    edges = quantile_edges(column, NARROW_BINS) if levels is None else np.arange(1.0, levels)
    return NarrowBins(bin_codes(column, edges), len(edges) + 2, edges if levels is None else None)


def weight_of_evidence(
    fields: Sequence[NarrowBins], is_bad: Floats, weights: Floats
) -> list[Floats]:
    """Bin each field on its own. `weights` average 1."""
    bad_weights = weights * is_bad
    bad_rate = bad_weights.mean()
    evidence = []
    for field in fields:
        bad, rows = _sums(field, bad_weights), _sums(field, weights)
        if field.edges is None:
            groups = _level_groups(bad, rows)
        else:
            groups = _groups(_best_starts(bad[:-1], rows[:-1]), field.count)
        pooled_bad, pooled_rows = bin_sums(groups, bad), bin_sums(groups, rows)
        rates = (pooled_bad + PRIOR_ROWS * bad_rate) / (pooled_rows + PRIOR_ROWS)
        evidence.append(_tidy(logit(bad_rate) - logit(rates))[groups])
    return evidence


def boosted_steps(fields: Sequence[NarrowBins], is_bad: Floats, weights: Floats) -> list[Floats]:
    """Fit the fields together, by rounds of small Newton steps on a logistic loss.

    Each step reads one field, so the result stays a sum over fields; but unlike weight of evidence
    it does not count twice what two fields both say.
    """
    bad_weights = weights * is_bad
    bad_rate = bad_weights.mean()
    bad = [_sums(field, bad_weights) for field in fields]
    level_groups = [
        _level_groups(bad[index], _sums(field, weights)) if field.edges is None else None
        for index, field in enumerate(fields)
    ]
    values = [np.zeros(field.count) for field in fields]
    curvatures = {}
    good_odds = np.full(len(is_bad), (1 - bad_rate) / bad_rate)
    expected = weights * bad_rate
    largest_step = np.inf
    for _ in range(BOOSTING_ROUNDS):
        settled, largest_step = largest_step < SETTLED_STEP, 0.0
        for index, field in enumerate(fields):
            if not settled:
                curvatures[index] = _sums(field, expected - expected / (1 + good_odds))
            slope, curvature = _sums(field, expected) - bad[index], curvatures[index]
            groups = level_groups[index]
            if groups is None:
                groups = _groups(_best_two_cuts(slope[:-1], curvature[:-1]), field.count)
            if not groups[:-1].any() and curvature[-1] == 0:
                continue  # With one group and no gaps, a step would only move the intercept.
            newton = bin_sums(groups, slope) / (bin_sums(groups, curvature) + RIDGE)
            # A rare outcome has little curvature, and a full step would overshoot.
            step = LEARNING_RATE * newton.clip(-3, 3)[groups]
            values[index] += step
            largest_step = max(largest_step, np.abs(step).max())
            good_odds *= np.exp(step).take(field.codes, mode="clip")
            np.divide(weights, 1 + good_odds, out=expected)
    return [_tidy(steps) for steps in values]


def _sums(field: NarrowBins, weights: Floats) -> Floats:
    return bin_sums(field.codes, weights, field.count)


def _tidy(values: Floats) -> Floats:
    """Round away the noise of summing in one row order or another."""
    return values.round(8) + 0.0


def _groups(starts: Ints, count: int) -> Ints:
    """The group of each narrow bin, given where groups start. Gaps are a group of their own."""
    groups = starts.searchsorted(np.arange(count), "right") - 1
    groups[-1] += 1
    return groups


def _level_groups(bad: Floats, rows: Floats) -> Ints:
    """Each level stands alone, unless there are so many that chance would pass for evidence."""
    groups = np.arange(len(rows))
    if len(rows) > MANY_LEVELS:
        levels = groups[:-1]
        levels[rows[:-1] < LEAST_ROWS] = rows[:-1].argmin()
        pooled_bad, pooled_rows = bin_sums(levels, bad[:-1]), bin_sums(levels, rows[:-1])
        gain = _fit(pooled_bad, pooled_rows).sum() - _fit(bad[:-1].sum(), rows[:-1].sum())
        if not chdtrc(np.count_nonzero(pooled_rows) - 1, 2 * gain) < 0.001:
            levels[:] = 0
    return groups


def _fit(bad: Floats, rows: Floats) -> Floats:
    """The log likelihood of bins that each predict their own bad rate."""
    rate = np.clip(bad / np.maximum(rows, 1e-300), 1e-12, 1 - 1e-12)
    likelihood: Floats = bad * np.log(rate) + (rows - bad) * np.log(1 - rate)
    return likelihood


def _best_starts(bad: Floats, rows: Floats) -> Ints:
    """Merge narrow bins so that risk only rises or only falls, unless it clearly turns."""
    filled = np.flatnonzero(rows)
    if len(filled) < 2:
        return np.zeros(1, np.int64)
    bad, rows = bad[filled], rows[filled]
    least = min(max(LEAST_ROWS, LEAST_SHARE * rows.sum()), rows.sum() / 5)

    def merged(starts: Ints) -> tuple[Floats, Floats]:
        return np.add.reduceat(bad, starts), np.add.reduceat(rows, starts)

    candidates = []
    for rising in (True, False):
        blocks = isotonic_regression(bad / rows, weights=rows, increasing=rising).blocks[:-1]
        starts = blocks[_partition(*merged(blocks), STEADY_BIN_PRICE, least)]
        candidates.append((_fit(*merged(starts)).sum(), starts))
    starts = _partition(bad, rows, FREE_BIN_PRICE, least)
    candidates.append((_fit(*merged(starts)).sum() - TURNING_PRICE, starts))
    best: Ints = filled[max(candidates, key=lambda candidate: candidate[0])[1]]
    best[0] = 0
    return best


def _partition(bad: Floats, rows: Floats, price: float, least_rows: float) -> Ints:
    """Where runs of bins start, for the most likelihood less `price` a run. Exact."""
    run_rows = _run_sums(rows)
    worth = np.where(run_rows >= least_rows, _fit(_run_sums(bad), run_rows) - price, -np.inf)
    best = np.append(0.0, np.full(len(rows), -np.inf))
    # Each pass allows one more run, and few runs are worth their price.
    while ((better := (best[:, None] + worth).max(axis=0)) > best).any():
        best = np.maximum(best, better)
    starts = [len(rows)]
    while end := starts[-1]:
        starts.append(int((best[:end] + worth[:end, end]).argmax()))
    return np.array(starts[:0:-1])


def _best_two_cuts(slope: Floats, curvature: Floats) -> Ints:
    """Where up to three runs of bins start, for the greatest fall in the loss."""
    run_curvature = _run_sums(curvature)
    gain = _run_sums(slope) ** 2 / (np.abs(run_curvature) + RIDGE)
    total = (gain[0, :, None] + gain + gain[:, -1]) * (run_curvature > 0)
    # The first of the best, so that rounding never chooses between equals.
    cuts = divmod(int((total >= total.max() - 1e-8).argmax()), len(total))
    if total[cuts] - gain[0, -1] < LEAST_GAIN:
        return np.zeros(1, np.int64)
    return np.array(sorted({0, *cuts} - {len(slope)}))


def _run_sums(values: Floats) -> Floats:
    """(m,) to (m + 1, m + 1), holding the sum of `values[i:j]` at [i, j]."""
    running = np.zeros(len(values) + 1)
    values.cumsum(out=running[1:])
    sums: Floats = running - running[:, None]
    return sums
