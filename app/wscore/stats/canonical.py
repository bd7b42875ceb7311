"""Fisher's canonical discriminant functions."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Floats
from wscore.stats.moments import Moments


@dataclass(frozen=True)
class Canonical:
    """The d = min(p, k - 1) functions, in falling order of eigenvalue."""

    eigenvalues: Floats  # (d,)
    coefficients: Floats  # (d, p), for terms less the grand mean
    centroids: Floats  # (k, d)


def canonical_functions(moments: Moments, whitener: Floats) -> Canonical:
    """Eigenvectors of within⁻¹ between, given the whitener of the pooled covariance.

    They are the principal axes of the whitened class means, so a (k, p) decomposition finds them.
    """
    k, p = moments.means.shape
    weighted = moments.centroids @ whitener.T * np.sqrt(moments.counts / moments.freedom)[:, None]
    _, singular, axes = np.linalg.svd(weighted, full_matrices=False)
    dimensions = min(p, k - 1)
    coefficients = axes[:dimensions] @ whitener
    # The first coefficient that is more than rounding error is made positive.
    sizes = np.abs(coefficients) * np.sqrt(moments.pooled.diagonal())
    leading = (sizes > 1e-9 * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    coefficients *= np.sign(coefficients[np.arange(dimensions), leading])[:, None]
    return Canonical(singular[:dimensions] ** 2, coefficients, moments.centroids @ coefficients.T)
