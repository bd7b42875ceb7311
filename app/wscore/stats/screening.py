"""Find the terms that would make the pooled covariance singular, and say why."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Ints
from wscore.stats.covariance import TOLERANCE, correlation, deviations, independent_terms
from wscore.stats.moments import Moments

# A spread this small beside the values themselves is their rounding error.
_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Screening:
    """Positions of terms."""

    constant: Ints
    separators: Ints  # Constant within each class, yet not overall.
    collinear: Ints  # A linear function of earlier terms.
    joint_separators: Ints  # Terms with a combination that is constant within each class only.


def screen(moments: Moments) -> Screening:
    within = deviations(moments.within / moments.total)
    between = deviations(moments.between / moments.total)
    noise = _ROUNDING * np.abs(moments.center)
    constant = np.hypot(within, between) <= noise
    separators = ~constant & (within <= noise + 1e-12 * between)
    varying = np.flatnonzero(~constant & ~separators)

    matrix = correlation(moments.within[np.ix_(varying, varying)])
    free = independent_terms(matrix)
    basis, redundant = varying[free], varying[~free]
    # Within classes, each redundant term is a combination of the basis. If the class means follow
    # the same combination it adds nothing; if they do not, it tells the classes apart exactly.
    slopes = np.linalg.solve(matrix[np.ix_(free, free)], matrix[np.ix_(free, ~free)])
    means = moments.centroids[:, varying] / within[varying]
    misfit = moments.counts @ (means[:, ~free] - means[:, free] @ slopes) ** 2 / moments.total
    separating = misfit > 100 * TOLERANCE
    partners = basis[(np.abs(slopes[:, separating]) > 1e-4).any(axis=1)]
    return Screening(
        constant=np.flatnonzero(constant),
        separators=np.flatnonzero(separators),
        collinear=redundant[~separating],
        joint_separators=np.union1d(partners, redundant[separating]),
    )
