"""Find the terms that would make the pooled covariance singular or nearly so, and say why."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.covariance import TOLERANCE, correlation, deviations, independent_terms
from wscore.stats.moments import Moments

# A spread this small beside the values themselves is their rounding error.
_ROUNDING = 4 * np.finfo(np.float64).eps
# SPSS's limit. A term of which the others leave less unexplained gets a coefficient that is noise.
LEAST_TOLERANCE = 0.001


@dataclass(frozen=True)
class Screening:
    """Positions of terms."""

    constant: Ints
    separators: Ints  # Constant within each class, yet not overall.
    # Linear functions of earlier terms, or nearly so; for each, the terms that mostly make it up.
    collinear: dict[int, Ints]
    joint_separators: Ints  # Terms with a combination that is constant within each class only.


def screen(moments: Moments, sources: Ints) -> Screening:
    """`sources` numbers the feature of each term."""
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
    slopes = _slopes(matrix, free, ~free)
    means = moments.centroids[:, varying] / within[varying]
    misfit = moments.counts @ (means[:, ~free] - means[:, free] @ slopes) ** 2 / moments.total
    separating = misfit > 100 * TOLERANCE
    partners = basis[(np.abs(slopes[:, separating]) > 1e-4).any(axis=1)]
    kept = free.copy()
    kept[free] = _tolerated(matrix[np.ix_(free, free)], sources[basis])
    dropped = ~kept
    dropped[~free] = ~separating
    shares = np.abs(_slopes(matrix, kept, dropped))
    return Screening(
        constant=np.flatnonzero(constant),
        separators=np.flatnonzero(separators),
        collinear={
            term: varying[kept][share >= 0.1 * share.max()]
            for term, share in zip(varying[dropped].tolist(), shares.T, strict=True)
        },
        joint_separators=np.union1d(partners, redundant[separating]),
    )


def _slopes(matrix: Floats, given: Bools, explained: Bools) -> Floats:
    """The regression of each explained term on the given ones."""
    products = matrix[np.ix_(given, explained)]
    if not products.size:
        return products  # `solve` would still factor the matrix.
    return np.asarray(np.linalg.solve(matrix[np.ix_(given, given)], products), np.float64)


def _tolerated(matrix: Floats, sources: Ints) -> Bools:
    """Only other features count against a term: a category's own levels may nearly add up to 1."""
    own_share = np.ones(len(matrix))
    for source in np.flatnonzero(np.bincount(sources) > 1):
        own = np.flatnonzero(sources == source)
        own_share[own] = np.linalg.cholesky(matrix[np.ix_(own, own)]).diagonal() ** 2
    return independent_terms(matrix, LEAST_TOLERANCE * own_share)
