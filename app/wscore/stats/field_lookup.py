"""One field's part in the scorecard: the shapes that it is likely to take, and those it may."""

import numpy as np
from scipy.special import expit, logit, ndtri

from wscore.stats.arrays import Floats, Ints
from wscore.stats.bad_rates import BadRates
from wscore.stats.binning_edges import bin_sums
from wscore.stats.narrow_bins import FEW_ROWS
from wscore.stats.penalised import Lookup
from wscore.stats.runs import best_runs, explained, run_sums

# Standard deviations before any evidence, in log odds. A number follows a trend in its normal
# scores, plus a random walk along them; a level, a code or a gap stands alone.
TREND, WALK, LEVEL, CODE = 0.3, 0.25, 0.4, 0.7
# A field's penalty is learnt from its own bad rates, and then in the joint fit. These are the
# degrees of freedom that the penalty from the stage before counts for.
PRIOR_EVIDENCE, OWN_EVIDENCE = 0.4, 4.0
OWN_STEPS = 3
MOST_BINS = 12
# The log likelihood that a thin bin must add, beyond the usual price.
THIN_BIN_PRICE = 1.0


def field_lookup(rates: BadRates) -> Lookup:
    """With the penalty that the field's own bad rates suggest, as a start for the joint fit."""
    basis, pooled = _basis(rates)
    sides = side_constraints(rates.bad, rates.rows, rates.length)
    constraints = np.vstack([chain_constraints(rates.signs, len(rates.rows)), sides])
    alone = Lookup(rates.places, basis, constraints, pooled, confidence=PRIOR_EVIDENCE)
    for _ in range(OWN_STEPS):
        chance = expit(logit(rates.rate) + alone.values)
        alone.step(rates.bad - rates.rows * chance, rates.rows * chance * (1 - chance))
    variance = alone.variance
    return Lookup(rates.places, basis, constraints, pooled, variance, OWN_EVIDENCE, variance)


def _basis(rates: BadRates) -> tuple[Floats, Floats]:
    length, places = rates.length, len(rates.rows)
    shares = rates.rows[:length] + 0.01
    shares /= shares.sum()
    if rates.field.edges is None or length <= 2:
        pooled = bin_sums(rates.place_of, np.sign(rates.bin_rows))[:length].clip(1)
        chain = np.diag(LEVEL / np.sqrt(pooled))
    else:
        strides = np.diff(ndtri(shares.cumsum() - shares / 2))
        beyond = np.tri(length, length - 1, -1)
        trend = beyond @ (strides * (rates.signs if rates.signs.any() else 1))
        trend -= shares @ trend
        trend *= TREND / np.sqrt(shares @ trend**2)
        chain = np.column_stack([trend, beyond * WALK * np.sqrt(strides)])
        pooled = np.ones(length)
    basis = CODE * np.eye(places)
    basis[:length, :length] = chain - shares @ chain
    return basis, np.append(pooled, np.ones(places - length))


def chain_constraints(signs: Floats, places: int) -> Floats:
    """A row for each step of a chain that may go only one way."""
    steps = np.diff(np.eye(len(signs) + 1, places), axis=0)
    return (steps * signs[:, None]).compress(signs != 0, axis=0)


def side_constraints(bad: Floats, rows: Floats, length: int) -> Floats:
    """A row for each code or gap, which keeps it on the side of the chain where its bad rate is."""
    chain = np.where(np.arange(len(rows)) < length, rows, 0)
    if not chain.any():
        return np.zeros((0, len(rows)))
    sides = np.sign(bad - rows * bad[:length].sum() / chain.sum())[length:]
    apart: Floats = (np.eye(len(rows))[length:] - chain / chain.sum()) * sides[:, None]
    return apart.compress(sides != 0, axis=0)


def short_table(rates: BadRates, lookup: Lookup, price: float, kept_apart: Ints | None) -> Floats:
    """The risk at each place, once neighbours that differ little share a value.

    A further run must add `price` to the log likelihood. Places whose `kept_apart` differs never
    share a run.
    """
    length, values = rates.length, lookup.values - np.average(lookup.values, weights=rates.rows)
    chain, curvature, rows = values[:length], lookup.curvature[:length], rates.rows[:length]
    most, price = (length, 1e-8) if rates.field.fixed else (MOST_BINS, price)
    worth = explained(chain, curvature) / 2 - price
    thin = run_sums(rows) < rates.least_rows
    if rates.field.edges is not None:
        worth[thin] -= THIN_BIN_PRICE
        worth[thin & (run_sums(rows) < FEW_ROWS)] = -np.inf
        # A thin run must be riskier than average, with some room, since the average may yet move.
        worth[thin & (run_sums((chain - 0.1) * curvature) < 0)] = -np.inf
    if kept_apart is not None:
        first, last = np.append(kept_apart, 0)[:, None], np.append(0, kept_apart)
        worth[first != last] = -np.inf
    runs = best_runs(worth, most)
    values[:length] = (bin_sums(runs, chain * curvature) / bin_sums(runs, curvature))[runs]
    return values
