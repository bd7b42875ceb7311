"""From moments to a classification rule, by each of the four methods."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Floats
from wscore.stats.canonical import Canonical, canonical_functions
from wscore.stats.covariance import log_determinant, shrink, whitener
from wscore.stats.moments import Moments
from wscore.stats.rule import SEPARATE, Rule


@dataclass(frozen=True)
class Discriminant:
    method: str
    rule: Rule
    moments: Moments
    priors: Floats  # (k,)
    shrinkage: float
    pooled: Floats  # (p, p), after shrinkage
    canonical: Canonical  # Every function, even where the rule keeps fewer.


def fit_discriminant(
    moments: Moments,
    method: str,
    priors: Floats,
    *,
    shrinkage: float = 0.0,
    dimensions: int | None = None,
    costs: Floats | None = None,
) -> Discriminant:
    """The covariances that `method` uses must have full rank once shrunk: see `screening`."""
    pooled = shrink(moments.pooled, moments.pooled, shrinkage)
    whiteners = whitener(pooled)[None]
    canonical = canonical_functions(moments, whiteners[0])
    axes = canonical.coefficients[:dimensions]
    weights = None
    if method in SEPARATE:
        shrunk = shrink(moments.covariances, moments.pooled, shrinkage)
        whiteners = np.array([whitener(covariance) for covariance in shrunk])
        constants = np.zeros(len(priors))
        if method == "quadratic":
            constants = np.log(priors) - log_determinant(whiteners) / 2
    else:
        # The class means differ along the canonical axes only, so all of them give `linear`.
        centroids = canonical.centroids[:, :dimensions]
        weights = centroids @ axes
        constants = np.log(priors) - np.vecdot(centroids, centroids) / 2
    rule = Rule(moments.center, constants, weights, moments.centroids, whiteners, axes, costs)
    return Discriminant(method, rule, moments, priors, shrinkage, pooled, canonical)


def squared_gaps(points: Floats) -> Floats:
    """Squared distances (k, k) between the rows of `points`."""
    gaps = points[:, None] - points
    squared: Floats = np.vecdot(gaps, gaps)
    return squared
