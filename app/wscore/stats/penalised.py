"""Logistic regression on a sum of lookup tables, each under a penalty and linear constraints.

The tables are fitted in turn (backfitting), so time and memory grow only with rows times tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls
from scipy.special import expit, logit

from wscore.stats.arrays import Floats, Ints
from wscore.stats.binning_edges import bin_sums

# In log odds. A rare outcome has little curvature, and a full Newton step would overshoot.
LONGEST_STEP = 1.5


@dataclass(eq=False)
class Lookup:
    """Log odds for each cell, `basis @ z`, with a prior of z ~ N(0, variance).

    The variance is learnt too, by MacKay's update, and is drawn towards `expected_variance` as if
    by `confidence` degrees of freedom.
    """

    cells: Ints  # (n,), each row's cell
    basis: Floats  # (cells, q)
    constraints: Floats  # (c, cells), for `constraints @ values >= 0`; each row adds up to 0
    pooled: Floats  # (q,), how many levels share each z
    expected_variance: float = 1.0
    confidence: float = 1.0
    variance: float = 1.0
    values: Floats = field(init=False)
    curvature: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.values = np.zeros(len(self.basis))
        self._constrained = (self.constraints @ self.basis).T

    def step(self, residuals: Floats, curvature: Floats) -> Floats:
        """Take a Newton step, from sums over each cell, and give the change in `values`."""
        self.curvature = curvature = curvature + 1e-12
        pull = residuals + curvature * self.values
        unwhiten, reach = posterior(self.basis * self.variance**0.5, curvature)
        whitened = reach @ pull
        walls = unwhiten @ self._constrained
        if (whitened @ walls < 0).any():
            # The nearest point that meets the constraints, found through the dual problem.
            whitened += walls @ nnls(walls, -whitened, maxiter=30 * walls.shape[1])[0]
        change: Floats = whitened @ reach + pull.sum() / curvature.sum() - self.values
        change *= LONGEST_STEP / max(np.abs(change).max(), LONGEST_STEP)
        self.values = self.values + change

        squares = self.variance * np.square(whitened @ unwhiten).sum()
        freedom = self.pooled @ (1 - np.square(unwhiten).sum(axis=0))
        self.variance = (squares + self.confidence * self.expected_variance) / (
            freedom + self.confidence
        )
        return change


def posterior(basis: Floats, curvature: Floats) -> tuple[Floats, Floats]:
    """L⁻¹ and L⁻¹ B', where LL' is the posterior precision of z ~ N(0, 1) for the basis B.

    B is centred first, which leaves the intercept free.
    """
    centred = basis - curvature @ basis / curvature.sum()
    precision = centred.T * curvature @ centred + np.eye(basis.shape[1])
    inverse: Floats = lapack.dtrtri(lapack.dpotrf(precision, lower=True)[0], lower=True)[0]
    return inverse, inverse @ centred.T


class Backfit:
    """The rows' log odds of default, as lookups are fitted to them."""

    def __init__(self, is_bad: Floats, weights: Floats) -> None:
        self._is_bad, self._weights = is_bad, weights
        self._log_odds = np.full(len(is_bad), logit(np.average(is_bad, weights=weights)))

    def residuals_and_curvature(self) -> tuple[Floats, Floats]:
        chance = expit(self._log_odds)
        return self._weights * (self._is_bad - chance), self._weights * chance * (1 - chance)

    def remove(self, lookup: Lookup) -> None:
        """Make it a constant, leaving the rows' mean log odds as it is."""
        lookup.values -= np.average(lookup.values, weights=lookup.curvature)
        self._log_odds -= lookup.values.take(lookup.cells)
        lookup.values = np.zeros(len(lookup.values))

    def sweep(self, lookups: Sequence[Lookup], times: int) -> None:
        for _ in range(times):
            residuals, curvature = self.residuals_and_curvature()
            for lookup in lookups:
                cells, count = lookup.cells, len(lookup.values)
                sums = bin_sums(cells, residuals, count), bin_sums(cells, curvature, count)
                change = lookup.step(*sums).take(cells, mode="clip")
                self._log_odds += change
                change *= curvature
                residuals -= change
