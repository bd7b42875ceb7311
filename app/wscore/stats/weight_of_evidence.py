"""The textbook encoding: each field is binned alone, and a bin gets its weight of evidence."""

import numpy as np
from scipy.special import chdtrc

from wscore.stats.arrays import Floats, Ints
from wscore.stats.bad_rates import (
    LEAST_ROWS,
    BadRates,
    bad_rates,
    following,
    log_likelihood,
    smoothed_risks,
)
from wscore.stats.binning_edges import bin_sums
from wscore.stats.narrow_bins import NarrowBins
from wscore.stats.runs import best_runs, run_sums

LEAST_SHARE = 0.01
MANY_LEVELS = 12
# Each bin's bad rate is pulled towards the overall rate as if by this many average rows.
PRIOR_ROWS = 10
# The log likelihood that a further bin must add: where risk has a direction, where it is free, and
# on top of that for a thin bin, which must also be a risky one.
STEADY_BIN_PRICE, FREE_BIN_PRICE, THIN_BIN_PRICE = 0.5, 3.0, 6.0


def weight_of_evidence(field: NarrowBins, is_bad: Floats, weights: Floats) -> Floats:
    """Each narrow bin's log odds of being good, less the overall ones. `weights` average 1."""
    rates = bad_rates(field, is_bad, weights)
    rows, bad = rates.bin_rows, rates.bin_bad
    groups, chain = np.arange(field.count), slice(field.ordinary)
    groups[chain] = _level_groups(bad[chain], rows[chain]) if field.edges is None else _runs(rates)
    pooled = bin_sums(groups, bad), bin_sums(groups, rows)
    risks = smoothed_risks(*pooled, rates.rate, PRIOR_ROWS)[groups]
    if field.edges is not None:
        # Smoothing moves a small bin most, which could put it past its neighbour.
        risks[chain] = following(rates.signs, risks[chain], rows[chain])
    return 0.0 - rates.with_thin_bins_lifted(risks).round(12)


def _level_groups(bad: Floats, rows: Floats) -> Ints:
    """Each level stands alone, unless there are so many that chance would pass for evidence."""
    groups = np.arange(len(rows))
    if len(rows) >= MANY_LEVELS:
        groups[rows < LEAST_ROWS] = rows.argmin()
        pooled_bad, pooled_rows = bin_sums(groups, bad), bin_sums(groups, rows)
        gain = log_likelihood(pooled_bad, pooled_rows).sum() - log_likelihood(bad.sum(), rows.sum())
        if not chdtrc(np.count_nonzero(pooled_rows) - 1, 2 * gain) < 0.001:
            groups[:] = 0
    return groups


def _runs(rates: BadRates) -> Ints:
    """Merge a number's ranges, for the most likelihood less a price for each run."""
    bad, rows = rates.bad[: rates.length], rates.rows[: rates.length]
    run_bad, run_rows = run_sums(bad), run_sums(rows)
    worth = log_likelihood(run_bad, run_rows)
    thin = run_rows < rates.least_rows
    if rates.field.fixed:
        worth -= 1e-8
    else:
        thin |= run_rows < LEAST_SHARE * rows.sum()
        worth -= (STEADY_BIN_PRICE if rates.signs.any() else FREE_BIN_PRICE) + THIN_BIN_PRICE * thin
    worth[thin & (run_bad <= rates.rate * run_rows)] = -np.inf
    if rates.signs.any():
        # A run may start only where the bad rates move the way that they are allowed to.
        steady = following(rates.signs, bad / np.maximum(rows, 1e-300), rows)
        worth[1:-1][np.abs(np.diff(steady)) < 1e-12] = -np.inf
    return best_runs(worth, rates.length)
