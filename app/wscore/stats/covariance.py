"""Covariance matrices: their rank, shrinkage and factors. Nothing here depends on units."""

from contextlib import suppress

import numpy as np
from scipy.linalg.lapack import dtrtri

from wscore.stats.arrays import Bools, Floats
from wscore.stats.moments import Moments

# A term is redundant when the others leave less than this share of its variance unexplained.
TOLERANCE = 1e-8


def deviations(covariance: Floats) -> Floats:
    """Standard deviations of one matrix (p,) or of a stack (k, p)."""
    return np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0))


def rescale(covariance: Floats, scale: Floats) -> Floats:
    """The covariance of the terms divided by `scale`."""
    return covariance / scale[:, None] / scale


def correlation(covariance: Floats) -> Floats:
    """A term that does not vary gets a row of zeros."""
    scale = deviations(covariance)
    return rescale(covariance, np.where(scale > 0, scale, np.inf))


def independent_terms(covariance: Floats, tolerance: Floats | float = TOLERANCE) -> Bools:
    """Which terms vary in a way that the terms before them do not explain."""
    matrix, least = correlation(covariance), np.broadcast_to(tolerance, len(covariance))
    with suppress(np.linalg.LinAlgError):
        independent: Bools = np.linalg.cholesky(matrix).diagonal() ** 2 > least
        if independent.all():
            return independent
    # Cholesky's method again, passing over each pivot that is too small.
    factor = np.zeros_like(matrix)
    for term in range(len(matrix)):
        residual = matrix[term:, term] - factor[term:, :term] @ factor[term, :term]
        if residual[0] > least[term]:
            factor[term:, term] = residual / np.sqrt(residual[0])
    return factor.diagonal() > 0


def whitener(covariance: Floats) -> Floats:
    """The lower triangular A with A C A' = I, so that |A u|² is the Mahalanobis distance."""
    upper = np.linalg.cholesky(correlation(covariance), upper=True)
    inverse: Floats = dtrtri(upper.T, lower=True)[0] / deviations(covariance)
    return inverse


def log_determinant(whiteners: Floats) -> Floats:
    """ln det C, from the whitener of C or from a stack of them."""
    logs: Floats = -2 * np.log(np.diagonal(whiteners, axis1=-2, axis2=-1)).sum(axis=-1)
    return logs


def shrink(covariance: Floats, pooled: Floats, shrinkage: float) -> Floats:
    """Move towards the pooled variances with no correlation."""
    return (1 - shrinkage) * covariance + shrinkage * np.diag(pooled.diagonal())


def automatic_shrinkage(moments: Moments, *, separate: bool) -> float:
    """The sampling variance of the entries over their squared distance from the target.

    This is Ledoit and Wolf's ratio, with the variance that normal data would have, so that moments
    are enough. Separate covariances all take the largest of the classes' amounts.
    """
    scale = deviations(moments.pooled)
    target = np.eye(len(scale))
    covariances = moments.covariances if separate else moments.pooled[None]
    freedoms = moments.counts - 1 if separate else np.array([moments.freedom])
    amounts = []
    for matrix, freedom in zip(rescale(covariances, scale), freedoms, strict=True):
        variances = np.maximum(matrix.diagonal(), 1)
        noise = (np.outer(variances, variances) + matrix**2) / freedom
        if not separate:
            np.fill_diagonal(noise, 0)  # The pooled variances are the target's own.
        amounts.append(noise.sum() / max(((matrix - target) ** 2).sum(), TOLERANCE))
    return float(min(max(amounts), 1.0))
