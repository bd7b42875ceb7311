"""Pairs of fields whose effects depend on each other, each as a small table.

A pair is fitted as a table that itself runs each field's way, whatever the other field holds. Its
average effects then move into the two fields' own tables, so their sum keeps the directions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.bad_rates import BadRates
from wscore.stats.binning_edges import bin_sums
from wscore.stats.field_lookup import chain_constraints, side_constraints
from wscore.stats.penalised import Backfit, Lookup, posterior
from wscore.stats.runs import best_runs, explained, run_sums

Pair = tuple[int, int]

MOST_PAIRS = 8
MOST_RUNS = 4
# Pairs are sought among this many of the strongest fields. Many levels are grouped by their
# outcomes, which would pass for an interaction, so such a category is not among them.
MOST_FIELDS, MOST_LEVELS = 12, 12
# The log of the Bayes factor that a pair needs.
PAIR_PRICE = 4.0
# The log likelihood that its table must still add once it keeps to the directions.
TABLE_PRICE = 1.0
# Standard deviations before any evidence, in log odds: of the interaction, and of average effects.
JOINT, SEPARATE = 0.3, 0.2
SWEEPS = 5


@dataclass(frozen=True)
class PairTable:
    """Log odds of being good, to add to the two fields' own. Rows and columns average 0."""

    fields: Pair
    positions: tuple[Ints, Ints]  # For each field, the row or column of each narrow bin.
    values: Floats


@dataclass(frozen=True)
class _Axis:
    """A field's chain in a few runs, then its codes and gaps, then one position for thin bins."""

    field: int
    rates: BadRates
    runs: Ints  # For each place of the chain.

    @property
    def length(self) -> int:
        return int(self.runs[-1]) + 1

    @cached_property
    def positions(self) -> Ints:
        """For each narrow bin."""
        rates = self.rates
        alone = self.length - 1 + np.cumsum(~rates.thin_alone[rates.field.ordinary :])
        positions = np.append(self.runs, alone)[rates.place_of]
        return np.where(rates.thin_alone, alone[-1] + 1, positions)

    @cached_property
    def cells(self) -> Ints:
        return self.positions.take(self.rates.field.codes)

    @cached_property
    def shares(self) -> Floats:
        """Of the rows at each position. Thin bins have none, so they take the others' average."""
        rows = self.rates.bin_rows * ~self.rates.thin_alone
        size = self.length + int(np.count_nonzero(rows[self.rates.field.ordinary :])) + 1
        return bin_sums(self.positions, rows, size) / max(float(rows.sum()), 1e-300)

    @cached_property
    def basis(self) -> Floats:
        """Shapes that average 0: a random walk along a number, and free values elsewhere."""
        basis, length = np.eye(len(self.shares)), self.length
        if self.rates.field.edges is not None:
            basis[:length, :length] = np.tri(length) * np.sqrt(4 / max(length - 1, 1))
            basis[:length, 0] = 0
        basis -= self.shares @ basis
        basis[self.shares == 0] = 0
        return basis[:, np.abs(basis).max(axis=0) > 1e-9]

    def constraints(self) -> tuple[Floats, Floats]:
        """Those that hold whatever the other field is, and those that hold on average."""
        rates, size = self.rates, len(self.shares)
        signs = rates.signs[np.flatnonzero(np.diff(self.runs))]
        counts = rates.bin_bad * ~rates.thin_alone, rates.bin_rows * ~rates.thin_alone
        bad, rows = (bin_sums(self.positions, each, size) for each in counts)
        return chain_constraints(signs, size), side_constraints(bad, rows, self.length)


@dataclass(frozen=True)
class FittedPair:
    axes: tuple[_Axis, _Axis]
    lookup: Lookup

    def _centred(self) -> Floats:
        first, second = self.axes
        values = self.lookup.values.reshape(len(first.shares), -1)
        centred: Floats = values - first.shares @ values @ second.shares
        return centred

    def average_effects(self) -> tuple[Floats, Floats]:
        """For each of the two fields, the risk that the pair adds to each narrow bin on average."""
        (first, second), values = self.axes, self._centred()
        return (values @ second.shares)[first.positions], (first.shares @ values)[second.positions]

    def gain(self) -> float:
        """About what the table adds to the log likelihood."""
        return float(self.lookup.curvature @ np.square(self.table().values.ravel()) / 2)

    def table(self) -> PairTable:
        (first, second), values = self.axes, self._centred()
        rest = (values @ second.shares)[:, None] + first.shares @ values - values
        rest[-1] = rest[:, -1] = 0
        return PairTable((first.field, second.field), (first.positions, second.positions), rest)


def add_pairs(
    fit: Backfit,
    rates: Sequence[BadRates],
    lookups: Sequence[Lookup],
    order: list[Lookup],
    asked: Sequence[Pair] | Literal["auto"],
) -> list[FittedPair]:
    """Fit pairs beside the fields' `lookups`, which are fitted again in their `order`."""
    wanted = list(combinations(_strongest(rates, lookups), 2)) if asked == "auto" else asked
    axes = {index: _axis(index, rates[index], lookups[index]) for index in set().union(*wanted)}
    candidates = [(axes[a], axes[b]) for a, b in wanted if axes[a].basis.size * axes[b].basis.size]
    fitted = [] if asked == "auto" else [_pair(*each) for each in candidates]
    while asked == "auto" and candidates and len(fitted) < MOST_PAIRS:
        sums = fit.residuals_and_curvature()
        gains = np.array([_gain(*each, *sums) for each in candidates]).round(6)
        if gains[best := gains.argmax()] < PAIR_PRICE:
            break
        fitted.append(_pair(*candidates[best]))
        gains[best] = 0
        candidates = [each for each, gain in zip(candidates, gains, strict=True) if gain > 1]
        fit.sweep([pair.lookup for pair in reversed(fitted)], 1)
    if fitted:
        fit.sweep([*(pair.lookup for pair in fitted), *order], SWEEPS)
    return fitted


def _strongest(rates: Sequence[BadRates], lookups: Sequence[Lookup]) -> list[int]:
    def spread(index: int) -> float:
        return float(np.cov(lookups[index].values, aweights=rates[index].rows, ddof=0))

    few_levels = [
        index
        for index, own in enumerate(rates)
        if lookups[index].values.any()
        and (own.field.edges is not None or own.field.ordinary <= MOST_LEVELS)
    ]
    return sorted(sorted(few_levels, key=spread)[-MOST_FIELDS:])


def _axis(index: int, rates: BadRates, lookup: Lookup) -> _Axis:
    """Runs that are alike in size and in the field's own risk."""
    chain = slice(rates.length)
    rows = bin_sums(rates.place_of, rates.bin_rows * ~rates.thin_alone)[chain]
    shares = rows / max(rows.sum(), 1e-300)
    travelled = np.append(0, np.abs(np.diff(lookup.values[chain])).cumsum())
    travelled -= shares @ travelled
    # Both have variance 1: how far the risk has moved along the chain, and the rank of the rows.
    along = travelled / (np.sqrt(shares @ travelled**2) + 1e-9)
    along += 12**0.5 * (shares.cumsum() - shares / 2)
    worth = np.where(run_sums(rows) >= rates.least_rows, explained(along, shares), -np.inf)
    return _Axis(index, rates, best_runs(worth, MOST_RUNS))


def _cells(first: _Axis, second: _Axis) -> Ints:
    return first.cells * len(second.shares) + second.cells


def _gain(first: _Axis, second: _Axis, residuals: Floats, curvature: Floats) -> float:
    """The log of the Bayes factor for an interaction, at the best of a few sizes."""
    cells, basis = _cells(first, second), np.kron(first.basis, second.basis)
    pull, weight = (bin_sums(cells, each, len(basis)) for each in (residuals, curvature))
    fits = (posterior(size * basis, weight) for size in (JOINT / 3, JOINT, JOINT * 3))
    return max(
        float(np.square(reach @ pull).sum() / 2 + np.log(unwhiten.diagonal()).sum())
        for unwhiten, reach in fits
    )


def _pair(first: _Axis, second: _Axis) -> FittedPair:
    height, width = len(first.shares), len(second.shares)
    basis = np.hstack(
        [
            JOINT * np.kron(first.basis, second.basis),
            SEPARATE * np.kron(first.basis, np.ones((width, 1))),
            SEPARATE * np.kron(np.ones((height, 1)), second.basis),
        ]
    )
    (down, down_sides), (across, across_sides) = first.constraints(), second.constraints()
    constraints = np.vstack(
        [
            np.kron(down, np.eye(width - 1, width)),
            np.kron(np.eye(height - 1, height), across),
            np.kron(down_sides, second.shares),
            np.kron(first.shares, across_sides),
        ]
    )
    lookup = Lookup(_cells(first, second), basis, constraints, np.ones(basis.shape[1]))
    return FittedPair((first, second), lookup)
