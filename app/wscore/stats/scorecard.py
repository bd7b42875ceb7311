"""The penalised scorecard: a short table of log odds for each field, all fitted together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wscore.stats.arrays import Floats
from wscore.stats.bad_rates import BadRates, bad_rates
from wscore.stats.binning_edges import bin_sums
from wscore.stats.field_lookup import field_lookup, short_table
from wscore.stats.narrow_bins import NarrowBins
from wscore.stats.pairs import TABLE_PRICE, Pair, PairTable, add_pairs
from wscore.stats.penalised import Backfit, Lookup

SWEEPS = 10
# The log likelihood that a further bin must add.
BIN_PRICE = 0.06
# A field is dropped if its points correlate less than this with its bins' bad rates.
LEAST_AGREEMENT = 0.1


@dataclass(frozen=True)
class Points:
    """Log odds of being good, against the average row: a higher value is safer."""

    fields: list[Floats]  # For each field, a value for each narrow bin.
    pairs: list[PairTable]


def fit_scorecard(
    fields: Sequence[NarrowBins],
    is_bad: Floats,
    weights: Floats,
    pairs: Sequence[Pair] | Literal["auto"] = (),
) -> Points:
    """`weights` average 1. A field that adds nothing gets 0 throughout."""
    rates = [bad_rates(field, is_bad, weights) for field in fields]
    lookups = list(map(field_lookup, rates))
    fit = Backfit(is_bad, weights)
    # The strongest first, so that the order of the columns decides nothing.
    order = sorted(lookups, key=lambda lookup: -round(lookup.variance, 9))
    fit.sweep(order, SWEEPS)
    while contrary := [
        lookup for own, lookup in zip(rates, lookups, strict=True) if _disagrees(own, lookup)
    ]:
        for lookup in contrary:
            fit.remove(lookup)
        order = [lookup for lookup in order if lookup not in contrary]
        fit.sweep(order, SWEEPS // 3)
    fitted = add_pairs(fit, rates, lookups, order, pairs) if pairs else []

    shifts = [np.zeros(field.count) for field in fields]
    kept_apart = {}
    for pair in fitted:
        for axis, shift in zip(pair.axes, pair.average_effects(), strict=True):
            shifts[axis.field] += shift
            kept_apart[axis.field] = axis.runs

    def values(price: float) -> list[Floats]:
        risks = [
            short_table(own, lookup, price, kept_apart.get(index))[own.place_of] + shifts[index]
            for index, (own, lookup) in enumerate(zip(rates, lookups, strict=True))
        ]
        return [_centred(own, risk) for own, risk in zip(rates, risks, strict=True)]

    found = values(BIN_PRICE)
    # With no signal the faint slopes are kept, so that there is still a model to validate.
    found = found if any(map(np.any, found)) else values(1e-8)
    least = TABLE_PRICE if pairs == "auto" else 1e-9
    return Points(found, [pair.table() for pair in fitted if pair.gain() > least])


def _disagrees(rates: BadRates, lookup: Lookup) -> bool:
    """Whether a field's points go against its own bad rates.

    Beside correlated fields, one whose risk turns may end up following only one of its slopes.
    """
    risks = short_table(rates, lookup, BIN_PRICE, None)
    levels, bins = np.unique(risks[rates.rows > 0], return_inverse=True)
    if len(levels) < 2 or rates.field.direction is not None:
        return False
    bad, rows = (bin_sums(bins, each[rates.rows > 0]) for each in (rates.bad, rates.rows))
    covariance = np.cov(levels, bad / rows, aweights=rows, ddof=0)
    return bool(covariance[0, 1] <= LEAST_AGREEMENT * np.sqrt(covariance.diagonal().prod()))


def _centred(rates: BadRates, risks: Floats) -> Floats:
    risks = rates.with_thin_bins_lifted(risks)
    if np.ptp(risks) < 1e-6:
        return np.zeros(len(risks))
    safety: Floats = np.average(risks, weights=rates.bin_rows) - risks
    return safety
