"""What a field's own bad rates allow: the way its risk runs, and which bins are too thin."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logit, xlogy

from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import bin_sums
from wscore.stats.narrow_bins import FEW_ROWS, Direction, NarrowBins

# The log likelihood that a turn must add, since a steady trend is easier to defend and to trust.
TURNING_PRICE = 6.0
# Levels are ordered by bad rates pulled towards the overall rate as if by this many average rows.
PRIOR_ROWS = 20
# A bin is thin with fewer rows than this, or than would hold this many bad loans on average.
LEAST_ROWS, LEAST_EXPECTED_BAD = 20, 5
# In a small table, or among many small levels, only this share of the rows counts as thin.
THIN_SHARE = 0.2
# A category with more levels than this has those of like bad rates pooled.
MOST_PLACES = 64


@dataclass(frozen=True)
class BadRates:
    """A field's bins, each at a place. The first `length` places form a chain.

    A number's chain is its ranges, and a category's is its levels by rising bad rate. Special
    codes and gaps come after the chain.
    """

    field: NarrowBins
    place_of: Ints  # (bins,)
    bin_rows: Floats  # (bins,)
    bin_bad: Floats  # (bins,)
    rows: Floats  # (places,)
    bad: Floats  # (places,)
    signs: Floats  # (length - 1,): 1 where risk may only rise, -1 only fall, 0 either

    @property
    def length(self) -> int:
        return len(self.signs) + 1

    @cached_property
    def rate(self) -> float:
        return float(self.bad.sum() / self.rows.sum())

    @cached_property
    def places(self) -> Ints:
        """Each row's place."""
        return self.place_of.take(self.field.codes)

    @cached_property
    def least_rows(self) -> float:
        """The fewest rows that a bin needs in order not to be thin."""
        return min(
            max(LEAST_ROWS, LEAST_EXPECTED_BAD / self.rate), THIN_SHARE * float(self.rows.sum())
        )

    @cached_property
    def thin_alone(self) -> Bools:
        """The thin levels, codes and gaps. A thin range joins its neighbour instead."""
        thin = self.bin_rows < self.least_rows
        thin[: self.field.ordinary] &= self.field.edges is None
        # Where most levels are small, no average would be left to hold them to.
        sizes = np.sort(self.bin_rows * thin)
        too_many = sizes[sizes.cumsum() > THIN_SHARE * self.bin_rows.sum()]
        thin &= self.bin_rows < max(too_many.min(initial=np.inf), FEW_ROWS)
        return thin

    def with_thin_bins_lifted(self, risks: Floats) -> Floats:
        """Each bin's risk, with no thin bin safer than the average row."""
        lifted = self.thin_alone & (self.bin_rows == 0)
        # Lifting a bin raises the average, which may leave another below it.
        while True:
            # Counted from one of the risks, so that a constant stays exactly constant.
            base, rows = risks[self.bin_rows.argmax()], self.bin_rows * ~lifted
            average = base + rows @ (risks - base) / max(rows.sum(), 1e-300)
            if not (below := self.thin_alone & ~lifted & (risks < average)).any():
                return np.where(lifted, average, risks)
            lifted |= below


def bad_rates(field: NarrowBins, is_bad: Floats, weights: Floats) -> BadRates:
    """`weights` average 1."""
    bin_rows = bin_sums(field.codes, weights, field.count)
    bin_bad = bin_sums(field.codes, weights * is_bad, field.count)
    place_of, length = np.arange(field.count), field.ordinary
    if field.edges is None:
        risks = smoothed_risks(bin_bad, bin_rows, bin_bad.sum() / bin_rows.sum(), PRIOR_ROWS)[:-1]
        if length > MOST_PLACES:
            risks = np.round(risks * MOST_PLACES / (np.ptp(risks) or 1))
        # Levels with equal evidence share a place, so that their names decide nothing.
        place_of[:-1] = np.unique(risks.round(9), return_inverse=True)[1]
        place_of[-1] = length = place_of[:-1].max() + 1
    rows, bad = bin_sums(place_of, bin_rows), bin_sums(place_of, bin_bad)
    direction = field.direction or ("rising" if field.edges is None else None)
    signs = _signs(bad[:length], rows[:length], direction)
    return BadRates(field, place_of, bin_rows, bin_bad, rows, bad, signs)


def smoothed_risks(bad: Floats, rows: Floats, rate: float, prior_rows: float) -> Floats:
    """Log odds of default less the overall log odds, pulled towards 0 where rows are few."""
    risks: Floats = logit((bad + prior_rows * rate) / (rows + prior_rows)) - logit(rate)
    return risks


def log_likelihood(bad: Floats, rows: Floats, rates: Floats | None = None) -> Floats:
    """Of each bin under `rates`, by default its own bad rate."""
    rates = np.clip(bad / np.maximum(rows, 1e-300) if rates is None else rates, 1e-12, 1 - 1e-12)
    likelihood: Floats = xlogy(bad, rates) + xlogy(rows - bad, 1 - rates)
    return likelihood


def following(signs: Floats, values: Floats, rows: Floats) -> Floats:
    """The values nearest to these that rise and fall only as `signs` allow."""
    fitted = values.copy()
    for start, end in pairwise([0, *(np.flatnonzero(signs == 0) + 1), len(values)]):
        if end - start > 1:
            fitted[start:end] = isotonic_regression(
                values[start:end], weights=rows[start:end] + 1e-9, increasing=signs[start] > 0
            ).x
    return fitted


def _signs(bad: Floats, rows: Floats, direction: Direction) -> Floats:
    """One way throughout, or one turn where that fits the bad rates clearly better."""
    steps = np.arange(len(rows) - 1)
    if direction is not None:
        return np.full(len(steps), {"rising": 1.0, "falling": -1.0, "any": 0.0}[direction])
    # With the classes exchanged, rising becomes falling. So it does with the bins reversed.
    rising, falling = (_rising_likelihoods(each, rows) for each in (bad, rows - bad))
    then_falling, then_rising = (
        _rising_likelihoods(each[::-1], rows[::-1])[::-1] for each in (bad, rows - bad)
    )
    # Rounded, so that the first of equals is chosen whatever the order of the sums.
    steady = np.round([rising[-1], falling[-1]], 6)
    turning = np.column_stack([falling + then_rising, rising + then_falling])[1:-1].round(6)
    if turning.max(initial=-np.inf) <= steady.max() + TURNING_PRICE:
        return np.full(len(steps), (1.0, -1.0)[steady.argmax()])
    turn, is_peak = divmod(int(turning.argmax()), 2)
    signs: Floats = (1.0, -1.0)[is_peak] * np.sign(steps - turn)
    return signs


def _rising_likelihoods(bad: Floats, rows: Floats) -> Floats:
    """Of the first 0, 1, 2... bins, under their likeliest rates that never fall.

    One pass of pooling adjacent violators serves them all.
    """
    # For each bin, the pool that ends with it: its bad rows, all its rows, and its first bin.
    pools: list[tuple[float, float, int]] = []
    for start, (pool_bad, pool_rows) in enumerate(zip(bad.tolist(), rows.tolist(), strict=True)):
        while start and (before := pools[start - 1])[0] * pool_rows >= pool_bad * before[1]:
            pool_bad, pool_rows, start = pool_bad + before[0], pool_rows + before[1], before[2]
        pools.append((pool_bad, pool_rows, start))
    totals = [0.0]
    for pool, own in zip(pools, log_likelihood(*np.array(pools).T[:2]).tolist(), strict=True):
        totals.append(totals[pool[2]] + own)
    return np.array(totals)
